//! Links the terrain pipeline into `OUT_DIR`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use stagelink::{Linked, Options};

const SHADERS: &str = "..";
const STAGES: [&str; 2] = ["terrain.vert.spv", "terrain.frag.spv"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut modules: Vec<Vec<u32>> = Vec::new();
    for name in STAGES {
        let path: PathBuf = Path::new(SHADERS).join(name);
        println!("cargo::rerun-if-changed={}", path.display());
        modules.push(fs::read(path)?.as_chunks::<4>().0.iter().copied().map(u32::from_le_bytes).collect());
    }

    let linked: Linked = stagelink::link(&modules, &Options::default())?;

    let folder: PathBuf = env::var("OUT_DIR")?.into();
    for (name, words) in STAGES.iter().zip(linked.modules) {
        fs::write(folder.join(name), words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<u8>>())?;
    }
    println!("cargo::rustc-env=TERRAIN_SLOTS={}", linked.report.after().slots);
    Ok(())
}
