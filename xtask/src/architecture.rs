//! Tests that hold `docs/architecture.md` to the folders, and the library's imports to the order that it gives.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::shell::project_root;

/// The modules that the page names below its table.
const PLAIN_DATA: [&str; 4] = ["report", "settings", "stage", "error"];

fn page() -> String {
    fs::read_to_string(project_root().join("docs/architecture.md")).unwrap()
}

/// What the first column of the table under `head` quotes, from the top down.
fn first_column(head: &str) -> Vec<String> {
    let page = page();
    let rows = page.lines().skip_while(|line| !line.starts_with(head)).skip(2).take_while(|line| line.starts_with('|'));
    let cells = rows.map(|row| row.split('|').nth(1).unwrap());
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(|name| name.trim_end_matches('/').into()).collect()
}

fn entries(folder: &str) -> Vec<PathBuf> {
    fs::read_dir(project_root().join(folder)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap().to_str().unwrap().into()
}

/// The code of a file or folder, without comments and tests.
fn code(path: &Path) -> String {
    if stem(path) == "tests" {
        return String::new();
    }
    if path.is_dir() {
        return entries(path.to_str().unwrap()).iter().map(|entry| code(entry)).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|&line| line != "mod tests {");
    lines.flat_map(|line| [line.split("//").next().unwrap(), "\n"]).collect()
}

/// The first segment of each path that starts at `crate`.
fn imports(code: &str) -> BTreeSet<&str> {
    let mut found = BTreeSet::new();
    for rest in code.split("crate::").skip(1) {
        let paths =
            rest.strip_prefix('{').map_or(vec![rest], |list| list.split('}').next().unwrap().split(',').collect());
        found.extend(
            paths.iter().filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next()),
        );
    }
    found
}

#[test]
fn every_crate_and_every_file_of_the_linker_is_listed() {
    let listed: BTreeSet<String> = first_column("| Folder").into_iter().collect();
    let crates = entries("crates").into_iter().map(|path| format!("crates/{}", stem(&path)));
    assert_eq!(listed, crates.chain(["xtask".into(), "fuzz".into()]).collect());

    let listed: BTreeSet<String> = first_column("| File in `link/`").into_iter().collect();
    let files = entries("crates/stagelink/src/link").into_iter().map(|path| stem(&path));
    assert_eq!(listed, files.filter(|name| name != "mod").collect());
}

#[test]
fn imports_run_down_the_table_of_modules() {
    let order: Vec<String> = first_column("| Module").into_iter().chain(PLAIN_DATA.map(String::from)).collect();
    let modules =
        entries("crates/stagelink/src").into_iter().filter(|path| !["lib", "testing"].contains(&&*stem(path)));
    let mut seen = 0;
    for path in modules {
        let name = stem(&path);
        let position =
            order.iter().position(|listed| *listed == name).unwrap_or_else(|| panic!("{name} is not listed"));
        let code = code(&path);
        let imports = imports(&code);
        let upward: Vec<&String> = order[..position].iter().filter(|above| imports.contains(above.as_str())).collect();
        assert!(upward.is_empty(), "{name} imports {upward:?}");
        seen += 1;
    }
    assert_eq!(seen, order.len());
}

#[test]
fn imports_are_found_in_paths_and_in_lists() {
    let code = "use crate::ir::{Id, Op};\nuse crate::{Error, opt};\nfn f() { crate::spirv::read(words) }";
    assert_eq!(imports(code), BTreeSet::from(["Error", "ir", "opt", "spirv"]));
}
