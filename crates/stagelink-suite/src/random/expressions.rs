//! Writes expressions that are defined for all inputs.
//!
//! Rounding may differ after linking, so float functions are continuous, and integers never come from computed floats.

use super::types::{Scalar, Vector, close_indices};
use super::writer::{Origin, Value, Writer};
use crate::dice::Dice;

const LANES: [char; 4] = ['x', 'y', 'z', 'w'];

pub fn lane_name(lane: usize) -> char {
    LANES[lane]
}

pub fn literal(mut dice: Dice, ty: Vector) -> String {
    let count = if dice.chance(40) { 1 } else { ty.len };
    let mut scalar = || match ty.scalar {
        Scalar::Float if dice.chance(30) => dice.pick(&["0.0", "1.0", "(-1.0)", "0.5", "2.0"]).to_owned(),
        Scalar::Float => format!("{:.2}", dice.between(5, 180) as f32 / 100.0),
        // The large ones are a NaN and a denormal if they pass as floats.
        Scalar::Int => dice.pick(&["0", "1", "2", "3", "7", "(-1)", "(-5)", "100", "2139095041"]).to_owned(),
        _ => dice.pick(&["0u", "1u", "2u", "5u", "16u", "255u", "70001u", "4286578689u"]).to_owned(),
    };
    let scalars: Vec<String> = (0..count).map(|_| scalar()).collect();
    if ty.len == 1 { scalars.concat() } else { format!("{ty}({})", scalars.join(", ")) }
}

/// Builds a vector from shorter pieces.
pub fn assembled(mut dice: Dice, ty: Vector, piece: impl Fn(Dice, Vector) -> String) -> String {
    if ty.len == 1 {
        return piece(dice.fork(), ty);
    }
    let first = dice.between(1, ty.len - 1);
    let pieces = [first, ty.len - first].map(|len| piece(dice.fork(), ty.scalar.times(len)));
    format!("{ty}({})", pieces.join(", "))
}

