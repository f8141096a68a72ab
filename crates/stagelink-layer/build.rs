//! Puts the layer's manifest beside the library, so that the build folder can go on `VK_ADD_LAYER_PATH` as it is.

#[path = "src/manifest.rs"]
mod manifest;

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=src/manifest.rs");
    let system = env::var("CARGO_CFG_TARGET_OS").expect("cargo names the target");
    let library = match system.as_str() {
        "windows" => format!(r#"".\\{}.dll""#, manifest::FILE_STEM),
        "macos" | "ios" => format!(r#""./lib{}.dylib""#, manifest::FILE_STEM),
        _ => {
            // The loader closes a layer with its last instance. Threads that went through it still hold destructors
            // of thread-local values, which would then point at nothing.
            println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
            format!(r#""./lib{}.so""#, manifest::FILE_STEM)
        }
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo gives a folder"));
    if let Some(build) = out.ancestors().find(|folder| folder.ends_with("build")) {
        let path = build.with_file_name(format!("{}.json", manifest::FILE_STEM));
        fs::write(path, manifest::text(&library)).expect("the build folder can be written");
    }
}
