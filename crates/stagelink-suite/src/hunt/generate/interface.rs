//! The varyings between two stages, and their variables on either side.

use stagelink_verify::Stage;
use stagelink_verify::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

use super::places::{Index, Place};
use super::types::{Scalar, Type, VEC4, Vector};
use super::{Plan, Writer};
use crate::dice::Dice;

#[derive(Clone)]
pub struct Varying {
    ty: Type,
    location: u32,
    component: u32,
    interpolation: Option<Decoration>,
    /// `Patch` or `PerPrimitiveEXT`.
    rate: Option<Decoration>,
    /// It is the next member of the block that the varying before it starts or continues.
    joins_block: bool,
}

impl Varying {
    fn at(location: u32, ty: Type) -> Varying {
        Varying { ty, location, component: 0, interpolation: None, rate: None, joins_block: false }
    }

    pub fn attributes(dice: &mut Dice) -> Vec<Varying> {
        let other = Vector(dice.pick(&[Scalar::Float, Scalar::Int, Scalar::Uint]), dice.pick(&[1, 2, 3]));
        (0..).zip([VEC4, VEC4, other]).map(|(location, ty)| Varying::at(location, Type::Vector(ty))).collect()
    }

    pub fn outputs(dice: &mut Dice, plan: &Plan, stage: Stage) -> Vec<Varying> {
        if stage == Stage::Fragment {
            let second = Vector(dice.pick(&[Scalar::Float, Scalar::Int, Scalar::Uint]), dice.pick(&[1, 2, 4]));
            return vec![Varying::at(0, Type::Vector(VEC4)), Varying::at(1, Type::Vector(second))];
        }
        let (mut all, mut location): (Vec<Varying>, u32) = (Vec::new(), 0);
        for _ in 0..dice.between(1, 5) {
            let mut varying = Varying::at(location, any_type(dice, plan));
            let is_interpolated = varying.ty.vectors().iter().all(|it| matches!(it.0, Scalar::Float | Scalar::Half));
            varying.interpolation = match dice.below(20) {
                _ if !is_interpolated => Some(Decoration::Flat),
                0..=3 => Some(Decoration::Flat),
                4 | 5 => Some(Decoration::NoPerspective),
                6 => Some(Decoration::Centroid),
                7 if dice.chance(40) => Some(Decoration::Sample),
                _ => None,
            };
            varying.rate = match stage {
                Stage::TessControl if dice.chance(30) => Some(Decoration::Patch),
                Stage::Mesh if dice.chance(30) => Some(Decoration::PerPrimitiveEXT),
                _ => None,
            };
            match (all.last(), &varying.ty) {
                (
                    Some(last @ Varying { ty: Type::Vector(Vector(scalar, used)), .. }),
                    &Type::Vector(Vector(_, count)),
                ) if scalar.is_word() && last.component + used + count <= 4 && dice.chance(40) => {
                    let (ty, component) = (Type::Vector(Vector(*scalar, count)), last.component + used);
                    varying = Varying { ty, component, joins_block: false, ..last.clone() };
                }
                (Some(last), _) => {
                    varying.joins_block = last.rate.is_none() && varying.rate.is_none() && dice.chance(12)
                }
                (None, _) => {}
            }
            location = varying.location + varying.ty.vectors().len() as u32 + u32::from(dice.chance(15));
            all.push(varying);
        }
        all
    }
}

fn any_type(dice: &mut Dice, plan: &Plan) -> Type {
    let mut vector = || {
        let scalar = dice.pick(&plan.scalars);
        Vector(scalar, dice.between(1, if scalar == Scalar::Double { 2 } else { 4 }) as u32)
    };
    let (first, second) = (vector(), vector());
    match dice.below(16) {
        0 | 1 => Type::array(first, 2 + second.1 % 2),
        2 => Type::Matrix(2, second.1.max(2)),
        3 => Type::Struct(vec![Type::Vector(first), Type::array(second, 1 + first.1 % 2)]),
        _ => Type::Vector(first),
    }
}

