//! Finds the stages that a partial pipeline lacks, and makes stand-ins for them.

use super::find;
use super::vertices::output_patch_size;
use crate::Stage;
use crate::outcome::Stop;
use crate::spirv::stand_in::StandIn;
use crate::spirv::{BuiltIn, Decoration, ExecutionMode, Program, StorageClass, Varying};

/// Stand-ins hand each other this many vectors. Every device has that many colour attachments.
const LINKS: u32 = 4;

/// Fails if `programs`, which are in order, cannot be neighbouring stages of one pipeline.
pub fn check_stages(programs: &[Program]) -> Result<(), Stop> {
    let has = |stage: Stage| find(programs, stage).is_some();
    let (first, last) = (&programs[0], &programs[programs.len() - 1]);
    let meshes = has(Stage::Task) || has(Stage::Mesh);
    let gap = (has(Stage::TessControl) && !has(Stage::TessEvaluation) && last.stage != Stage::TessControl)
        || (has(Stage::TessEvaluation) && !has(Stage::TessControl) && first.stage != Stage::TessEvaluation);
    if gap
        || (has(Stage::Task) && !has(Stage::Mesh) && last.stage != Stage::Task)
        || (meshes && first.stage < Stage::Task)
    {
        let names: Vec<&str> = programs.iter().map(|program| program.stage.extension()).collect();
        return Err(Stop::input(format!("these stages do not form a pipeline: {}", names.join(", "))));
    }
    Ok(())
}

/// The stages to add to `programs`, which are in order.
pub fn stand_ins(programs: &[Program], no_fragment: bool) -> Result<Vec<Program>, Stop> {
    let has = |stage: Stage| find(programs, stage).is_some();
    let (first, last) = (&programs[0], &programs[programs.len() - 1]);
    if has(Stage::Task) && !has(Stage::Mesh) {
        return Err(Stop::unsupported("a task stage shows nothing without its mesh stage"));
    }
    let head: &[Stage] = match first.stage {
        Stage::TessControl | Stage::Geometry | Stage::Fragment => &[Stage::Vertex],
        Stage::TessEvaluation => &[Stage::Vertex, Stage::TessControl],
        _ => &[],
    };
    let positioned = last.built_ins.contains(&BuiltIn::Position);
    let tail: &[Stage] = match last.stage {
        Stage::Fragment | Stage::Compute => &[],
        Stage::TessControl => &[Stage::TessEvaluation, Stage::Fragment],
        _ if no_fragment => &[],
        // Nothing would be rasterized, so a later stage must supply the positions.
        Stage::Vertex if !positioned && last.mode(ExecutionMode::Xfb).is_none() => {
            &[Stage::TessControl, Stage::TessEvaluation, Stage::Fragment]
        }
        _ => &[Stage::Fragment],
    };

    let inputs = first.varyings(StorageClass::Input)?;
    if !head.is_empty() && inputs.iter().any(|input| input.per_primitive) {
        return Err(Stop::unsupported("per-primitive inputs need their mesh stage"));
    }
    let mut outputs = last.used_varyings(StorageClass::Output)?;
    outputs.retain(|output| last.module.decoration(output.variable, Decoration::Stream).unwrap_or(0) == 0);
    let links: Vec<Varying> = (0..LINKS).map(Varying::vec4).collect();
    let like = StandIn {
        stage: Stage::Vertex,
        reads: &links,
        writes: &links,
        patch_size: output_patch_size(programs),
        has_position: true,
        writes_point_size: [BuiltIn::PointSize, BuiltIn::PointCoord].iter().any(|each| first.built_ins.contains(each)),
    };
    let mut made = Vec::new();
    for stage in head {
        let writes = if Some(stage) == head.last() { &inputs } else { &links };
        made.push(StandIn { stage: *stage, writes, ..like }.build()?);
    }
    for stage in tail {
        let reads = if Some(stage) == tail.first() { &outputs } else { &links };
        if *stage != Stage::Fragment || !reads.is_empty() {
            made.push(StandIn { stage: *stage, reads, has_position: positioned, ..like }.build()?);
        }
    }
    Ok(made)
}
