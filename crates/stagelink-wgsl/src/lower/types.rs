//! Types, with the layout that they have in a buffer.

use naga::{AddressSpace, ArraySize, Handle, ImageClass, ImageDimension, Scalar, ScalarKind, Type, TypeInner};
use spirv::{Decoration, Dim, Op, StorageClass, Word};

use super::Lowerer;
use super::assembler::string;
use crate::dialect;
use crate::error::{Error, Result};

/// A scalar, a vector, or a column of a matrix.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl Shape {
    pub fn of(inner: &TypeInner) -> Shape {
        match *inner {
            TypeInner::Vector { size, scalar } | TypeInner::Matrix { rows: size, scalar, .. } => {
                Shape { scalar, lanes: size as u32 }
            }
            _ => Shape::single(inner.scalar().unwrap_or(Scalar::BOOL)),
        }
    }

    pub fn single(scalar: Scalar) -> Shape {
        Shape { scalar, lanes: 1 }
    }

    /// The one of three things that suits floats, signed integers or anything else.
    pub fn choose<T>(self, float: T, signed: T, other: T) -> T {
        match self.scalar.kind {
            ScalarKind::Float => float,
            ScalarKind::Sint => signed,
            _ => other,
        }
    }
}

pub(super) fn storage_class(space: AddressSpace) -> Result<StorageClass> {
    Ok(match space {
        AddressSpace::Function => StorageClass::Function,
        AddressSpace::Private => StorageClass::Private,
        AddressSpace::Uniform => StorageClass::Uniform,
        AddressSpace::Storage { .. } => StorageClass::StorageBuffer,
        AddressSpace::Handle => StorageClass::UniformConstant,
        AddressSpace::Immediate => StorageClass::PushConstant,
        other => return Err(Error::unlinkable(format_args!("the address space {other:?}"))),
    })
}

