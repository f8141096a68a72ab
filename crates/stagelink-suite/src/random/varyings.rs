//! Chooses the varyings of a boundary and declares them on either side.

use super::parts::Parts;
use super::types::{Scalar, Type, Vector};
use crate::dice::Dice;

/// Leaves room for the built-ins on a device with 32 locations.
const MAX_SLOTS: usize = 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    Vertex,
    Patch,
    Primitive,
    /// Per vertex, and not interpolated for the fragment stage, which sees all three values.
    Raw,
}

#[derive(Clone, Debug)]
pub struct Varying {
    pub dice: Dice,
    pub name: String,
    pub ty: Type,
    pub rate: Rate,
    /// The type is a struct that is declared as an interface block.
    pub is_block: bool,
    /// The consumer may read it, so the producer writes all of it.
    pub is_read: bool,
    pub interpolation: &'static str,
    /// The producer's input of the same type that it copies.
    pub copy_of: Option<String>,
    pub capture_offset: Option<usize>,
    /// The consumer declares only this much of a vector.
    pub shortened: Option<Vector>,
    location: usize,
    component: usize,
}

/// What the varyings of a boundary may use.
#[derive(Clone, Copy)]
pub struct Palette<'a> {
    pub producer: &'static str,
    pub scalars: &'a [Scalar],
    pub rates: &'a [Rate],
    pub captures: bool,
    pub shortens: bool,
}

/// The varyings that a stage writes, given those that it receives.
pub fn choose(mut dice: Dice, parts: &Parts, palette: Palette, inputs: &[Varying]) -> Vec<Varying> {
    let mut chosen = Vec::new();
    let mut next_location = 0;
    for index in 0..dice.between(1, 9) {
        let mut dice = dice.fork();
        let name = format!("{}{index}", palette.producer);
        let mut varying = Varying::random(dice.fork(), name, palette, inputs);
        varying.location = next_location + usize::from(dice.chance(10));
        if let Some(previous) = chosen.last().filter(|_| dice.chance(15)) {
            varying.join(previous);
        }
        if palette.captures && dice.chance(40) && varying.plain_vector().is_some() {
            varying.capture_offset = Some(16 * index);
        }
        if varying.location + varying.ty.slots() <= MAX_SLOTS && parts.keeps(varying.dice) {
            next_location = varying.location + varying.ty.slots();
            chosen.push(varying);
        }
    }
    chosen
}

impl Varying {
    fn random(mut dice: Dice, name: String, palette: Palette, inputs: &[Varying]) -> Varying {
        let own = dice.fork();
        let rate = dice.pick(palette.rates);
        let is_block = dice.chance(12) && rate != Rate::Raw;
        let struct_name = name.to_uppercase() + "_";
        let scalars = if dice.chance(60) { &[Scalar::Float] } else { palette.scalars };
        let copyable = inputs.iter().filter(|it| it.is_read && !it.is_block && it.shortened.is_none());
        let original = dice.pick_keyed(copyable, |it| it.dice.key()).filter(|_| own.vary(0).chance(35) && !is_block);
        let ty = match original {
            Some(input) => input.ty.clone(),
            None if is_block => {
                let member = |index: u64| Type::random(own.vary(index), scalars, 1, &format!("{struct_name}{index}"));
                Type::Struct(struct_name.clone(), (1..=1 + own.key() % 3).map(member).collect())
            }
            None => Type::random(own.vary(1), scalars, 2, &struct_name),
        };
        let any = dice.pick(&["", "", "", "", "", "", "", "", "", "flat ", "flat ", "noperspective "]);
        let rare = dice.pick(&["centroid ", "centroid ", "sample ", "noperspective centroid "]);
        let is_rare = dice.chance(8);
        let interpolation = match rate {
            Rate::Patch | Rate::Raw => "",
            _ if !ty.leaves().iter().all(|(_, vector)| vector.scalar.can_interpolate()) => "flat ",
            Rate::Primitive => "",
            Rate::Vertex if is_rare => rare,
            Rate::Vertex => any,
        };
        let mut varying = Varying {
            dice: own,
            name,
            ty,
            rate,
            is_block,
            is_read: dice.chance(80),
            interpolation,
            copy_of: original.map(|input| input.name.clone()),
            capture_offset: None,
            shortened: None,
            location: 0,
            component: 0,
        };
        let whole = varying.plain_vector().filter(|it| palette.shortens && it.len > 2);
        varying.shortened = whole.filter(|_| dice.chance(30)).map(|it| it.scalar.times(it.len - 1));
        varying
    }

