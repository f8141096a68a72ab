//! The fixed state with which a pipeline is run. It is decided from the old stages alone.

mod bindings;
pub mod complete;
pub mod contract;
mod formats;
pub mod specialization;
mod vertices;

use std::collections::{BTreeMap, HashSet};

use ash::vk;

pub use bindings::Binding;
pub use formats::{Shape, Texel};
pub use vertices::{Assembly, Attribute, input_primitive};

use crate::outcome::Stop;
use crate::scalar::Scalar;
use crate::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, Flow, Layout, Program, Specialized, StorageClass, Varying,
};
use crate::{FixedUniform, Options, Stage};

/// The width and height of the framebuffer, and of 2D images so that a fetch at a fragment's position hits.
pub const SIZE: u32 = 64;
const MAX_COLOUR_TARGETS: u32 = 32;

/// A colour attachment.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub scalar: Scalar,
    /// The components that the shader writes.
    pub mask: u32,
}

/// Everything about a run except the shaders and the data.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// How this plan differs from the plain one.
    pub label: &'static str,
    pub stages: vk::ShaderStageFlags,
    pub assembly: Assembly,
    pub attributes: Vec<Attribute>,
    pub instanced: bool,
    pub multisampled: bool,
    pub layers: u32,
    pub view_mask: u32,
    pub viewports: u32,
    pub feedback: bool,
    pub targets: Vec<Target>,
    pub dual_source: bool,
    pub reads_varyings: bool,
    pub bindings: BTreeMap<(u32, u32), Binding>,
    pub push: Layout,
    pub push_stages: vk::ShaderStageFlags,
    /// Values for constants that the caller has not fixed.
    pub specialized: BTreeMap<Stage, Specialized>,
    pub uniforms: Vec<FixedUniform>,
}

/// The program of this stage.
pub fn find(programs: &[Program], stage: Stage) -> Option<&Program> {
    programs.iter().find(|program| program.stage == stage)
}

impl Plan {
    /// The plain plan, then one for each state that would otherwise hide part of the shaders.
    pub fn all(programs: &[Program], options: &Options) -> Result<Vec<Plan>, Stop> {
        let plain = Plan::plain(programs, options)?;
        let fragment = find(programs, Stage::Fragment);
        let mut plans = vec![plain];
        let vertex_last = programs.iter().all(|each| matches!(each.stage, Stage::Vertex | Stage::Fragment));
        if vertex_last && programs[0].built_ins.contains(&BuiltIn::PointSize) {
            let assembly = Assembly { topology: vk::PrimitiveTopology::POINT_LIST, corners: 1, ..plans[0].assembly };
            plans.push(Plan { label: "as points", assembly, ..plans[0].clone() });
            if fragment.is_some_and(|fragment| fragment.built_ins.contains(&BuiltIn::PointCoord)) {
                plans.remove(0);
            }
        }
        for specialized in specialization::alternatives(programs) {
            plans.push(Plan { label: "with other specialization constants", specialized, ..plans[0].clone() });
        }
        let reads_attachments = plans[0].bindings.values().any(Binding::is_attachment);
        if fragment.is_some_and(tells_samples_apart) && !reads_attachments {
            plans.push(Plan { label: "with four samples", multisampled: true, ..plans[0].clone() });
        }
        Ok(plans)
    }

