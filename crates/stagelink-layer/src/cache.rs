//! Linked pipelines on disk, shared by any number of processes without a lock.
//!
//! An entry is one file: a checksum, a line of JSON and the modules. The checksum covers the key too, so a file that is
//! damaged, half written or misplaced is a miss. Processes that write one entry at once write the same bytes.
//!
//! Entries are spread over subfolders that each get an equal share of the size. A writer trims only the subfolder that
//! it wrote to, so the bound holds without a shared count, and without a look at the whole cache.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::host;
use crate::request::{DIGEST_LENGTH, Request, Summary, digest};

/// It is part of every key, so a later format never meets these files.
const FORMAT_VERSION: u32 = 1;
const SHARDS: u8 = 64;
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
    shard_bytes: u64,
    build: String,
}

pub struct Key(String);

impl Cache {
    pub fn new(folder: PathBuf, bytes: u64) -> Cache {
        Cache { folder, shard_bytes: bytes / u64::from(SHARDS), build: host::build_identity() }
    }

    pub fn key(&self, request: &Request) -> Key {
        Key(digest(format!("{FORMAT_VERSION} {} {}", self.build, request.digest()).as_bytes()))
    }

    fn shard(&self, Key(key): &Key) -> PathBuf {
        let first = u8::from_str_radix(&key[..2], 16).expect("a digest is hexadecimal");
        self.folder.join(format!("{:02x}", first % SHARDS))
    }

    pub fn get(&self, key: &Key) -> Option<Entry> {
        let mut file = File::open(self.shard(key).join(&key.0)).ok()?;
        let metadata = file.metadata().ok()?;
        if metadata.len() > self.shard_bytes {
            return None;
        }
        let mut bytes = vec![0; usize::try_from(metadata.len()).ok()?];
        file.read_exact(&mut bytes).ok()?;
        let entry = decode(key, &bytes)?;
        if metadata.modified().is_ok_and(|date| date.elapsed().is_ok_and(|age| age > DATE_PRECISION)) {
            let writable = File::options().write(true).open(self.shard(key).join(&key.0));
            let _ = writable.and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(entry)
    }

    /// An entry that is larger than a shard is not kept.
    pub fn put(&self, key: &Key, entry: &Entry) -> io::Result<()> {
        let bytes = encode(key, entry);
        if on_disk(bytes.len() as u64) > self.shard_bytes {
            return Ok(());
        }
        let shard = self.shard(key);
        let mut builder = DirBuilder::new();
        // Shaders tell what the user runs.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&shard)?;
        let path = shard.join(&key.0);
        if let Err(error) = fs::write(&path, bytes) {
            let _ = fs::remove_file(&path);
            return Err(error);
        }
        trim(&shard, self.shard_bytes)
    }
}

fn on_disk(bytes: u64) -> u64 {
    bytes.next_multiple_of(BLOCK_BYTES).max(BLOCK_BYTES)
}

/// Removes the entries that were used longest ago, until the rest fit. Files that are no entries stay.
fn trim(shard: &Path, limit: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for file in fs::read_dir(shard)?.flatten() {
        let name = file.file_name();
        let is_entry = name.len() == DIGEST_LENGTH && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
        // Another process may have removed it since.
        if is_entry && let Ok(metadata) = file.metadata() {
            entries.push((metadata.modified()?, on_disk(metadata.len()), name));
        }
    }
    entries.sort_unstable();
    let mut total = 0;
    for (_, bytes, name) in entries.into_iter().rev() {
        total += bytes;
        if total > limit {
            let _ = fs::remove_file(shard.join(name));
        }
    }
    Ok(())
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

    /// Keys of one shard.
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
        let cache = Cache::new(folder.path().into(), u64::from(SHARDS) * 3 * BLOCK_BYTES);
        for number in 0..3 {
            cache.put(&key(number), &entry(5)).unwrap();
            let date = SystemTime::UNIX_EPOCH + Duration::from_secs(number.into());
            File::open(folder.path().join("00").join(key(number).0)).unwrap().set_modified(date).unwrap();
        }
        fs::write(folder.path().join("00/notes.txt"), [0; 20_000]).unwrap();
        assert!(cache.get(&key(0)).is_some());
        cache.put(&key(3), &entry(5)).unwrap();
        cache.put(&key(4), &entry(4000)).unwrap();
        assert_eq!([0, 1, 2, 3, 4].map(|number| cache.get(&key(number)).is_some()), [true, false, true, true, false]);
        assert!(folder.path().join("00/notes.txt").exists());
    }
}
