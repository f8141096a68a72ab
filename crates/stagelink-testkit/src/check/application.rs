//! What an application can see of a stage, as sets of facts that linking must keep or must not add to.

use std::collections::BTreeSet;

use spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::Freedoms;
use super::interface::{Side, per_vertex_type};
use super::shader::{Instruction, Shader, Variable, split_string};

type Facts = BTreeSet<String>;

const LAYOUT: [Decoration; 6] = [
    Decoration::Offset,
    Decoration::ArrayStride,
    Decoration::MatrixStride,
    Decoration::RowMajor,
    Decoration::Block,
    Decoration::BufferBlock,
];
const CAPTURE: [Decoration; 5] =
    [Decoration::XfbBuffer, Decoration::XfbStride, Decoration::Offset, Decoration::Stream, Decoration::BuiltIn];

/// How `new` differs from `old` in ways that `freedoms` do not allow.
pub fn changes(old: &Shader, new: &Shader, freedoms: Freedoms) -> Vec<String> {
    let Freedoms { move_resources, drop_unused, specialize, .. } = freedoms;
    let mut changes = Vec::new();
    let mut compare = |facts: fn(&Shader) -> Facts, may_gain: bool, may_lose: bool| {
        let (before, after) = (facts(old), facts(new));
        changes.extend(after.difference(&before).filter(|_| !may_gain).map(|fact| format!("gained {fact}")));
        changes.extend(before.difference(&after).filter(|_| !may_lose).map(|fact| format!("lost {fact}")));
    };
    compare(identity, false, false);
    compare(fixed_outputs, false, false);
    compare(sample_rate, false, false);
    compare(attributes, false, drop_unused);
    compare(resources, move_resources, drop_unused);
    compare(specialization_ids, false, drop_unused || specialize);
    compare(requirements, false, true);
    compare(side_effects, false, true);
    compare(resource_uses, move_resources, true);
    changes
}

fn identity(shader: &Shader) -> Facts {
    let modes = shader.all(Op::ExecutionMode).filter(|mode| mode[0] == shader.entry);
    modes
        .map(|mode| format!("execution mode {:?}", &mode[1..]))
        .chain([format!("the name {:?}", shader.name), format!("version {:#x}", shader.version)])
        .collect()
}

fn requirements(shader: &Shader) -> Facts {
    let capabilities = shader.all(Op::Capability).map(|words| format!("capability {}", words[0]));
    capabilities.chain(shader.all(Op::Extension).map(|words| split_string(words).0)).collect()
}

fn specialization_ids(shader: &Shader) -> Facts {
    let ids = shader.all(Op::Decorate).filter(|words| words[1] == Decoration::SpecId as u32);
    ids.map(|words| format!("SpecId {} with default {:?}", words[2], shader.constant(words[0]))).collect()
}

fn located(shader: &Shader, stage: &str, storage: StorageClass) -> Facts {
    let side = if shader.stage() == stage { Side::of(shader, storage) } else { Side::default() };
    side.cells.iter().map(|(place, cell)| format!("{storage:?} {place:?} of {:?}", cell.scalar)).collect()
}

fn attributes(shader: &Shader) -> Facts {
    located(shader, "vert", StorageClass::Input)
}

/// Attachments and the transform feedback layout.
fn fixed_outputs(shader: &Shader) -> Facts {
    let mut facts = located(shader, "frag", StorageClass::Output);
    for variable in shader.interface(StorageClass::Output) {
        let ty = per_vertex_type(shader, &variable);
        let mut parts = vec![(ty, variable.marks.clone())];
        if let (Op::TypeStruct, members) = shader.ty(ty) {
            let marks = |index: u32| variable.marks.overridden_by(&shader.marks(ty, Some(index)));
            parts.extend((0..).zip(members).map(|(index, &member)| (member, marks(index))));
        }
        parts.retain(|(_, marks)| marks.has(Decoration::Offset) && marks.has(Decoration::XfbBuffer));
        facts.extend(parts.iter().map(|(ty, marks)| format!("{:?} of {}", marks.among(&CAPTURE), layout(shader, *ty))));
    }
    facts
}