    pub fn plain(programs: &[Program], options: &Options) -> Result<Plan, Stop> {
        let flows = flows(programs)?;
        let built_ins: HashSet<BuiltIn> = programs.iter().flat_map(|each| &each.built_ins).copied().collect();
        let several = |which: BuiltIn, count: u32| if built_ins.contains(&which) { count } else { 1 };
        let multiview = built_ins.contains(&BuiltIn::ViewIndex);
        let mut plan = Plan {
            assembly: Assembly::of(programs),
            instanced: built_ins.contains(&BuiltIn::InstanceIndex),
            layers: if multiview { 2 } else { several(BuiltIn::Layer, 4) },
            view_mask: if multiview { 0b11 } else { 0 },
            viewports: several(BuiltIn::ViewportIndex, 4),
            feedback: programs.iter().any(|program| program.mode(ExecutionMode::Xfb).is_some()),
            uniforms: options.uniforms.clone(),
            ..Plan::default()
        };
        // Where stages declare one buffer differently, the earlier one wins: it decides whether anything shows.
        for (program, flow) in programs.iter().zip(&flows).rev() {
            plan.stages |= program.stage.flag();
            bindings::add_all(&mut plan.bindings, program, flow)?;
            for variable in program.used(StorageClass::PushConstant) {
                plan.push.merge(Layout::of(program, flow, program.module.pointee(variable))?);
                plan.push_stages |= program.stage.flag();
            }
            match program.stage {
                Stage::Vertex => plan.attributes = Attribute::all_of(program, flow)?,
                Stage::Fragment => plan.describe_fragment(program)?,
                _ => {}
            }
        }
        if options.move_resources || !options.visible.is_empty() {
            plan.push_stages = plan.stages;
            for binding in plan.bindings.values_mut().filter(|binding| !binding.is_attachment()) {
                binding.visible_to = plan.stages;
            }
        }
        Ok(plan)
    }

    fn describe_fragment(&mut self, fragment: &Program) -> Result<(), Stop> {
        for output in fragment.used_varyings(StorageClass::Output)? {
            if output.location >= MAX_COLOUR_TARGETS {
                return Err(Stop::unsupported(format!("the device has no colour attachment {}", output.location)));
            }
            let count = self.targets.len().max(output.location as usize + 1);
            self.targets.resize(count, Target { scalar: Scalar::F32, mask: 0 });
            let target = &mut self.targets[output.location as usize];
            target.scalar = Scalar::new(output.scalar.kind, 4);
            target.mask |= ((1 << output.count) - 1) << output.component & 0xf;
            self.dual_source |= fragment.module.decoration(output.variable, Decoration::Index) == Some(1);
        }
        self.reads_varyings = !fragment.used_varyings(StorageClass::Input)?.is_empty();
        Ok(())
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.stages.contains(stage.flag())
    }

    /// Whether a buffer holds the address of another.
    pub fn has_addresses(&self) -> bool {
        self.push.has_addresses() || self.bindings.values().any(|binding| binding.layout.has_addresses())
    }

    /// Every buffer and image that must be made, with its binding and its number there.
    pub fn resources(&self) -> impl Iterator<Item = ((u32, u32), &Binding, u32)> {
        self.bindings.iter().flat_map(|(&slot, binding)| (0..binding.distinct()).map(move |at| (slot, binding, at)))
    }
}

/// The flow of each stage. What steers one stage makes the matching output of the stage before it steer too.
fn flows(programs: &[Program]) -> Result<Vec<Flow>, Stop> {
    let mut flows = Vec::new();
    let mut steering = HashSet::new();
    for program in programs.iter().rev() {
        let outputs = program.varyings(StorageClass::Output)?;
        let steers = |output: &&Varying| steering.contains(&output.location);
        let mut variables: Vec<u32> = outputs.iter().filter(steers).map(|output| output.variable).collect();
        if program.stage == Stage::Task {
            // Its payload has no location to go by.
            variables.extend(&program.listed);
        }
        let flow = Flow::of(program, &variables);
        let inputs = program.varyings(StorageClass::Input)?.into_iter();
        steering = inputs.filter(|input| flow.steering.contains(&input.variable)).map(|input| input.location).collect();
        flows.push(flow);
    }
    flows.reverse();
    Ok(flows)
}

fn tells_samples_apart(fragment: &Program) -> bool {
    fragment
        .module
        .insts
        .iter()
        .any(|inst| matches!(inst.decoration(), Some(Decoration::Centroid | Decoration::Sample)))
        || fragment.module.capabilities().any(|each| each == Capability::InterpolationFunction)
        || fragment.listed.iter().any(|&variable| {
            let which = fragment.module.built_in((variable, None));
            matches!(which, Some(BuiltIn::SampleId | BuiltIn::SamplePosition | BuiltIn::SampleMask))
        })
}
