//! Makes a failing pipeline small enough to read.

use std::collections::HashMap;

use stagelink_verify::spirv::{Decoration, Inst, Module, Op, StorageClass};

use super::Specimen;
use super::editor::Editor;

impl Specimen {
    /// This one without the flags, stores and arithmetic that it `fails` without.
    pub fn shrink(self, fails: impl Fn(&Specimen) -> bool) -> Specimen {
        let mut specimen = self;
        let attempt = |specimen: &mut Specimen, change: &dyn Fn(&mut Specimen)| {
            let mut smaller = specimen.clone();
            change(&mut smaller);
            if smaller != *specimen && fails(&smaller) {
                *specimen = smaller;
            }
        };
        loop {
            let before = specimen.clone();
            for index in (0..specimen.flags.len()).rev() {
                attempt(&mut specimen, &|it| drop(it.flags.remove(index)));
            }
            for stage in (0..specimen.modules.len()).rev() {
                let count = Module::parse(&specimen.modules[stage]).expect("it is valid").insts.len();
                for (position, way) in (0..count).rev().flat_map(|position| (0..3).map(move |way| (position, way))) {
                    attempt(&mut specimen, &|it| {
                        if let Some(words) = simplified(&it.modules[stage], position, way) {
                            it.modules[stage] = words;
                        }
                    });
                }
            }
            if specimen == before {
                return specimen;
            }
        }
    }
}

/// The module with one instruction of its code left out, or made a copy of a constant or of an operand.
fn simplified(words: &[u32], position: usize, way: usize) -> Option<Vec<u32>> {
    let module = Module::parse(words).ok()?;
    let (mut editor, code) = Editor::open(&module);
    let (inst, mut code) = (code.get(position)?, code.to_vec());
    let (ty, id) = (inst.arg(0), inst.arg(1));
    let is_number = module.vector(ty).is_some() || module.def(ty).op == Op::TypeBool;
    let is_statement = matches!(inst.op, Op::Store | Op::CopyMemory | Op::DemoteToHelperInvocation)
        || (inst.op == Op::FunctionCall && module.def(ty).op == Op::TypeVoid);
    match inst.op {
        _ if is_statement && way == 0 => drop(code.remove(position)),
        Op::Phi | Op::Function | Op::FunctionParameter => return None,
        Op::CopyObject if way > 0 || module.def(inst.arg(2)).op == Op::ConstantNull => return None,
        _ if is_number && module.result(inst).is_some() => {
            let ids = match inst.op {
                Op::ExtInst => inst.args_from(4),
                Op::CompositeExtract => &[],
                Op::CompositeInsert | Op::VectorShuffle => &inst.args[2..4],
                _ => inst.args_from(2),
            };
            let mut alike =
                ids.iter().copied().filter(|&it| module.type_of(it) == ty && module.def(it).op != Op::Function);
            let source = if way == 0 { editor.constant(Op::ConstantNull, ty, &[]) } else { alike.nth(way - 1)? };
            code[position] = Inst::new(Op::CopyObject, [ty, id, source]);
            editor.annotations.retain(|it| it.arg(0) != id || it.decoration() == Some(Decoration::RelaxedPrecision));
        }
        _ => return None,
    }
    editor.code = code;
    sweep(&mut editor, &module);
    Some(editor.words())
}

/// Removes the values that nothing uses. A literal may pass for a use, which only keeps more.
fn sweep(editor: &mut Editor, module: &Module) {
    let mut mentions: HashMap<u32, usize> = HashMap::new();
    let groups = editor.annotations.iter().filter(|inst| inst.op != Op::Decorate);
    for &word in groups.chain(&editor.head).chain(&editor.globals).chain(&editor.code).flat_map(|inst| &inst.args) {
        *mentions.entry(word).or_default() += 1;
    }
    for section in [&mut editor.code, &mut editor.globals] {
        for position in (0..section.len()).rev() {
            let inst = &section[position];
            let has_effect =
                inst.is_atomic() || matches!(inst.op, Op::FunctionCall | Op::Function | Op::FunctionParameter);
            let is_interface = inst.is_variable() && inst.class() != Some(StorageClass::Function);
            if let Some(id) =
                module.result(inst).filter(|id| mentions[id] == 1 && !has_effect && !is_interface && !inst.is_type())
            {
                editor.annotations.retain(|it| it.arg(0) != id);
                section.remove(position).args.iter().for_each(|word| *mentions.entry(*word).or_insert(1) -= 1);
            }
        }
    }
}
