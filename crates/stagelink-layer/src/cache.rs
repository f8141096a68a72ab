//! Linked pipelines on disk, shared by any number of processes without a lock.
//!
//! An entry is one file: a checksum, a line of JSON and the modules. The checksum covers the key too, so a file that is
//! damaged, half written or misplaced is a miss. Processes that write one entry at once write the same bytes.
//!
//! A writer appends one byte to a ledger for each block that it wrote, so the ledger's length tells every process the
//! size of the cache without a look at the entries. Whoever finds it too long makes room for many more.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::host;
use crate::request::{DIGEST_LENGTH, Request, Summary, digest};

/// It is part of every key, so a later format never meets these files.
const FORMAT_VERSION: u32 = 1;
/// Only files with this extension are ever removed, since the user may name a folder that holds others.
const EXTENSION: &str = "linked";
const LEDGER: &str = "stagelink.size";
/// A trim frees this part of the cache, and no entry may take more.
const SPARE_PART: u64 = 8;
/// File systems give out space in blocks.
const BLOCK_BYTES: u64 = 4096;
/// A hit renews an entry's date only if it is this old, so that most hits write nothing.
const DATE_PRECISION: Duration = Duration::from_secs(3600);

/// The linker's answer. Its errors are kept too, since they would only come again.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub summary: Result<Summary, String>,
    pub modules: Vec<Vec<u32>>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    summary: Result<Summary, String>,
    words: Vec<usize>,
}

pub struct Cache {
    folder: PathBuf,
    most_blocks: u64,
    build: String,
}

pub struct Key(String);

impl Cache {
    pub fn new(folder: PathBuf, bytes: u64) -> Cache {
        Cache { folder, most_blocks: bytes / BLOCK_BYTES, build: host::build_identity() }
    }

    pub fn key(&self, request: &Request) -> Key {
        Key(digest(format!("{FORMAT_VERSION} {} {}", self.build, request.digest()).as_bytes()))
    }

    fn path(&self, Key(key): &Key) -> PathBuf {
        self.folder.join(format!("{key}.{EXTENSION}"))
    }

    fn spare_blocks(&self) -> u64 {
        self.most_blocks / SPARE_PART
    }

