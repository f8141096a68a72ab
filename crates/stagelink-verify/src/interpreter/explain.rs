//! Puts a difference into words: the output, both values, and the inputs behind them.

use super::code::{Key, Port};
use super::compile::{CHANNEL_STRIDE, LOOSE_STRIDE};
use super::discrepancy::Discrepancy;
use super::inputs::{Input, Source};
use super::pipeline::Pipeline;
use super::resources::{Resource, Resources, descriptor_of, element_of};
use super::trace::Output;
use crate::Stage;
use crate::spirv::{Decoration, Module, Op, StorageClass};

const LANE_NAMES: [&str; 4] = [".x", ".y", ".z", ".w"];

/// Names things as the old pipeline does.
pub struct Names<'a> {
    pub pipeline: &'a Pipeline,
    pub resources: &'a Resources,
}

impl Names<'_> {
    pub fn discrepancy(&self, discrepancy: &Discrepancy) -> String {
        match *discrepancy {
            Discrepancy::Value { old, new } => {
                let new = match new {
                    None => "missing".to_owned(),
                    Some(cell) if cell.undefined => "undefined".to_owned(),
                    Some(cell) => old.format.show(cell.bits),
                };
                format!("{} was {} and is now {new}", self.output(old.output), old.format.show(old.cell.bits))
            }
            Discrepancy::Halt(halt) => format!("the new {} stage {}", halt.stage.extension(), halt.cause.describe()),
            Discrepancy::StrayLoad(stage) => format!("the new {} stage loads out of range", stage.extension()),
            Discrepancy::PastBound(port, cell) => {
                let port = &self.pipeline.stages[self.pipeline.stages.len() - 1].code.inputs[port];
                format!(
                    "{} is {}, which 16 bits cannot keep within its error bound",
                    port.name,
                    port.format.show(cell.bits)
                )
            }
            Discrepancy::Descriptor(address) => {
                format!("the new stages use {}, which the old ones leave alone", self.descriptor(address))
            }
        }
    }

    fn output(&self, output: Output) -> String {
        let ports = |stage| self.pipeline.code(stage).map_or(&[][..], |code| &code.outputs);
        match output {
            Output::Count { stage: Stage::Task, index } => format!("the number of mesh workgroups along axis {index}"),
            Output::Count { index: 0, .. } => "the number of vertices".to_owned(),
            Output::Count { .. } => "the number of primitives".to_owned(),
            Output::WorkgroupSize { axis, .. } => format!("the size of the workgroup along axis {axis}"),
            Output::Strip { vertex } => format!("the place of vertex {vertex} in its strip"),
            Output::Payload { index } => format!("scalar {index} of the payload"),
            Output::Vertex { stage, vertex, key } => format!("{} of vertex {vertex}", port_name(ports(stage), key)),
            Output::Capture { vertex, buffer, offset } => {
                format!("byte {offset} of vertex {vertex} in transform feedback buffer {buffer}")
            }
            Output::Discard { .. } => "whether a fragment is discarded".to_owned(),
            Output::Fragment { key, .. } => format!("{} of a fragment", port_name(ports(Stage::Fragment), key)),
            Output::Effects => "a hash of the other side effects".to_owned(),
            Output::Memory(address) => format!("what is stored in {}", self.memory(address)),
        }
    }

    fn descriptor(&self, address: u64) -> String {
        let Some(resource) = self.resources.at(address) else { return format!("address {address:#x}") };
        let (module, variable) = (&resource.module, resource.variable);
        let name = match module.name((variable, None)) {
            "" => resource.label(),
            name => name.to_owned(),
        };
        let is_array = module.def(module.pointee(variable)).is_array() && resource.is_descriptor();
        if is_array { format!("{name}[{}]", element_of(address)) } else { name }
    }

    fn memory(&self, address: u64) -> String {
        let (whole, offset) = (self.descriptor(address), (address - descriptor_of(address)) as u32);
        let Some(Resource { module, variable, .. }) = self.resources.at(address) else { return whole };
        let ty = module.innermost(module.pointee(*variable));
        if matches!(module.def(ty).op, Op::TypeImage | Op::TypeSampledImage) {
            let (texel, channel) = (offset / (4 * CHANNEL_STRIDE), offset / CHANNEL_STRIDE % 4);
            return format!("{whole}[texel {:03x}]{}", texel % 0x1000, LANE_NAMES[channel as usize]);
        }
        if module.def(*variable).class() == Some(StorageClass::UniformConstant) {
            return format!("{whole}[scalar {}]", offset / LOOSE_STRIDE);
        }
        let path = path(module, ty, offset, 0);
        let is_anonymous = module.name((*variable, None)).is_empty() && !module.name((ty, Some(0))).is_empty();
        if is_anonymous { path.trim_start_matches('.').to_owned() } else { whole + &path }
    }

    /// The name of the vector that an input is part of, and what tells it from the other parts. The extents of images
    /// have none.
    pub fn input(&self, source: Source) -> Option<(String, String)> {
        let name = match source {
            Source::Memory(address) => self.memory(address),
            Source::Attribute { key, vertex } => {
                let (vector, lane) = split_lane(port_name(&self.pipeline.stages[0].code.inputs, key));
                return Some((format!("{vector} of vertex {vertex}"), lane));
            }
            Source::BuiltIn(which, lane) => return Some((format!("{which:?}"), lane.to_string())),
            Source::Constant { stage, id, .. } => {
                let constant = self.pipeline.code(stage)?.constants.iter().find(|constant| constant.id == id)?;
                let name = if constant.name.is_empty() { format!("constant {id}") } else { constant.name.clone() };
                format!("{name} of the {} stage", stage.extension())
            }
            Source::Texture { image, channel } => {
                format!("the peak of {}{}", self.descriptor(image), LANE_NAMES[channel as usize % 4])
            }
            Source::Length { buffer, .. } => format!("the length of {}", self.descriptor(buffer)),
            Source::Extent { .. } => return None,
        };
        Some(split_lane(name))
    }
}

