//! A scratch folder with the example shaders in it, and the ways in which tests run the command there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, SystemTime};

use serde_json::Value;
use stagelink_testkit::tools::{cache_folder, run};
use stagelink_testkit::{compile_with, to_bytes, to_words};
use tempfile::TempDir;

pub const STAGELINK: &str = env!("CARGO_BIN_EXE_stagelink");
pub const RECORD: &str = ".stagelink-outputs";
pub const TERRAIN: &str = "terrain.vert.spv terrain.frag.spv";

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// A manifest of terrain pipelines with these names.
pub fn terrain_manifest(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let table = |name| format!("[[pipeline]]\nname = '{name}'\nstages = ['terrain.vert.spv', 'terrain.frag.spv']\n");
    names.into_iter().map(table).collect()
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    match run(command, &[]) {
        Ok(stdout) => String::from_utf8(stdout).unwrap(),
        Err(said) => panic!("{command:?} failed: {said}"),
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

pub struct Project(TempDir);

impl Project {
    pub fn new() -> Project {
        let project = Project(TempDir::with_prefix("my game ").unwrap());
        for entry in fs::read_dir(repository().join("examples")).unwrap().map(Result::unwrap) {
            if entry.path().is_file() {
                fs::copy(entry.path(), project.0.path().join(entry.file_name())).unwrap();
            }
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn words(&self, name: &str) -> Vec<u32> {
        to_words(&self.read(name))
    }

    /// Writes `NAME.STAGE.spv` from GLSL.
    pub fn compile(&self, name: &str, glsl: &str) {
        let stage = name.rsplit('.').nth(1).unwrap();
        self.write(name, to_bytes(&compile_with(stage, &format!("#version 450\n{glsl}"), &["-V"])));
    }

    /// Everything below a folder, hidden files too, but for the record of outputs. A folder is listed only if it is empty.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if name == RECORD {
                continue;
            }
            if !entry.file_type().unwrap().is_dir() {
                files.insert(name, fs::read(entry.path()).unwrap_or_default());
                continue;
            }
            let inner = self.files(&format!("{folder}/{name}"));
            files.extend(inner.is_empty().then(|| (format!("{name}/"), Vec::new())));
            files.extend(inner.into_iter().map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
        }
        files
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.files(folder).into_keys().collect()
    }

    /// Dates a file back, and returns a check that it has not been written since.
    pub fn age(&self, name: &str) -> impl Fn() -> bool + use<> {
        let (path, long_ago) = (self.path(name), SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30));
        File::open(&path).unwrap().set_modified(long_ago).unwrap();
        move || path.metadata().unwrap().modified().unwrap() == long_ago
    }

    /// Any program, run in this folder with the reference tools on its PATH.
    pub fn tool(&self, program: &str) -> Command {
        let path = format!("{}:{}", cache_folder().join("tools/bin").display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("PATH", path);
        command
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.tool(STAGELINK);
        command.args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Expects success and no complaint, and returns what was printed.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        assert_eq!((ran.status, ran.stderr.as_str()), (Some(0), ""), "{arguments}");
        ran.stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --json"))).unwrap()
    }

    /// Expects exit status 1, one line of error with `parts` in it, and no change to any file.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, parts: &[&str]) {
        let before = self.files(".");
        let ran = self.run(arguments);
        assert_eq!((ran.status, ran.stderr.lines().count()), (Some(1), 1), "{arguments}: {}", ran.stderr);
        assert_has(&ran.stderr, parts);
        assert!(self.files(".") == before, "{arguments} changed files: {:?}", self.names("."));
    }
}