    pub fn get(&self, key: &Key) -> Option<Entry> {
        let mut file = File::open(self.path(key)).ok()?;
        let metadata = file.metadata().ok()?;
        if blocks(metadata.len()) > self.spare_blocks() {
            return None;
        }
        let mut bytes = vec![0; usize::try_from(metadata.len()).ok()?];
        file.read_exact(&mut bytes).ok()?;
        let entry = decode(key, &bytes)?;
        if metadata.modified().is_ok_and(|date| date.elapsed().is_ok_and(|age| age > DATE_PRECISION)) {
            let writable = File::options().write(true).open(self.path(key));
            let _ = writable.and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(entry)
    }

    pub fn put(&self, key: &Key, entry: &Entry) -> io::Result<()> {
        let bytes = encode(key, entry);
        let size = blocks(bytes.len() as u64);
        if size > self.spare_blocks() {
            return Ok(());
        }
        // The ledger comes first, so that no entry is ever missing from it.
        let mut ledger = self.open_ledger()?;
        ledger.write_all(&vec![0; size as usize])?;
        if let Err(error) = fs::write(self.path(key), bytes) {
            let _ = fs::remove_file(self.path(key));
            return Err(error);
        }
        if ledger.metadata()?.len() > self.most_blocks { self.trim() } else { Ok(()) }
    }

    fn open_ledger(&self) -> io::Result<File> {
        let open = || File::options().append(true).create(true).open(self.folder.join(LEDGER));
        match open() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let mut builder = DirBuilder::new();
                // Shaders tell what the user runs.
                #[cfg(unix)]
                std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
                builder.recursive(true).create(&self.folder).and_then(|()| open())
            }
            result => result,
        }
    }

    /// Removes the entries that were used longest ago, until the spare part is free.
    fn trim(&self) -> io::Result<()> {
        let limit = self.most_blocks - self.spare_blocks();
        // Other writers then go on counting, and do not join in.
        File::options().write(true).open(self.folder.join(LEDGER))?.set_len(limit)?;
        let mut entries = Vec::new();
        for file in fs::read_dir(&self.folder)?.flatten() {
            let path = file.path();
            // Another process may have removed it since.
            if path.extension() == Some(EXTENSION.as_ref())
                && path.file_stem().is_some_and(|stem| stem.len() == DIGEST_LENGTH)
                && let Ok(metadata) = file.metadata()
            {
                entries.push((metadata.modified()?, blocks(metadata.len()), path));
            }
        }
        entries.sort_unstable();
        let mut total = 0;
        for (_, size, path) in entries.into_iter().rev() {
            total += size;
            if total > limit {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn blocks(bytes: u64) -> u64 {
    bytes.div_ceil(BLOCK_BYTES).max(1)
}

fn checksum(key: &Key, body: &[u8]) -> [u8; blake3::OUT_LEN] {
    blake3::Hasher::new().update(key.0.as_bytes()).update(body).finalize().into()
}

fn encode(key: &Key, entry: &Entry) -> Vec<u8> {
    let header = Header { summary: entry.summary.clone(), words: entry.modules.iter().map(Vec::len).collect() };
    let mut body = serde_json::to_vec(&header).expect("a header is plain data");
    body.push(b'\n');
    for module in &entry.modules {
        body.extend_from_slice(bytemuck::cast_slice(module));
    }
    [&checksum(key, &body)[..], &body].concat()
}

fn decode(key: &Key, bytes: &[u8]) -> Option<Entry> {
    let (sum, body) = bytes.split_first_chunk()?;
    if *sum != checksum(key, body) {
        return None;
    }
    let (header, mut code) = body.split_at(body.iter().position(|&byte| byte == b'\n')? + 1);
    let header: Header = serde_json::from_slice(header).ok()?;
    let mut modules = Vec::new();
    for words in header.words {
        modules.push(bytemuck::pod_collect_to_vec(code.split_off(..words.checked_mul(4)?)?));
    }
    Some(Entry { summary: header.summary, modules })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(words: u32) -> Entry {
        Entry { summary: Err("a line\nand another".into()), modules: vec![(0..words).collect(), vec![10]] }
    }

    fn key(number: u32) -> Key {
        Key(format!("{number:032x}"))
    }

    #[test]
    fn any_cut_or_changed_byte_is_a_miss_and_so_is_another_key() {
        let bytes = encode(&key(1), &entry(5));
        assert_eq!(decode(&key(1), &bytes), Some(entry(5)));
        assert_eq!(decode(&key(2), &bytes), None);
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 1;
            assert_eq!((decode(&key(1), &changed), decode(&key(1), &bytes[..index])), (None, None));
        }
    }

    #[test]
    fn the_entries_used_longest_ago_go_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().into(), 8 * BLOCK_BYTES);
        for number in 0..8 {
            cache.put(&key(number), &entry(5)).unwrap();
            let date = SystemTime::UNIX_EPOCH + Duration::from_secs(number.into());
            File::open(cache.path(&key(number))).unwrap().set_modified(date).unwrap();
        }
        let others = [key(99).0, "notes.linked".into()].map(|name| folder.path().join(name));
        others.iter().for_each(|path| fs::write(path, [0; 40_000]).unwrap());
        assert!(cache.get(&key(0)).is_some());
        cache.put(&key(8), &entry(5)).unwrap();
        cache.put(&key(9), &entry(4000)).unwrap();
        let kept: Vec<_> = (0..10).filter(|&number| cache.get(&key(number)).is_some()).collect();
        assert_eq!(kept, [0, 3, 4, 5, 6, 7, 8]);
        assert!(others.iter().all(|path| path.exists()));
    }

    #[test]
    fn the_bound_holds_for_writers_that_know_nothing_of_each_other() {
        let folder = tempfile::tempdir().unwrap();
        let caches = [(); 3].map(|()| Cache::new(folder.path().join("new"), 16 * BLOCK_BYTES));
        for (number, cache) in (0..100).zip(caches.iter().cycle()) {
            cache.put(&key(number), &entry(number % 2 * 1500)).unwrap();
            let files = fs::read_dir(&cache.folder).unwrap().flatten().filter(|file| file.file_name() != LEDGER);
            let used: u64 = files.map(|file| blocks(file.metadata().unwrap().len())).sum();
            assert!(used <= 16 && (number < 10 || used >= 13), "{used} blocks after {number} entries");
        }
    }
}