/// `name = value`, for the parts of one vector that were read.
pub fn assignment(name: &str, parts: &[(String, Input)]) -> String {
    let values: Vec<String> = parts.iter().map(|(_, input)| input.format.show(input.bits)).collect();
    match parts {
        [(lane, _)] if lane.starts_with('.') => format!("{name}{lane} = {}", values[0]),
        [_] => format!("{name} = {}", values[0]),
        _ => format!("{name} = ({})", values.join(", ")),
    }
}

fn split_lane(mut name: String) -> (String, String) {
    let lane = LANE_NAMES.iter().position(|lane| name.ends_with(lane));
    let lane = lane.map_or(String::new(), |_| name.split_off(name.len() - 2));
    (name, lane)
}

fn port_name(ports: &[Port], key: Key) -> String {
    ports.iter().find(|port| port.key == key).map_or_else(|| format!("{key:?}"), |port| port.name.clone())
}

/// The members and indices that lead to the byte at `offset` in `ty`.
fn path(module: &Module, ty: u32, offset: u32, matrix_stride: u32) -> String {
    let def = module.def(ty);
    match def.op {
        Op::TypeStruct => {
            let start = |member: u32| module.decoration_of((ty, Some(member)), Decoration::Offset).unwrap_or(0);
            let members = (0..def.parts().len() as u32).filter(|&member| start(member) <= offset);
            let Some(member) = members.max_by_key(|&member| start(member)) else { return String::new() };
            let stride = module.decoration_of((ty, Some(member)), Decoration::MatrixStride).unwrap_or(0);
            let rest = path(module, def.parts()[member as usize], offset - start(member), stride);
            match module.name((ty, Some(member))) {
                "" => format!(".{member}{rest}"),
                name => format!(".{name}{rest}"),
            }
        }
        // A row-major matrix is named by the vectors that lie in memory.
        Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix => {
            let stride = module.decoration(ty, Decoration::ArrayStride).unwrap_or(matrix_stride).max(1);
            format!("[{}]{}", offset / stride, path(module, def.arg(1), offset % stride, matrix_stride))
        }
        Op::TypeVector => {
            let bytes = module.scalar(def.arg(1)).map_or(4, |scalar| scalar.bytes);
            LANE_NAMES[offset as usize / bytes % 4].to_owned()
        }
        _ => String::new(),
    }
}
