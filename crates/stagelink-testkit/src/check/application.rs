//! What an application can see of a stage, as sets of facts that linking must keep or must not add to.

use std::collections::BTreeSet;
use std::ops::Range;

use stagelink_verify::Stage;
use stagelink_verify::spirv::{Decoration, Inst, Module, Op, Program, StorageClass, Target};

use super::Freedoms;
use super::interface::Side;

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
pub fn changes(old: &Program, new: &Program, freedoms: Freedoms) -> Vec<String> {
    let Freedoms { move_resources, drop_unused, specialize, .. } = freedoms;
    let mut changes = Vec::new();
    let mut compare = |facts: fn(&Program) -> Facts, may_gain: bool, may_lose: bool| {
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

fn identity(program: &Program) -> Facts {
    let modes = program.module.all(Op::ExecutionMode).filter(|mode| mode.arg(0) == program.function);
    modes
        .map(|mode| format!("execution mode {:?}", mode.args_from(1)))
        .chain([format!("the name {:?}", program.name), format!("version {:#x}", program.module.version)])
        .collect()
}

fn requirements(Program { module, .. }: &Program) -> Facts {
    let capabilities = module.all(Op::Capability).map(|inst| format!("capability {}", inst.arg(0)));
    capabilities
        .chain(module.all(Op::Extension).map(|inst| String::from_utf8_lossy(&inst.string(0).0).into()))
        .collect()
}

fn specialization_ids(program: &Program) -> Facts {
    let ids = program.module.all(Op::Decorate).filter(|inst| inst.decoration() == Some(Decoration::SpecId));
    ids.map(|inst| format!("SpecId {} with default {:?}", inst.arg(2), program.constant(inst.arg(0)))).collect()
}

fn located(program: &Program, stage: Stage, class: StorageClass) -> Facts {
    let side = if program.stage == stage { Side::of(program, class) } else { Side::default() };
    side.cells.iter().map(|(place, cell)| format!("{class:?} {place:?} of {:?}", cell.scalar)).collect()
}

fn attributes(program: &Program) -> Facts {
    located(program, Stage::Vertex, StorageClass::Input)
}

/// Those of the `wanted` decorations that one of `targets` has, with the operand that the first such gives it.
fn among(module: &Module, targets: &[Target], wanted: &[Decoration]) -> Vec<(Decoration, u32)> {
    let operand = |decoration| targets.iter().find_map(|&target| module.decoration_of(target, decoration));
    wanted.iter().filter_map(|&decoration| Some((decoration, operand(decoration)?))).collect()
}

/// Attachments and the transform feedback layout.
fn fixed_outputs(program: &Program) -> Facts {
    let (module, mut facts) = (&program.module, located(program, Stage::Fragment, StorageClass::Output));
    for &variable in program.listed.iter().filter(|&&id| module.def(id).class() == Some(StorageClass::Output)) {
        let (whole, block) = ((variable, None), module.innermost(module.pointee(variable)));
        let members = (0..).zip(module.def(block).parts()).filter(|_| module.def(block).op == Op::TypeStruct);
        for (target, ty) in
            members.map(|(index, &ty)| ((block, Some(index)), ty)).chain([(whole, module.pointee(variable))])
        {
            if among(module, &[target, whole], &[Decoration::Offset, Decoration::XfbBuffer]).len() == 2 {
                facts.insert(format!("{:?} of {}", among(module, &[target, whole], &CAPTURE), layout(program, ty)));
            }
        }
    }
    facts
}

fn sample_rate(program: &Program) -> Facts {
    program.is_per_sample().then(|| "per-sample shading".to_owned()).into_iter().collect()
}

fn side_effects(program: &Program) -> Facts {
    let effects = program.body().filter(|inst| inst.is_atomic() || inst.op == Op::ImageWrite);
    effects.map(|inst| format!("{:?}", inst.op)).collect()
}

/// A type's structure and memory layout, without ids.
fn layout(program: &Program, ty: u32) -> String {
    let def = program.module.def(ty);
    let shape = match def.op {
        Op::TypeStruct => (0..def.parts().len() as u32).map(|index| member_layout(program, ty, index) + ";").collect(),
        Op::TypeArray => format!("{}[{:?}]", layout(program, def.arg(1)), program.constant(def.arg(2))),
        Op::TypeVector | Op::TypeMatrix | Op::TypeImage | Op::TypeSampledImage | Op::TypeRuntimeArray => {
            format!("{:?}{:?} {}", def.op, def.args_from(2), layout(program, def.arg(1)))
        }
        Op::TypePointer => "pointer".to_owned(),
        op => format!("{op:?}{:?}", def.args_from(1)),
    };
    format!("({shape}){:?}", among(&program.module, &[(ty, None)], &LAYOUT)).replace("[]", "")
}

fn member_layout(program: &Program, block: u32, index: u32) -> String {
    let ty = program.module.def(block).parts()[index as usize];
    format!("{:?}{}", among(&program.module, &[(block, Some(index))], &LAYOUT), layout(program, ty))
}

/// Each resource's variable with its name, and its members if it is the push constants.
fn named_resources(module: &Module) -> impl Iterator<Item = (u32, String, Option<Range<u32>>)> {
    module.all(Op::Variable).filter_map(|variable: &Inst| {
        let id = variable.arg(1);
        if variable.class() == Some(StorageClass::PushConstant) {
            return Some((
                id,
                "push constants".to_owned(),
                Some(0..module.def(module.pointee(id)).parts().len() as u32),
            ));
        }
        let (set, binding) = module.slot(id);
        module.has(id, Decoration::Binding).then(|| (id, format!("set {set} binding {binding}"), None))
    })
}

fn resources(program: &Program) -> Facts {
    let mut facts = Facts::new();
    for (variable, name, members) in named_resources(&program.module) {
        let ty = program.module.pointee(variable);
        match members {
            // A stage has only one block of push constants, so a member that moves to it joins the others.
            Some(members) => {
                facts.extend(members.map(|index| format!("{name} with {}", member_layout(program, ty, index))))
            }
            None => facts.extend([format!("{name} as {}", layout(program, ty))]),
        }
    }
    facts
}

/// The bindings, and the members of the push constants, that the code reaches.
fn resource_uses(program: &Program) -> Facts {
    let (module, mut facts) = (&program.module, Facts::new());
    for (variable, name, members) in named_resources(module).filter(|resource| program.uses(resource.0)) {
        facts.insert(format!("a use of {name}"));
        let used = members.into_iter().flatten().filter(|&member| program.uses_member(variable, member));
        let offsets = used
            .filter_map(|member| module.decoration_of((module.pointee(variable), Some(member)), Decoration::Offset));
        facts.extend(offsets.map(|offset| format!("a use of the push constant at byte {offset}")));
    }
    facts
}
