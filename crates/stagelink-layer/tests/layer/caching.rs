//! The cache saves linking, and nothing that happens to it costs more than that.

use std::fs;

use ash::vk::ShaderStageFlags as Stages;

use crate::canvas::{Canvas, EXPECTED};
use crate::scene::Folder;

/// Draws as a new run of the application would, and says whether the cache had the pipeline.
#[track_caller]
fn is_hit(folder: &Folder, settings: &[(&str, &str)]) -> bool {
    let instance = folder.instance(settings);
    let device = instance.device();
    let canvas = Canvas::new(&device, Stages::VERTEX);
    assert!(canvas.draw(canvas.whole_pipeline(None)) == *EXPECTED, "the picture differs");
    assert_eq!(instance.take_messages(), [""; 0]);
    let outcome = folder.outcomes().pop().unwrap();
    assert!(outcome.starts_with("16 -> 12"), "{outcome}");
    outcome.ends_with("cached")
}

#[test]
fn a_later_run_finds_its_pipelines_unless_the_options_differ() {
    let folder = Folder::new();
    assert!(!is_hit(&folder, &[("cache_size", "0")]) && !folder.cache().exists());
    assert_eq!([&[][..], &[], &[("strip", "true")]].map(|settings| is_hit(&folder, settings)), [false, true, false]);
}

#[test]
fn a_damaged_entry_is_ignored_and_replaced() {
    let folder = Folder::new();
    is_hit(&folder, &[]);
    let entry = &folder.cache_entries()[0];
    let whole = fs::read(entry).unwrap();
    let mut changed = whole.clone();
    changed[whole.len() - 40] ^= 4;
    for damaged in [&whole[..whole.len() / 2], &changed] {
        fs::write(entry, damaged).unwrap();
        assert!(!is_hit(&folder, &[]));
        assert!(fs::read(entry).unwrap() == whole);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_leaves_no_entry_and_the_pipeline_is_linked() {
    let folder = Folder::new();
    is_hit(&folder, &[]);
    let entry = &folder.cache_entries()[0];
    fs::remove_file(entry).unwrap();
    // Every write to it fails with ENOSPC.
    std::os::unix::fs::symlink("/dev/full", entry).unwrap();
    assert!(!is_hit(&folder, &[]));
    assert_eq!(folder.cache_entries().len(), 0);
}

#[test]
fn a_cache_folder_that_cannot_be_made_is_no_obstacle() {
    let folder = Folder::new();
    fs::write(folder.cache(), "a file").unwrap();
    assert!(!is_hit(&folder, &[]));
    assert_eq!(fs::read(folder.cache()).unwrap(), b"a file");
}