    /// Its type, if that is a 32-bit scalar or vector.
    pub fn plain_vector(&self) -> Option<Vector> {
        match self.ty {
            Type::Vector(vector) if vector == vector.computed() => Some(vector),
            _ => None,
        }
    }

    /// Moves into the components that `previous` leaves free, if both are plain vectors.
    fn join(&mut self, previous: &Varying) {
        let (Some(own), Some(other), None) = (self.plain_vector(), previous.plain_vector(), &self.copy_of) else {
            return;
        };
        let component = previous.component + other.len;
        if component < 4 {
            self.ty = Type::Vector(other.scalar.times(own.len.min(4 - component)));
            (self.location, self.component, self.shortened) = (previous.location, component, None);
            (self.rate, self.interpolation) = (previous.rate, previous.interpolation);
        }
    }

    /// The type as the consumer declares it.
    pub fn input_type(&self) -> Type {
        self.shortened.map_or_else(|| self.ty.clone(), Type::Vector)
    }

    /// The struct declarations that it needs.
    pub fn structs(&self) -> Vec<String> {
        let mut structs = self.ty.structs();
        structs.truncate(structs.len() - usize::from(self.is_block));
        structs
    }

    pub fn declare_output(&self, is_arrayed: bool) -> String {
        let mut dice = self.dice.vary(10);
        let capture = self.capture_offset.map(|at| format!(", xfb_offset = {at}")).unwrap_or_default();
        // Only the fragment input's interpolation counts, so a producer may leave it out for a whole location.
        let interpolation = if self.location % 5 == 2 { "" } else { self.interpolation };
        let promise = if self.is_block { "" } else { ["invariant ", "precise "].get(dice.below(30)).unwrap_or(&"") };
        let rate = if self.rate == Rate::Raw { "" } else { self.rate.qualifier() };
        self.declare(&self.ty, &capture, interpolation, &format!("{promise}{rate}out"), is_arrayed)
    }

    pub fn declare_input(&self, is_arrayed: bool) -> String {
        self.declare(&self.input_type(), "", self.interpolation, &format!("{}in", self.rate.qualifier()), is_arrayed)
    }

    fn declare(&self, ty: &Type, capture: &str, interpolation: &str, storage: &str, is_arrayed: bool) -> String {
        let name = format!("{}{}", self.name, if is_arrayed { "[]" } else { "" });
        let mut dice = self.dice.vary(11);
        let Varying { location, component, .. } = self;
        if let (true, Type::Struct(block, members)) = (self.is_block, ty) {
            let is_reversed = dice.chance(40);
            let member = |(index, member): (usize, &Type)| {
                let own = location + members[index + 1..].iter().map(Type::slots).sum::<usize>();
                let layout = if is_reversed { format!("layout(location = {own}) ") } else { String::new() };
                format!(" {layout}{interpolation}{member} m{index};")
            };
            let body: String = members.iter().enumerate().map(member).collect();
            let layout = if is_reversed { String::new() } else { format!("layout(location = {location}) ") };
            return format!("{layout}{storage} {block} {{{body} }} {name};");
        }
        let component = if *component > 0 { format!(", component = {component}") } else { String::new() };
        let is_relaxed = self.plain_vector().is_some_and(|it| it.scalar == Scalar::Float) && dice.chance(8);
        let precision = if is_relaxed { "mediump " } else { "" };
        format!("layout(location = {location}{component}{capture}) {interpolation}{storage} {precision}{ty} {name};")
    }
}

impl Rate {
    fn qualifier(self) -> &'static str {
        match self {
            Rate::Vertex => "",
            Rate::Patch => "patch ",
            Rate::Primitive => "perprimitiveEXT ",
            Rate::Raw => "pervertexEXT ",
        }
    }
}