fn sample_rate(shader: &Shader) -> Facts {
    let forcing = [Some(BuiltIn::SampleId as u32), Some(BuiltIn::SamplePosition as u32)];
    let is_per_sample =
        shader.interface(StorageClass::Input).any(|input| forcing.contains(&input.marks.get(Decoration::BuiltIn)))
            || Side::of(shader, StorageClass::Input).cells.values().any(|cell| cell.marks.has(Decoration::Sample));
    (is_per_sample && shader.stage() == "frag").then(|| "per-sample shading".to_owned()).into_iter().collect()
}

fn side_effects(shader: &Shader) -> Facts {
    let names = shader.code().into_iter().map(|instruction| format!("{:?}", instruction.op));
    names.filter(|name| name.starts_with("Atomic") || name == "ImageWrite").collect()
}

/// A type's structure and memory layout, without ids.
fn layout(shader: &Shader, ty: u32) -> String {
    let shape = match shader.ty(ty) {
        (Op::TypeStruct, members) => (0..)
            .zip(members)
            .map(|(index, &it)| format!("{:?}{};", shader.marks(ty, Some(index)).among(&LAYOUT), layout(shader, it)))
            .collect(),
        (Op::TypeArray, &[element, length]) => format!("{}[{:?}]", layout(shader, element), shader.constant(length)),
        (
            op @ (Op::TypeVector | Op::TypeMatrix | Op::TypeImage | Op::TypeSampledImage | Op::TypeRuntimeArray),
            [inner, rest @ ..],
        ) => format!("{op:?}{rest:?} {}", layout(shader, *inner)),
        (Op::TypePointer, _) => "pointer".to_owned(),
        (op, operands) => format!("{op:?}{operands:?}"),
    };
    format!("({shape}){:?}", shader.marks(ty, None).among(&LAYOUT)).replace("[]", "")
}

fn resource_name(variable: &Variable) -> Option<String> {
    if variable.storage == StorageClass::PushConstant as u32 {
        return Some("push constants".to_owned());
    }
    let set = variable.marks.get(Decoration::DescriptorSet).unwrap_or(0);
    Some(format!("set {set} binding {}", variable.marks.get(Decoration::Binding)?))
}

fn resources(shader: &Shader) -> Facts {
    let mut facts = Facts::new();
    for variable in shader.variables() {
        let Some(name) = resource_name(&variable) else { continue };
        if variable.storage != StorageClass::PushConstant as u32 {
            facts.insert(format!("{name} as {}", layout(shader, variable.pointee)));
            continue;
        }
        // A stage has only one block of push constants, so a member that moves to it joins the others.
        for (&member, index) in shader.ty(variable.pointee).1.iter().zip(0..) {
            let marks = shader.marks(variable.pointee, Some(index));
            facts.insert(format!("{name} with {:?}{}", marks.among(&LAYOUT), layout(shader, member)));
        }
    }
    facts
}

/// The bindings, and the members of the push constants, that the code names.
fn resource_uses(shader: &Shader) -> Facts {
    let code = shader.code();
    let mut facts = Facts::new();
    for variable in shader.variables() {
        let Some(name) = resource_name(&variable) else { continue };
        for user in code.iter().filter(|instruction| pointers(instruction).contains(&variable.id)) {
            facts.insert(format!("a use of {name}"));
            if variable.storage == StorageClass::PushConstant as u32 {
                let is_chain = matches!(user.op, Op::AccessChain | Op::InBoundsAccessChain);
                let only = user.operands.get(3).filter(|_| is_chain).and_then(|&id| shader.constant(id));
                let members = (0..shader.ty(variable.pointee).1.len() as u32).filter(|&it| only.unwrap_or(it) == it);
                let offsets = members.filter_map(|it| shader.marks(variable.pointee, Some(it)).get(Decoration::Offset));
                facts.extend(offsets.map(|offset| format!("a use of the push constant at byte {offset}")));
            }
        }
    }
    facts
}

/// The operands that can name a global variable.
fn pointers<'a>(instruction: &Instruction<'a>) -> &'a [u32] {
    match instruction.op {
        Op::FunctionCall => &instruction.operands[3..],
        Op::Store => &instruction.operands[..1],
        Op::CopyMemory => &instruction.operands[..2],
        Op::Load
        | Op::ImageTexelPointer
        | Op::AccessChain
        | Op::InBoundsAccessChain
        | Op::ArrayLength
        | Op::CopyObject => &instruction.operands[2..3],
        _ => &[],
    }
}
