//! Variables, and the many ways to read and write them.

use stagelink_verify::Stage;
use stagelink_verify::spirv::{Decoration, Op, StorageClass};

use super::types::{Scalar, Type, UINT, VEC4, Vector};
use super::{Rate, Writer};

#[derive(Clone, Copy)]
pub enum Index {
    Id(u32),
    /// The element of this invocation.
    Own,
    /// That of any of three vertices.
    AnyVertex,
}

/// A variable, or a part of one.
#[derive(Clone)]
pub struct Place {
    pub variable: u32,
    pub class: StorageClass,
    pub path: Vec<Index>,
    pub ty: Type,
}

impl Place {
    pub fn whole(variable: u32, class: StorageClass, ty: Type) -> Place {
        Place { variable, class, path: Vec::new(), ty }
    }

    pub fn part(&self, index: Index, ty: Type) -> Place {
        Place { path: [&self.path[..], &[index]].concat(), ty, ..*self }
    }
}

impl Writer<'_> {
    pub(super) fn global(&mut self, class: StorageClass, ty: u32, is_zeroed: bool) -> u32 {
        let initializer = is_zeroed.then(|| self.editor.constant(Op::ConstantNull, ty, &[]));
        let pointer = self.editor.pointer(class, ty);
        let id = self.editor.global(Op::Variable, pointer, &[&[class as u32], initializer.as_slice()].concat());
        if self.plan.version >= 0x0001_0400 || matches!(class, StorageClass::Input | StorageClass::Output) {
            self.listed.push(id);
        }
        id
    }

    pub(super) fn private(&mut self, ty: Type) -> Place {
        let id = self.type_id(&ty);
        Place::whole(self.global(StorageClass::Private, id, true), StorageClass::Private, ty)
    }

    /// A block of uniforms, which is the same in every stage.
    pub(super) fn declare_block(&mut self, class: StorageClass, binding: u32) {
        let mut dice = self.plan.layouts.vary(binding.into());
        let mut member = |index| {
            let vector = Vector(
                dice.pick(&[Scalar::Float, Scalar::Float, Scalar::Float, Scalar::Int, Scalar::Uint]),
                dice.pick(&[1, 2, 3, 4]),
            );
            match dice.below(6) {
                _ if index == 0 && binding == 0 => Type::Matrix(4, 4),
                _ if self.plan.dialect.untyped_buffers && binding == 1 => Type::array(Vector(Scalar::Uint, 4), 3),
                0 => Type::array(vector, 3),
                _ => Type::Vector(vector),
            }
        };
        let members: Vec<Type> = (0..if class == StorageClass::Uniform { 4 } else { 2 }).map(&mut member).collect();
        let ids: Vec<u32> = members.iter().map(|member| self.laid_out(member)).collect();
        let block = self.editor.own_type(Op::TypeStruct, &ids);
        self.editor.decorate((block, None), Decoration::Block, &[]);
        let variable = self.global(class, block, false);
        if class == StorageClass::Uniform {
            self.bind(variable, binding);
        }
        let mut offset = 0;
        for (index, ty) in (0..).zip(members) {
            let target = (block, Some(index));
            self.editor.decorate(target, Decoration::Offset, &[offset]);
            let is_first = matches!(self.stage, Stage::Vertex | Stage::Mesh);
            if let Type::Vector(Vector(_, count)) = ty
                && is_first
                && self.dice.chance(4)
            {
                let place = if class == StorageClass::Uniform { format!("0:{binding}") } else { "push".to_owned() };
                let lanes: Vec<&str> = (0..count).map(|_| self.dice.pick(&["0", "1", "1", "2"])).collect();
                self.flags.push(format!("--uniform={place}:{offset}={}", lanes.join(",")));
            }
            offset += 16 * ty.vectors().len() as u32;
            if let Type::Matrix(..) = ty {
                self.editor.decorate(target, dice.pick(&[Decoration::ColMajor, Decoration::RowMajor]), &[]);
                self.editor.decorate(target, Decoration::MatrixStride, &[16]);
            } else if dice.chance(self.plan.dialect.relaxed) {
                self.editor.decorate(target, Decoration::RelaxedPrecision, &[]);
            }
            self.uniforms.push(Place { variable, class, path: vec![Index::Id(self.editor.uint(index))], ty });
        }
    }

    fn laid_out(&mut self, ty: &Type) -> u32 {
        let Type::Array(element, length) = ty else { return self.type_id(ty) };
        let operands = [self.type_id(element), self.editor.uint(*length)];
        let id = self.editor.own_type(Op::TypeArray, &operands);
        self.editor.decorate((id, None), Decoration::ArrayStride, &[16]);
        id
    }

    pub(super) fn bind(&mut self, variable: u32, binding: u32) {
        self.editor.decorate((variable, None), Decoration::DescriptorSet, &[0]);
        self.editor.decorate((variable, None), Decoration::Binding, &[binding]);
    }

    /// A word of a storage buffer that all stages share.
    pub(super) fn storage_word(&mut self, rate: Rate) -> Place {
        let (class, kind) = match self.plan.version {
            ..0x0001_0300 => (StorageClass::Uniform, Decoration::BufferBlock),
            _ => (StorageClass::StorageBuffer, Decoration::Block),
        };
        let variable = self.storage.unwrap_or_else(|| {
            let word = self.vector_type(UINT);
            let words = self.editor.own_type(Op::TypeRuntimeArray, &[word]);
            let block = self.editor.own_type(Op::TypeStruct, &[words]);
            self.editor.decorate((words, None), Decoration::ArrayStride, &[4]);
            self.editor.decorate((block, None), kind, &[]);
            self.editor.decorate((block, Some(0)), Decoration::Offset, &[0]);
            let variable = self.global(class, block, false);
            self.bind(variable, 3);
            variable
        });
        self.storage = Some(variable);
        let path = vec![Index::Id(self.editor.uint(0)), Index::Id(self.index(3, rate))];
        Place { variable, class, path, ty: Type::Vector(UINT) }
    }

    /// An index below `length`.
    pub(super) fn index(&mut self, length: u32, rate: Rate) -> u32 {
        if rate == Rate::Constant || self.dice.chance(80) {
            let (ty, index) = (self.dice.pick(&[Scalar::Int, Scalar::Uint]), self.dice.below(length as usize));
            return self.number(Vector(ty, 1), index as f64);
        }
        let (any, length) = (self.expression(UINT, rate, 0), self.editor.uint(length));
        self.op(Op::UMod, UINT, &[any, length])
    }

    pub(super) fn pointer(&mut self, place: &Place) -> u32 {
        let mut operands = vec![place.variable];
        for index in &place.path {
            operands.push(match *index {
                Index::Id(id) => id,
                Index::Own => self.op(Op::Load, UINT, &[self.invocation]),
                Index::AnyVertex => self.index(3, Rate::Uniform),
            });
        }
        let pointee = self.type_id(&place.ty);
        let pointer = self.editor.pointer(place.class, pointee);
        if place.path.is_empty() { place.variable } else { self.editor.value(Op::AccessChain, pointer, &operands) }
    }

    pub(super) fn load(&mut self, place: &Place) -> u32 {
        let (ty, pointer) = (self.type_id(&place.ty), self.pointer(place));
        match place.ty {
            Type::Vector(vector) => self.op(Op::Load, vector, &[pointer]),
            _ => self.editor.value(Op::Load, ty, &[pointer]),
        }
    }

    pub(super) fn store(&mut self, place: &Place, value: u32) {
        let pointer = self.pointer(place);
        self.editor.emit(Op::Store, &[pointer, value]);
    }

    /// Some vector or scalar in `place`, at indices that change at most at `rate`.
    pub(super) fn any_part(&mut self, place: &Place, rate: Rate) -> (Place, Vector) {
        let mut parts = place.ty.parts();
        let (index, part) = match place.ty {
            Type::Vector(vector) if parts.is_empty() || self.dice.chance(70) => return (place.clone(), vector),
            Type::Struct(_) => {
                let member = self.dice.below(parts.len());
                (self.editor.uint(member as u32), parts.swap_remove(member))
            }
            _ => (self.index(parts.len() as u32, rate), parts.swap_remove(0)),
        };
        self.any_part(&place.part(Index::Id(index), part), rate)
    }

    pub(super) fn read(&mut self, place: &Place, ty: Vector, rate: Rate) -> u32 {
        let (part, mut found) = self.any_part(place, rate);
        let mut value = self.load(&part);
        if self.plan.dialect.untyped_buffers && found.0 == Scalar::Uint && ty.0 == Scalar::Float {
            found.0 = Scalar::Float;
            value = self.op(Op::Bitcast, found, &[value]);
        }
        self.convert(value, found, ty)
    }

    /// Writes all of `place`, at once or part by part.
    pub(super) fn fill(&mut self, place: &Place) {
        let parts = place.ty.parts();
        if parts.is_empty() || self.dice.chance(65) {
            let value = self.any_value(&place.ty);
            return self.store(place, value);
        }
        for (index, part) in (0..).zip(parts) {
            let index = Index::Id(self.editor.uint(index));
            self.fill(&place.part(index, part));
        }
    }

    fn any_value(&mut self, ty: &Type) -> u32 {
        if let Type::Vector(vector) = *ty {
            let rate = self.dice.pick(&[
                Rate::Constant,
                Rate::Uniform,
                Rate::Uniform,
                Rate::Varying,
                Rate::Varying,
                Rate::Varying,
                Rate::Varying,
            ]);
            let depth = self.dice.pick(&[0, 1, 1, 2]);
            return self.expression(vector, rate, depth);
        }
        let (id, parts): (u32, Vec<u32>) =
            (self.type_id(ty), ty.parts().iter().map(|part| self.any_value(part)).collect());
        self.editor.value(Op::CompositeConstruct, id, &parts)
    }

    /// A value after a stay in the low lanes of a register, as Direct3D's bytecode would have it.
    pub(super) fn through_register(&mut self, id: u32, ty @ Vector(scalar, count): Vector) -> u32 {
        let (register, floats) = (self.privates[0].clone(), Vector(Scalar::Float, count));
        let bits = if scalar == Scalar::Float { id } else { self.op(Op::Bitcast, floats, &[id]) };
        let old = self.load(&register);
        let new = match count {
            1 => self.op(Op::CompositeInsert, VEC4, &[bits, old, 0]),
            _ => self.op(
                Op::VectorShuffle,
                VEC4,
                &[&[old, bits][..], &[0, 1, 2, 3].map(|lane| if lane < count { 4 + lane } else { lane })].concat(),
            ),
        };
        self.store(&register, new);
        let whole = self.load(&register);
        let bits = match count {
            1 => self.op(Op::CompositeExtract, floats, &[whole, 0]),
            _ => self.op(Op::VectorShuffle, floats, &[whole, whole, 0, 1, 2, 3][..2 + count as usize]),
        };
        if scalar == Scalar::Float { bits } else { self.op(Op::Bitcast, ty, &[bits]) }
    }
}
