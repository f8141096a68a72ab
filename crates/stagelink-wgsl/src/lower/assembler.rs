//! The words of a module, section by section.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Capability, Decoration, Op, Word};

const VERSION_1_3: Word = 0x1_0300;

/// The id of the imported GLSL.std.450.
pub(super) const GLSL: Word = 1;

#[derive(Default)]
pub(super) struct Section(Vec<Word>);

impl Section {
    pub fn push(&mut self, op: Op, operands: &[&[Word]]) {
        let length = 1 + operands.iter().map(|part| part.len()).sum::<usize>();
        // A longer instruction has no encoding. With a length of zero, the reader refuses it.
        self.0.push(Word::from(u16::try_from(length).unwrap_or(0)) << 16 | op as Word);
        operands.iter().for_each(|part| self.0.extend_from_slice(part));
    }

    pub fn append(&mut self, other: Section) {
        self.0.extend(other.0);
    }
}

pub(super) fn string(text: &str) -> Vec<Word> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().copied().map(Word::from_le_bytes).collect()
}

#[derive(Default)]
pub(super) struct Assembler {
    ids: Word,
    pub has_f16: bool,
    pub entry_points: Section,
    pub modes: Section,
    pub names: Section,
    pub decorations: Section,
    pub globals: Section,
    pub functions: Section,
    /// Types and constants by their operation and operands.
    interned: FxHashMap<(Op, Vec<Word>), Word>,
    constants: FxHashSet<Word>,
}

impl Assembler {
    pub fn id(&mut self) -> Word {
        self.ids += 1;
        GLSL + self.ids
    }

    /// The id for a key, and whether it is new and so still has to be declared.
    pub fn intern(&mut self, op: Op, key: &[Word]) -> (Word, bool) {
        let key = (op, key.to_vec());
        if let Some(&id) = self.interned.get(&key) {
            return (id, false);
        }
        let id = self.id();
        self.interned.insert(key, id);
        (id, true)
    }

    pub fn ty(&mut self, op: Op, operands: &[Word]) -> Word {
        let (id, is_new) = self.intern(op, operands);
        if is_new {
            self.globals.push(op, &[&[id], operands]);
        }
        id
    }

    pub fn constant(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let (id, is_new) = self.intern(op, &[&[ty], operands].concat());
        if is_new {
            self.globals.push(op, &[&[ty, id], operands]);
            self.constants.insert(id);
        }
        id
    }

    pub fn is_constant(&self, id: Word) -> bool {
        self.constants.contains(&id)
    }

    pub fn uint(&mut self, value: u32) -> Word {
        let ty = self.ty(Op::TypeInt, &[32, 0]);
        self.constant(Op::Constant, ty, &[value])
    }

    /// A variable or a specialization constant.
    pub fn global(&mut self, op: Op, ty: Word, operands: &[Word], name: Option<&str>) -> Word {
        let id = self.id();
        self.globals.push(op, &[&[ty, id], operands]);
        if let Some(name) = name {
            self.names.push(Op::Name, &[&[id], &string(name)]);
        }
        id
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, operands: &[Word]) {
        self.decorations.push(Op::Decorate, &[&[id, decoration as Word], operands]);
    }

    pub fn decorate_member(&mut self, id: Word, member: Word, decoration: Decoration, operands: &[Word]) {
        self.decorations.push(Op::MemberDecorate, &[&[id, member, decoration as Word], operands]);
    }

    pub fn finish(mut self) -> Vec<Word> {
        let mut module = Section(vec![spirv::MAGIC_NUMBER, VERSION_1_3, 0, self.id(), 0]);
        let halves: &[_] = if self.has_f16 { &[Capability::Float16, Capability::StorageInputOutput16] } else { &[] };
        for &capability in [Capability::Shader].iter().chain(halves) {
            module.push(Op::Capability, &[&[capability as Word]]);
        }
        module.push(Op::ExtInstImport, &[&[GLSL], &string("GLSL.std.450")]);
        module
            .push(Op::MemoryModel, &[&[spirv::AddressingModel::Logical as Word, spirv::MemoryModel::GLSL450 as Word]]);
        for section in [self.entry_points, self.modes, self.names, self.decorations, self.globals, self.functions] {
            module.append(section);
        }
        module.0
    }
}
