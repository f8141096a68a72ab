//! Embeds the shaders that `build.rs` linked. The program itself does not depend on stagelink.

const VERTEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/terrain.vert.spv"));
const FRAGMENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/terrain.frag.spv"));

fn main() {
    println!("{} and {} bytes, {} slots", VERTEX.len(), FRAGMENT.len(), env!("TERRAIN_SLOTS"));
}