impl Writer<'_> {
    /// Any expression of type `ty`, at most `depth` operators deep.
    pub fn expression(&self, dice: Dice, ty: Vector, depth: usize) -> String {
        self.formula(dice, ty, depth, None)
    }

    /// An expression that reads only values of one `origin`, if one is given.
    pub fn formula(&self, mut dice: Dice, ty: Vector, depth: usize, origin: Option<Origin>) -> String {
        if !self.parts.keeps(dice) {
            return format!("{ty}(1)");
        }
        let (first, operator) = (dice.fork(), dice.fork());
        if depth == 0 || dice.chance(25) {
            return if dice.chance(10) { literal(first, ty) } else { self.read_any(first, ty, origin) };
        }
        let has_operator = self.parts.keeps(operator);
        let a = self.formula(first, ty, depth - 1, origin);
        if !has_operator {
            return a;
        }
        let b = || self.formula(operator.vary(0), ty, depth - 1, origin);
        match dice.below(12) {
            0 => format!("({} ? {a} : {})", self.condition(dice.fork(), origin), b()),
            1 => {
                let piece = |dice: Dice, ty: Vector| self.formula(dice, ty, depth - 1, origin);
                format!("({a} + {})", assembled(dice, ty, piece))
            }
            2 if origin.is_none() => self.call(dice, ty).map_or(a.clone(), |call| format!("({a} + {call})")),
            _ if ty.scalar != Scalar::Float => integer_operation(dice, ty, &a, b),
            3..=7 => self.affine_operation(dice, ty, &a, b),
            _ => self.curved_operation(dice, ty, &a, b),
        }
    }

    /// An operation that may cross an interpolation.
    pub fn affine_operation(&self, mut dice: Dice, ty: Vector, a: &str, b: impl Fn() -> String) -> String {
        let coefficient = |variant: u64, len: usize| {
            let (mut dice, ty) = (dice.vary(variant), Scalar::Float.times(len));
            if dice.chance(40) { literal(dice, ty) } else { self.formula(dice, ty, 1, Some(Origin::Uniform)) }
        };
        let padded = || format!("vec4({a}{})", ", 1.0".repeat(4 - ty.len));
        match dice.vary(2).below(12) {
            0 | 1 => format!("({a} + {})", b()),
            2 => format!("({a} - {})", b()),
            3 => format!("(-{a})"),
            4 => format!("({} - {a})", coefficient(0, ty.len)),
            5 => format!("({a} * {})", coefficient(0, 1)),
            6 => format!("({a} * {} + {})", coefficient(0, ty.len), coefficient(1, ty.len)),
            7 => format!("mix({a}, {}, clamp({}, 0.0, 1.0))", b(), coefficient(0, 1)),
            8 => format!("{ty}(dot({a}, {}))", coefficient(0, ty.len)),
            9 => format!("({a} / (1.0 + abs({})))", coefficient(0, ty.len)),
            10 => format!("fma({a}, {}, {})", coefficient(0, ty.len), b()),
            _ if dice.chance(50) => format!("{ty}(common_data.basis * {})", padded()),
            _ => format!("{ty}({} * common_data.basis)", padded()),
        }
    }

    fn curved_operation(&self, mut dice: Dice, ty: Vector, a: &str, b: impl Fn() -> String) -> String {
        match dice.below(11) {
            0 | 1 => format!("({a} * clamp({}, -2.0, 2.0))", b()),
            2 => format!("({a} * {})", self.read_any(dice.fork(), ty, Some(Origin::Input))),
            3 => format!("{}({a})", dice.pick(&["sin", "cos", "atan"])),
            4 => format!("{}({a}, {})", dice.pick(&["min", "max"]), b()),
            5 => format!("({a} / (1.0 + abs({})))", b()),
            6 => format!("{}(1.0 + abs({a}))", dice.pick(&["sqrt", "inversesqrt", "log2"])),
            7 => format!("{ty}(length({a}))"),
            8 => format!("smoothstep(-2.0, 2.0, {a})"),
            // The odd offset keeps round coordinates off the edges of texels.
            9 if self.has_texture => format!("{ty}(textureLod(image, vec2({a}) * 0.1 + 0.0137, 0.0))"),
            _ => format!("abs({a})"),
        }
    }

    fn call(&self, mut dice: Dice, ty: Vector) -> Option<String> {
        let functions = self.functions.iter().filter(|it| !it.is_procedure && it.result.scalar == ty.scalar);
        let function = dice.pick_keyed(functions, |it| it.key)?;
        let call = format!("{}({})", function.name, self.expression(dice.fork(), function.parameter, 0));
        Some(swizzled(dice, &call, function.result.len, ty.len))
    }

    pub fn condition(&self, mut dice: Dice, origin: Option<Origin>) -> String {
        let origin = if dice.chance(30) { Some(Origin::Uniform) } else { origin };
        let operand = dice.fork();
        let integer = || self.formula(operand, Scalar::Uint.times(1), 1, origin);
        match dice.below(8) {
            // The odd threshold is not met by round values.
            0 | 1 => format!("({} > 0.3137)", self.formula(operand, Scalar::Float.times(1), 0, origin)),
            // Without the `max`, glslang writes an invalid module when both sides are specialization constants.
            2 => format!("((max({}, 0u) & 2u) == 0u || {})", integer(), self.condition(dice.fork(), origin)),
            3 => format!("({} % 3u == 1u)", integer()),
            _ => format!("(({} & 1u) == 0u)", integer()),
        }
    }

    /// Gives each open index of `path` a constant or a run-time value.
    pub fn indexed(&self, mut dice: Dice, path: &str, origin: Option<Origin>) -> String {
        close_indices(path, |bound| {
            let (constant, mut dice) = (dice.below(bound), dice.fork());
            let simple = self.values.iter().filter(|it| it.ty.scalar != Scalar::Float && !it.text.contains('#'));
            let allowed = simple.filter(|it| origin != Some(Origin::Uniform) || it.origin == Origin::Uniform);
            match dice.pick_keyed(allowed, |it| it.key) {
                Some(value) if self.parts.sometimes(&mut dice, 25) => {
                    let reach = if dice.chance(75) { bound } else { constant + 1 };
                    format!("uint({}) % {reach}u", value.text)
                }
                _ => constant.to_string(),
            }
        })
    }

    /// Reads some value in scope, of `origin` if there is such a one, and otherwise a literal.
    pub fn read_any(&self, mut dice: Dice, ty: Vector, origin: Option<Origin>) -> String {
        let liked = dice.pick(&[Origin::Input, Origin::Input, Origin::Local, Origin::Fixed, Origin::Output]);
        let wants_same_kind = dice.chance(80);
        let pick = |origin: Option<Origin>, same_kind: bool| {
            let fits = |value: &&Value| {
                let is_float = value.ty.scalar == Scalar::Float;
                let is_usable = if ty.scalar == Scalar::Float { is_float || !same_kind } else { !is_float };
                is_usable && origin.is_none_or(|origin| origin == value.origin)
            };
            dice.vary(0).pick_keyed(self.values.iter().filter(fits), |it| it.key)
        };
        let value = match origin {
            Some(_) => pick(origin, wants_same_kind),
            None => pick(Some(liked), wants_same_kind).or_else(|| pick(None, wants_same_kind)),
        };
        value.map_or_else(|| literal(dice, ty), |value| self.read(dice, value, ty))
    }

    /// Reads `value` as `ty`. A float cannot be read as an integer.
    pub fn read(&self, mut dice: Dice, value: &Value, ty: Vector) -> String {
        let place = self.indexed(dice.fork(), &value.text, Some(value.origin));
        let text = swizzled(dice, &place, value.ty.len, ty.len);
        match ty.scalar {
            scalar if scalar == value.ty.scalar => text,
            // A prime modulus lets every bit count.
            Scalar::Float => format!("({ty}({}({text}) % 251u) / 128.0)", Scalar::Uint.times(ty.len)),
            _ => format!("{ty}({text})"),
        }
    }
}

fn integer_operation(mut dice: Dice, ty: Vector, a: &str, b: impl Fn() -> String) -> String {
    match dice.below(8) {
        0 => format!("({a} {} {})", dice.pick(&["<<", ">>"]), dice.below(32)),
        1 => format!("({a} / {ty}({}))", dice.between(1, 9)),
        2 => format!("{}({a}, {})", dice.pick(&["min", "max"]), b()),
        3 => format!("(~{a})"),
        _ => format!("({a} {} {})", dice.pick(&["+", "+", "-", "*", "^", "^", "&", "|"]), b()),
    }
}

/// Makes `wanted` lanes out of the `len` lanes of `text`.
pub fn swizzled(mut dice: Dice, text: &str, len: usize, wanted: usize) -> String {
    let is_in_order = dice.chance(55);
    if len == wanted && (is_in_order || len == 1) {
        return text.to_owned();
    }
    let lanes: String = (0..wanted).map(|lane| LANES[if is_in_order { lane % len } else { dice.below(len) }]).collect();
    format!("{text}.{lanes}")
}
