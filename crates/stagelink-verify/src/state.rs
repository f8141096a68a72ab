//! The fixed state with which a graphics pipeline can be created, for a program that only compiles it.
//!
//! This module serves the project's own benchmarks and may change in any release.

use ash::vk;

use crate::plan::{Plan, Target, Texel};
use crate::spirv::Program;
use crate::{Options, Stage};

/// Flags, formats and kinds are Vulkan's numbers.
#[derive(Clone, Debug)]
pub struct State {
    /// For each stage: which of the modules holds it, its flag, and the name of its entry point.
    pub stages: Vec<(usize, u32, Vec<u8>)>,
    /// The topology, and the vertices of a primitive.
    pub assembly: [u32; 2],
    /// The stages that see the push constants, and their size.
    pub push_constants: [u32; 2],
    /// Location, format and stride.
    pub attributes: Vec<[u32; 3]>,
    /// Format and write mask. Floats get RGBA8, which every tiler can hold.
    pub targets: Vec<[u32; 2]>,
    /// Set, binding, kind, count and stages.
    pub bindings: Vec<[u32; 5]>,
}

impl State {
    /// `None` unless the modules are one pipeline with a vertex stage that needs no more than this state.
    /// With `move_resources`, every stage sees every binding.
    pub fn of(modules: &[Vec<u32>], move_resources: bool) -> Option<State> {
        let mut found = Vec::new();
        for (index, words) in modules.iter().enumerate() {
            found.extend(Program::all_of(words, &[]).ok()?.into_iter().map(|program| (index, program)));
        }
        found.sort_by_key(|(_, program)| program.stage);
        let stages = found.iter().map(|(index, it)| (*index, it.stage.flag().as_raw(), it.name.as_bytes().into()));
        let stages = stages.collect();
        let programs: Vec<Program> = found.into_iter().map(|(_, program)| program).collect();
        if programs.first()?.stage != Stage::Vertex || programs.windows(2).any(|two| two[0].stage == two[1].stage) {
            return None;
        }
        let plan = Plan::all(&programs, &Options { move_resources, ..Options::default() }).ok()?.swap_remove(0);
        if plan.dual_source || plan.view_mask != 0 || plan.bindings.values().any(|binding| binding.is_attachment()) {
            return None;
        }
        let number = |format: vk::Format| format.as_raw() as u32;
        let format = |target: &Target| match target.scalar.is_float() {
            true => vk::Format::R8G8B8A8_UNORM,
            false => Texel { scalar: target.scalar, channels: 4 }.format(),
        };
        let attributes =
            plan.attributes.iter().map(|it| [it.location, number(it.texel.format()), it.texel.bytes() as u32]);
        let bindings = plan
            .bindings
            .iter()
            .map(|(&(set, binding), it)| [set, binding, it.kind.as_raw() as u32, it.count, it.visible_to.as_raw()]);
        Some(State {
            stages,
            assembly: [plan.assembly.topology.as_raw() as u32, plan.assembly.corners],
            push_constants: [plan.push_stages.as_raw(), plan.push.size().next_multiple_of(4) as u32],
            attributes: attributes.collect(),
            targets: plan.targets.iter().map(|target| [number(format(target)), target.mask]).collect(),
            bindings: bindings.collect(),
        })
    }
}
