//! How types are spelled, and the structs that have to be declared for them.

use std::fmt::Write;
use std::rc::Rc;

use stagelink::ir::{Id, Op, Scalar, ScalarKind, StorageClass};

use super::Writer;
use super::names::Names;
use crate::dialect;
use crate::error::{Error, Result};

pub(super) struct Struct {
    pub name: String,
    pub members: Vec<String>,
}

impl Writer<'_> {
    pub(super) fn numeric(&mut self, scalar: Scalar, lanes: u32) -> Result<String> {
        let (name, suffix) = match (scalar.kind, scalar.bits) {
            (ScalarKind::Bool, _) => ("bool", "<bool>"),
            (ScalarKind::Float, 32) => ("f32", "f"),
            (ScalarKind::Int, 32) => ("i32", "i"),
            (ScalarKind::Uint, 32) => ("u32", "u"),
            (ScalarKind::Float, 16) => {
                self.written.enables.insert("f16");
                ("f16", "h")
            }
            (ScalarKind::Float, bits) => return Err(Error::inexpressible(format_args!("{bits}-bit floats"))),
            (_, bits) => return Err(Error::inexpressible(format_args!("{bits}-bit integers"))),
        };
        Ok(if lanes == 1 { name.to_owned() } else { format!("vec{lanes}{suffix}") })
    }

    pub(super) fn ty(&mut self, ty: Id) -> Result<String> {
        let module = self.module;
        if let Some(scalar) = module.scalar(ty) {
            return self.numeric(scalar, module.lane_count(ty));
        }
        Ok(match module.op(ty) {
            Op::TypeMatrix => format!("mat{}x{}", self.count(ty)?, &self.ty(module.arg(ty, 0))?["vec".len()..]),
            Op::TypeArray => format!("array<{}, {}>", self.ty(module.arg(ty, 0))?, self.count(ty)?),
            Op::TypeRuntimeArray => format!("array<{}>", self.ty(module.arg(ty, 0))?),
            Op::TypeStruct => self.structure(ty)?.name.clone(),
            Op::TypePointer => match StorageClass(module.literals(ty)[0]) {
                StorageClass::Function => format!("ptr<function, {}>", self.ty(module.arg(ty, 0))?),
                StorageClass::Private => format!("ptr<private, {}>", self.ty(module.arg(ty, 0))?),
                class => return Err(Error::inexpressible(format_args!("a {class:?} pointer as a value"))),
            },
            op => return Err(Error::inexpressible(format_args!("a value of Op{}", op.name()))),
        })
    }

    /// The number of parts of a composite type.
    pub(super) fn count(&self, ty: Id) -> Result<u32> {
        let what = "an array whose length is a specialization constant; fix it with --spec";
        self.module.part_count(ty).ok_or_else(|| Error::inexpressible(what))
    }

    pub(super) fn part_type(&self, ty: Id, index: u32) -> Id {
        self.module.part_type(ty, index).expect("the module is valid, so the type has such a part")
    }

    /// What follows a value of a composite type to reach one of its parts.
    pub(super) fn accessor(&mut self, ty: Id, index: u32) -> Result<String> {
        Ok(match self.module.op(ty) {
            Op::TypeStruct => format!(".{}", self.structure(ty)?.members[index as usize]),
            Op::TypeVector => format!(".{}", swizzle([index])),
            _ => format!("[{index}]"),
        })
    }

    pub(super) fn structure(&mut self, ty: Id) -> Result<Rc<Struct>> {
        if let Some(known) = self.structs.get(&ty) {
            return Ok(known.clone());
        }
        let structure = Rc::new(match self.struct_of_source(ty) {
            Some(declared) => declared,
            None => self.declare_struct(ty)?,
        });
        self.structs.insert(ty, structure.clone());
        Ok(structure)
    }

    fn struct_of_source(&self, ty: Id) -> Option<Struct> {
        let (source, name) = (self.request.source?, self.module.name(ty)?);
        let name = name.strip_prefix(&dialect::struct_name(self.request.input, ""))?;
        source.declaration(name)?;
        let members = (0..self.module.part_count(ty)?).map(|index| self.module.member_name(ty, index));
        Some(Struct { name: name.to_owned(), members: members.collect::<Option<_>>()? })
    }

    fn declare_struct(&mut self, ty: Id) -> Result<Struct> {
        let (module, name) = (self.module, self.name_for(ty, "S"));
        let layout = self.layouts.of_struct(module, ty);
        let (mut text, mut names, mut members) = (format!("struct {name} {{\n"), Names::default(), Vec::new());
        for (index, part) in module.args(ty).enumerate() {
            let member = match module.member_name(ty, index as u32) {
                Some(wish) if !self.request.strips => names.like(&wish),
                _ => names.numbered("m"),
            };
            let size = layout.as_ref().and_then(|layout| layout.sizes[index]);
            let size = size.map_or(String::new(), |size| format!("@size({size}) "));
            _ = writeln!(text, "    {size}{member}: {},", self.ty(part)?);
            members.push(member);
        }
        if members.is_empty() {
            text += "    empty: u32,\n";
        }
        self.declarations += &(text + "}\n\n");
        Ok(Struct { name, members })
    }
}

pub(super) fn swizzle(lanes: impl IntoIterator<Item = u32>) -> String {
    lanes.into_iter().map(|lane| ['x', 'y', 'z', 'w'][lane as usize % 4]).collect()
}
