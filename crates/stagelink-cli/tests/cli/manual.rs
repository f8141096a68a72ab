//! The commands that the manual shows.

use std::fs;

use crate::project::{Project, STAGELINK, repository, succeed};

/// The `stagelink` commands of a page's shell blocks, without what they are piped into. Those with a placeholder in
/// capitals are left out.
fn commands(page: &str) -> Vec<&str> {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines = blocks.flat_map(str::lines).map(|line| line.split(['#', '|']).next().unwrap());
    lines.filter_map(|line| line.strip_prefix("stagelink ")).filter(|line| !line.contains(char::is_uppercase)).collect()
}

#[test]
fn every_command_in_the_manual_runs() {
    let mut count = 0;
    for page in fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path()) {
        if page.extension().is_none_or(|extension| extension != "md") {
            continue;
        }
        let project = Project::new();
        std::os::unix::fs::symlink(".", project.path("examples")).unwrap();
        for arguments in commands(&fs::read_to_string(page).unwrap()) {
            let script = format!("\"$0\" {arguments}");
            succeed(project.tool("sh").args(["-c", &script, STAGELINK]));
            count += 1;
        }
    }
    assert!(count >= 15, "only {count} commands were found");
}
