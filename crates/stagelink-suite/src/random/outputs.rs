//! Stores to varyings the kinds of value that a linker looks for: constants, duplicates, uniforms and affine images.

use super::expressions::{assembled, lane_name, literal};
use super::types::{Scalar, Type, Vector, first_open_index};
use super::varyings::{Rate, Varying};
use super::writer::{Origin, Target, Writer};
use crate::dice::Dice;

/// Who writes the lanes of a vector.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Authors {
    One,
    /// Each lane of a patch value comes from one of the control invocations.
    Patch,
    /// Each mesh invocation writes a different vertex for each lane.
    Mesh,
}

impl Writer<'_> {
    /// Writes all of `output`. Each `round` of a geometry stage may choose differently.
    pub fn produce(&mut self, output: &Varying, inputs: &[Varying], round: u64) {
        let mut dice = output.dice.vary(30);
        if !output.is_read && output.capture_offset.is_none() && dice.vary(0).chance(25) {
            return;
        }
        if round > 0 && self.parts.sometimes(&mut dice.vary(round), 30) {
            dice = dice.vary(round);
        }
        if self.variant > 0 && dice.vary(4).chance(50) {
            dice = dice.vary(7);
        }
        let authors = match (self.stage, output.rate) {
            (_, Rate::Patch) => Authors::Patch,
            ("mesh", Rate::Vertex) if self.parts.sometimes(&mut dice.vary(5), 20) => Authors::Mesh,
            _ => Authors::One,
        };
        let place = match (self.stage, authors) {
            ("tesc", Authors::One) => format!("{}[gl_InvocationID]", output.name),
            ("mesh", Authors::One) => format!("{}[id]", output.name),
            ("mesh", _) => format!("{}[(id + LANE) % 4u]", output.name),
            _ => output.name.clone(),
        };
        let original = inputs.iter().find(|it| Some(&it.name) == output.copy_of.as_ref());
        let is_aggregate = !matches!(output.ty, Type::Vector(_)) && !output.is_block;
        if let (Some(input), Authors::One) = (original, authors) {
            let vertex = match (self.stage, input.rate) {
                (_, Rate::Patch) => "",
                ("tesc", _) => "[gl_InvocationID]",
                ("geom", _) => "[corner]",
                _ => "[1]",
            };
            self.line(format!("{place} = {}{vertex};", input.name));
        } else if is_aggregate && authors == Authors::One && self.parts.sometimes(&mut dice.vary(6), 30) {
            let copy = self.fresh_name("c");
            self.line(format!("{} {copy};", output.ty));
            self.fill(dice, &copy, &output.ty, authors);
            self.line(format!("{place} = {copy};"));
        } else {
            self.fill(dice, &place, &output.ty, authors);
        }
        if authors == Authors::One {
            self.offer_output(output, &place);
        }
    }

    /// Lets later code overwrite an output, and read it where the stage may.
    fn offer_output(&mut self, output: &Varying, place: &str) {
        let is_readable = self.stage != "mesh";
        for (index, (path, ty)) in (0..).zip(output.ty.leaves()) {
            let (mut dice, text) = (output.dice.vary(31).vary(index), format!("{place}{path}"));
            if is_readable && dice.chance(30) {
                self.offer(dice.key(), ty.load(&text), ty.computed(), Origin::Output);
            }
            self.targets.push(Target { key: dice.key(), text, ty, is_readable });
        }
    }

    fn fill(&mut self, mut dice: Dice, place: &str, ty: &Type, authors: Authors) {
        for (path, vector) in ty.leaves() {
            self.fill_elements(dice.fork(), &format!("{place}{path}"), vector, authors);
        }
    }

    fn fill_elements(&mut self, mut dice: Dice, place: &str, ty: Vector, authors: Authors) {
        let Some((head, bound, tail)) = first_open_index(place) else { return self.store(dice, place, ty, authors) };
        if self.parts.sometimes(&mut dice, 25) {
            let counter = self.fresh_name("i");
            self.block(format!("for (int {counter} = 0; {counter} < {bound}; {counter}++)"), |writer| {
                writer.offer(dice.key(), &counter, Scalar::Int.times(1), Origin::Local);
                writer.fill_elements(dice.fork(), &format!("{head}{counter}{tail}"), ty, authors);
            });
        } else {
            (0..bound).for_each(|at| self.fill_elements(dice.fork(), &format!("{head}{at}{tail}"), ty, authors));
        }
    }

    fn store(&mut self, mut dice: Dice, place: &str, ty: Vector, authors: Authors) {
        let (name, computed) = (self.fresh_name("v"), ty.computed());
        self.line(format!("{computed} {name} = {};", self.varying_value(dice.fork(), computed)));
        self.offer(dice.key(), &name, computed, Origin::Output);
        let is_split = ty.len > 1 && (authors == Authors::Mesh || self.parts.sometimes(&mut dice, 15));
        for lane in 0..if is_split { ty.len } else { 1 } {
            let suffix = if is_split { format!(".{}", lane_name(lane)) } else { String::new() };
            let value = if is_split { ty.scalar.times(1) } else { ty }.store(&format!("{name}{suffix}"));
            let store = format!("{}{suffix} = {value};", place.replace("LANE", &format!("{lane}u")));
            if authors == Authors::Patch {
                self.line(format!("if (gl_InvocationID == {}) {store}", dice.below(3)));
            } else {
                self.line(store);
            }
        }
    }

    fn varying_value(&self, mut dice: Dice, ty: Vector) -> String {
        if !self.parts.keeps(dice) {
            return format!("{ty}(1)");
        }
        let source = if matches!(self.stage, "vert" | "mesh") { Origin::Fixed } else { Origin::Input };
        let inner = dice.fork();
        let earlier = |variant: u64| {
            let has_output = self.values.iter().any(|it| it.origin == Origin::Output && it.ty.scalar == ty.scalar);
            self.read_any(inner.vary(variant), ty, Some(if has_output { Origin::Output } else { source }))
        };
        match dice.below(16) {
            0 => literal(inner, ty),
            1 | 2 => self.formula(inner, ty, 2, Some(Origin::Uniform)),
            3 | 4 => earlier(0),
            5..=7 if ty.scalar == Scalar::Float => self.affine_operation(inner, ty, &earlier(10), || earlier(11)),
            5..=7 => self.formula(inner, ty, 1, Some(Origin::Output)),
            8..=10 => self.read_any(inner, ty, Some(source)),
            11 => assembled(inner, ty, |dice, ty| self.varying_value(dice, ty)),
            _ => self.expression(inner, ty, 2),
        }
    }
}
