//! Tests that hold `docs/architecture.md` to the folders, and the library's imports to the order that it gives.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::shell::project_root;

/// The modules that the page names below its table.
const PLAIN_DATA: [&str; 4] = ["report", "settings", "stage", "error"];

fn page() -> String {
    fs::read_to_string(project_root().join("docs/architecture.md")).unwrap()
}

/// What a column of the table under `head` quotes, from the top down.
fn column(head: &str, number: usize) -> Vec<String> {
    let page = page();
    let rows = page.lines().skip_while(|line| !line.starts_with(head)).skip(2).take_while(|line| line.starts_with('|'));
    let cells = rows.map(|row| row.split('|').nth(number).unwrap());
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

/// The first segment of each path that starts with `prefix`.
fn imports<'a>(code: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let mut found = BTreeSet::new();
    for rest in code.split(prefix).skip(1) {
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
    let listed: BTreeSet<String> = column("| Folder", 1).into_iter().collect();
    let crates = entries("crates").into_iter().map(|path| format!("crates/{}", stem(&path)));
    assert_eq!(listed, crates.chain(["xtask".into(), "fuzz".into()]).collect());

    let listed: BTreeSet<String> = column("| File in `link/`", 1).into_iter().collect();
    let files = entries("crates/stagelink/src/link").into_iter().map(|path| stem(&path));
    assert_eq!(listed, files.filter(|name| name != "mod").collect());

    let listed: BTreeSet<String> = column("| Question", 2).into_iter().collect();
    let files = entries("crates/stagelink/src/semantics").into_iter().map(|path| stem(&path));
    assert_eq!(listed, files.filter(|name| name != "mod" && name != "tests").collect());
}

#[test]
fn no_files_of_one_folder_import_each_other() {
    let mut folders = vec![(project_root().join("crates/stagelink/src"), String::from("crate::"))];
    while let Some((folder, prefix)) = folders.pop() {
        let mut needs = BTreeMap::new();
        for path in entries(folder.to_str().unwrap()).into_iter().filter(|path| !["mod", "lib"].contains(&&*stem(path)))
        {
            let (name, code) = (stem(&path), code(&path));
            let siblings = if path.is_dir() { BTreeSet::new() } else { imports(&code, "super::") };
            let all = siblings.into_iter().chain(imports(&code, &prefix)).filter(|&other| other != name);
            needs.insert(name.clone(), all.map(String::from).collect::<Vec<_>>());
            folders.extend(path.is_dir().then(|| (path, format!("{prefix}{name}::"))));
        }
        while let Some((leaf, _)) = needs.iter().find(|(_, own)| own.iter().all(|other| !needs.contains_key(other))) {
            needs.remove(&leaf.clone());
        }
        assert!(needs.is_empty(), "a cycle in {prefix} among {:?}", needs.keys());
    }
}

#[test]
fn imports_run_down_the_table_of_modules() {
    let order: Vec<String> = column("| Module", 1).into_iter().chain(PLAIN_DATA.map(String::from)).collect();
    let modules =
        entries("crates/stagelink/src").into_iter().filter(|path| !["lib", "testing"].contains(&&*stem(path)));
    let mut seen = 0;
    for path in modules {
        let name = stem(&path);
        let position =
            order.iter().position(|listed| *listed == name).unwrap_or_else(|| panic!("{name} is not listed"));
        let code = code(&path);
        let imports = imports(&code, "crate::");
        let upward: Vec<&String> = order[..position].iter().filter(|above| imports.contains(above.as_str())).collect();
        assert!(upward.is_empty(), "{name} imports {upward:?}");
        seen += 1;
    }
    assert_eq!(seen, order.len());
}

#[test]
fn imports_are_found_in_paths_and_in_lists() {
    let code = "use crate::ir::{Id, Op};\nuse crate::{Error, opt};\nfn f() { crate::spirv::read(words) }";
    assert_eq!(imports(code, "crate::"), BTreeSet::from(["Error", "ir", "opt", "spirv"]));
}