impl Lowerer<'_> {
    pub(super) fn ty(&mut self, handle: Handle<Type>) -> Result<Word> {
        let Type { name, inner } = &self.module.types[handle];
        let TypeInner::Struct { members, .. } = inner else { return self.inner_type(inner) };
        let parts = members.iter().map(|member| self.ty(member.ty)).collect::<Result<Vec<_>>>()?;
        let (id, is_new) = self.out.intern(Op::TypeStruct, &[handle.index() as Word]);
        if is_new {
            self.out.globals.push(Op::TypeStruct, &[&[id], &parts]);
            let name = dialect::struct_name(self.input, name.as_deref().unwrap_or_default());
            self.out.names.push(Op::Name, &[&[id], &string(&name)]);
            for (index, member) in (0..).zip(members) {
                self.out
                    .names
                    .push(Op::MemberName, &[&[id, index], &string(member.name.as_deref().unwrap_or_default())]);
                self.lay_out_member(id, index, member.ty, member.offset);
            }
        }
        Ok(id)
    }

    /// A new block around a type.
    pub(super) fn wrapper(&mut self, content: Handle<Type>) -> Result<Word> {
        let (part, id) = (self.ty(content)?, self.out.id());
        self.out.globals.push(Op::TypeStruct, &[&[id, part]]);
        self.lay_out_member(id, 0, content, 0);
        Ok(id)
    }

    fn lay_out_member(&mut self, structure: Word, index: Word, mut ty: Handle<Type>, offset: u32) {
        self.out.decorate_member(structure, index, Decoration::Offset, &[offset]);
        while let TypeInner::Array { base, .. } = self.module.types[ty].inner {
            ty = base;
        }
        if let TypeInner::Matrix { rows, scalar, .. } = self.module.types[ty].inner {
            let stride = (rows as u32).next_power_of_two() * u32::from(scalar.width);
            self.out.decorate_member(structure, index, Decoration::ColMajor, &[]);
            self.out.decorate_member(structure, index, Decoration::MatrixStride, &[stride]);
        }
    }

    pub(super) fn inner_type(&mut self, inner: &TypeInner) -> Result<Word> {
        Ok(match *inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => self.numeric(Shape::single(scalar))?,
            TypeInner::Vector { .. } => self.numeric(Shape::of(inner))?,
            TypeInner::Matrix { columns, .. } => {
                let column = self.numeric(Shape::of(inner))?;
                self.out.ty(Op::TypeMatrix, &[column, columns as Word])
            }
            TypeInner::Pointer { base, space } => {
                let pointee = self.ty(base)?;
                self.pointer_to(storage_class(space)?, pointee)
            }
            TypeInner::ValuePointer { size, scalar, space } => {
                let pointee = self.numeric(Shape { scalar, lanes: size.map_or(1, |size| size as u32) })?;
                self.pointer_to(storage_class(space)?, pointee)
            }
            TypeInner::Array { base, size, stride } => self.array(base, size, stride)?,
            TypeInner::Image { dim, class, .. } => self.image(dim, class)?,
            TypeInner::Sampler { .. } => self.out.ty(Op::TypeSampler, &[]),
            TypeInner::BindingArray { .. } => return Err(Error::unlinkable("binding arrays")),
            _ => return Err(Error::unlinkable("ray tracing or cooperative matrices")),
        })
    }

    pub(super) fn numeric(&mut self, Shape { scalar, lanes }: Shape) -> Result<Word> {
        self.out.has_f16 |= scalar == Scalar::F16;
        let lane = match scalar {
            Scalar::BOOL => self.out.ty(Op::TypeBool, &[]),
            Scalar::F32 | Scalar::F16 => self.out.ty(Op::TypeFloat, &[Word::from(scalar.width) * 8]),
            Scalar::I32 | Scalar::U32 => self.out.ty(Op::TypeInt, &[32, Word::from(scalar == Scalar::I32)]),
            _ => return Err(Error::unlinkable(format_args!("{}-bit numbers", scalar.width * 8))),
        };
        Ok(if lanes == 1 { lane } else { self.out.ty(Op::TypeVector, &[lane, lanes]) })
    }

    pub(super) fn pointer_to(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.out.ty(Op::TypePointer, &[class as Word, pointee])
    }

    fn array(&mut self, element: Handle<Type>, size: ArraySize, stride: u32) -> Result<Word> {
        let element = self.ty(element)?;
        let (op, operands) = match size {
            ArraySize::Constant(length) => (Op::TypeArray, vec![element, self.out.uint(length.get())]),
            ArraySize::Dynamic => (Op::TypeRuntimeArray, vec![element]),
            ArraySize::Pending(_) => return Err(Error::unlinkable("an array whose length is an override")),
        };
        let (id, is_new) = self.out.intern(op, &operands);
        if is_new {
            self.out.globals.push(op, &[&[id], &operands]);
            self.out.decorate(id, Decoration::ArrayStride, &[stride]);
        }
        Ok(id)
    }

    fn image(&mut self, dimension: ImageDimension, class: ImageClass) -> Result<Word> {
        let dim = match dimension {
            ImageDimension::D1 => Dim::Dim1D,
            ImageDimension::D2 => Dim::Dim2D,
            ImageDimension::D3 => Dim::Dim3D,
            ImageDimension::Cube => Dim::DimCube,
        };
        let texel = self.numeric(Shape::single(texel_scalar(class)))?;
        let sampled = if matches!(class, ImageClass::Storage { .. }) { 2 } else { 1 };
        let (depth, multisampled) = (class.is_depth().into(), class.is_multisampled().into());
        Ok(self.out.ty(Op::TypeImage, &[texel, dim as Word, depth, 0, multisampled, sampled, 0]))
    }
}

pub(super) fn texel_scalar(class: ImageClass) -> Scalar {
    match class {
        ImageClass::Sampled { kind, .. } => Scalar { kind, width: 4 },
        ImageClass::Storage { format, .. } => format.into(),
        ImageClass::Depth { .. } | ImageClass::External => Scalar::F32,
    }
}
