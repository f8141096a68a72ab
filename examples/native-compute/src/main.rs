//! `native-compute SHADER.spv WORKGROUPS BUFFER...` runs a compute shader on files, which are its buffers from binding 0
//! on. It prints the words that each then holds.

use std::fs;

use anyhow::{Context, bail};
use native_compute::{Dispatch, Kernel};

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn main() -> anyhow::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [shader, workgroups, files @ ..] = &args[..] else {
        bail!("usage: native-compute SHADER.spv WORKGROUPS BUFFER...")
    };
    let read = |path: &String| fs::read(path).with_context(|| format!("cannot read {path}"));
    let kernel = Kernel::compile(&words(&read(shader)?)).with_context(|| format!("cannot compile {shader}"))?;
    let mut buffers = files.iter().map(read).collect::<anyhow::Result<Vec<_>>>()?;
    let groups = [workgroups.parse().context("WORKGROUPS is a number")?, 1, 1];
    kernel.run(Dispatch { groups, ..Dispatch::default() }, &mut buffers)?;
    for (file, buffer) in files.iter().zip(&buffers) {
        println!("{file}: {:?}", words(buffer));
    }
    Ok(())
}