impl Writer<'_> {
    /// A variable of type `ty` for each vertex or primitive that there is, and the index that leads to one.
    fn interface_variable(&mut self, class: StorageClass, ty: u32, rate: Option<Decoration>) -> (u32, Vec<Index>) {
        let is_output = class == StorageClass::Output;
        let (length, index) = match (self.stage, is_output, rate) {
            (Stage::Mesh, true, Some(_)) => (1, Index::Id(self.editor.uint(0))),
            (Stage::TessControl | Stage::Mesh, true, None) => (3, Index::Own),
            (Stage::TessControl, false, None) => (32, self.dice.pick(&[Index::Own, Index::Own, Index::AnyVertex])),
            (Stage::TessEvaluation, false, None) => (32, Index::AnyVertex),
            (Stage::Geometry, false, None) => (3, Index::AnyVertex),
            _ => {
                let is_zeroed = is_output && rate.is_none() && self.plan.dialect.initializes_outputs;
                return (self.global(class, ty, is_zeroed), Vec::new());
            }
        };
        let length = self.editor.uint(length);
        let array = self.editor.ty(Op::TypeArray, &[ty, length]);
        (self.global(class, array, false), vec![index])
    }

    /// The places of `varyings`, each with whether it belongs to a whole patch or primitive.
    pub(super) fn declare_varyings(&mut self, class: StorageClass, varyings: &[Varying]) -> Vec<(Place, bool)> {
        let mut places = Vec::new();
        for group in varyings.chunk_by(|_, next| next.joins_block) {
            if class == StorageClass::Input && self.stage != Stage::Vertex && self.dice.chance(8) {
                continue;
            }
            let members: Vec<u32> = group.iter().map(|varying| self.type_id(&varying.ty)).collect();
            let block = (group.len() > 1).then(|| self.editor.own_type(Op::TypeStruct, &members));
            block.inspect(|&block| self.editor.decorate((block, None), Decoration::Block, &[]));
            let (variable, path) = self.interface_variable(class, block.unwrap_or(members[0]), group[0].rate);
            for (index, varying) in (0..).zip(group) {
                let mut place = Place { variable, class, path: path.clone(), ty: varying.ty.clone() };
                place.path.extend(block.map(|_| Index::Id(self.editor.uint(index))));
                self.decorate_varying(block.map_or((variable, None), |block| (block, Some(index))), class, varying);
                places.push((place, varying.rate.is_some()));
            }
        }
        places
    }

    fn decorate_varying(&mut self, target: (u32, Option<u32>), class: StorageClass, varying: &Varying) {
        let (is_output, is_fragment) = (class == StorageClass::Output, self.stage == Stage::Fragment);
        self.editor.decorate(target, Decoration::Location, &[varying.location]);
        if varying.component > 0 {
            self.editor.decorate(target, Decoration::Component, &[varying.component]);
        }
        let is_word = matches!(varying.ty, Type::Vector(Vector(scalar, _)) if scalar.is_word());
        let is_relaxed = is_word && self.dice.chance(self.plan.dialect.relaxed);
        let decorations = [
            varying.rate,
            if is_fragment || (is_output && self.dice.chance(50)) { varying.interpolation } else { None },
            is_relaxed.then_some(Decoration::RelaxedPrecision),
            (is_output && !is_fragment && self.dice.chance(3)).then_some(Decoration::Invariant),
        ];
        for decoration in decorations.into_iter().flatten() {
            match decoration {
                Decoration::Sample => self.require(Capability::SampleRateShading, None),
                Decoration::PerPrimitiveEXT => self.require(Capability::MeshShadingEXT, Some("SPV_EXT_mesh_shader")),
                _ => {}
            }
            self.editor.decorate(target, decoration, &[]);
        }
        if is_output && is_word && self.stage == Stage::Vertex && target.1.is_none() && self.dice.chance(2) {
            self.require(Capability::TransformFeedback, None);
            self.modes.retain(|mode| mode.0 != ExecutionMode::Xfb);
            self.modes.push((ExecutionMode::Xfb, None));
            self.editor.decorate(target, Decoration::XfbBuffer, &[0]);
            self.editor.decorate(target, Decoration::XfbStride, &[512]);
            self.editor.decorate(target, Decoration::Offset, &[16 * varying.location + 4 * varying.component]);
        }
    }

    /// A built-in that is not an array over the vertices.
    pub(super) fn built_in(&mut self, class: StorageClass, which: BuiltIn, ty: Type) -> Place {
        let id = self.type_id(&ty);
        let variable = self.global(class, id, false);
        self.editor.decorate((variable, None), Decoration::BuiltIn, &[which as u32]);
        if matches!(which, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner) {
            self.editor.decorate((variable, None), Decoration::Patch, &[]);
        }
        Place::whole(variable, class, ty)
    }

    pub(super) fn position(&mut self, class: StorageClass) -> Place {
        let vector = self.vector_type(VEC4);
        let block = (self.plan.has_vertex_block || self.stage == Stage::Mesh)
            .then(|| self.editor.own_type(Op::TypeStruct, &[vector]));
        block.inspect(|&block| self.editor.decorate((block, None), Decoration::Block, &[]));
        let (variable, mut path) = self.interface_variable(class, block.unwrap_or(vector), None);
        path.extend(block.map(|_| Index::Id(self.editor.uint(0))));
        let target = block.map_or((variable, None), |block| (block, Some(0)));
        self.editor.decorate(target, Decoration::BuiltIn, &[BuiltIn::Position as u32]);
        if class == StorageClass::Output && self.dice.chance(15) {
            self.editor.decorate(target, Decoration::Invariant, &[]);
        }
        Place { variable, class, path, ty: Type::Vector(VEC4) }
    }
}
