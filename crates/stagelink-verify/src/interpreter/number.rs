//! The scalars that the interpreter computes with, and how floats are rounded.

use half::f16;

use super::novelty::Watch;
use crate::random::Random;

/// What a value was computed from, as far as one cause can say: steering changes it to reach other code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(u32);

impl Origin {
    pub const NONE: Origin = Origin(0);
    const COMPARISON: u32 = 1 << 31;

    pub fn of_input(index: usize) -> Origin {
        Origin(index as u32 + 1)
    }

    pub fn of_comparison(index: usize) -> Origin {
        Origin(index as u32 | Origin::COMPARISON)
    }

    pub fn input(self) -> Option<usize> {
        if self.0 & Origin::COMPARISON == 0 { (self.0 as usize).checked_sub(1) } else { None }
    }

    pub fn comparison(self) -> Option<usize> {
        self.0.checked_sub(Origin::COMPARISON).map(|index| index as usize)
    }

    /// One of the two that is not `NONE`. Where neither is, `coin` decides.
    #[inline]
    pub fn or(self, other: Origin, coin: bool) -> Origin {
        std::hint::select_unpredictable((self.0 == 0) | coin & (other.0 != 0), other, self)
    }
}

/// One scalar, pointer or handle. Its bits above the width of its type are zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cell {
    pub bits: u64,
    pub origin: Origin,
    /// SPIR-V allows any value here.
    pub undefined: bool,
    /// The same run of the old pipeline never computed this float, or made this comparison.
    pub is_novel: bool,
    /// It is novel, or was computed from something that is.
    pub is_tainted: bool,
    /// For a boolean: how many comparisons, beyond one, would have to change for it to change.
    pub firmness: u8,
}

impl Cell {
    pub const UNDEFINED: Cell = Cell { undefined: true, ..Cell::new(0) };

    pub const fn new(bits: u64) -> Cell {
        Cell { bits, origin: Origin::NONE, undefined: false, is_novel: false, is_tainted: false, firmness: 0 }
    }

    #[inline]
    pub fn with_novelty(self, is_novel: bool) -> Cell {
        Cell { is_novel, is_tainted: self.is_tainted | is_novel, ..self }
    }

    /// This cell, as also computed from `other`.
    #[inline]
    pub fn joined(self, other: Cell, coin: bool) -> Cell {
        Cell {
            bits: self.bits,
            origin: self.origin.or(other.origin, coin),
            undefined: self.undefined | other.undefined,
            is_novel: self.is_novel | other.is_novel,
            is_tainted: self.is_tainted | other.is_tainted,
            firmness: self.firmness | other.firmness,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// A pointer, a handle, or anything else that is no number.
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Nearest,
    Zero,
    Up,
    Down,
}

/// A scalar type, with the float modes that hold for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub class: Class,
    pub width: u8,
    pub flushes: bool,
    pub direction: Direction,
}

impl Format {
    pub const BOOL: Format = Format::new(Class::Bool, 32);
    pub const U32: Format = Format::new(Class::Unsigned, 32);
    pub const I32: Format = Format::new(Class::Signed, 32);
    pub const U64: Format = Format::new(Class::Unsigned, 64);
    pub const F16: Format = Format::new(Class::Float, 16);
    pub const F32: Format = Format::new(Class::Float, 32);
    pub const ADDRESS: Format = Format::new(Class::Address, 64);

    pub const fn new(class: Class, width: u8) -> Format {
        Format { class, width, flushes: false, direction: Direction::Nearest }
    }

    pub fn with_class(self, class: Class) -> Format {
        Format::new(class, self.width)
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub fn bytes(self) -> u32 {
        u32::from(self.width) / 8
    }

    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.width)) as i64 >> (64 - self.width)
    }

    /// The distance from 1 to the next float.
    pub fn epsilon(self) -> f64 {
        match self.width {
            16 => f16::EPSILON.to_f64(),
            32 => f32::EPSILON.into(),
            _ => f64::EPSILON,
        }
    }

    pub fn least_normal(self) -> f64 {
        match self.width {
            16 => f16::MIN_POSITIVE.to_f64(),
            32 => f32::MIN_POSITIVE.into(),
            _ => f64::MIN_POSITIVE,
        }
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        if self == Format::F32 { f32::from_bits(bits as u32).into() } else { self.decode_any(bits) }
    }

    fn decode_any(self, bits: u64) -> f64 {
        match (self.class, self.width) {
            (Class::Float, 16) => self.flushed(f16::from_bits(bits as u16).to_f64()),
            (Class::Float, 32) => self.flushed(f32::from_bits(bits as u32).into()),
            (Class::Float, _) => self.flushed(f64::from_bits(bits)),
            (Class::Signed, _) => self.signed(bits) as f64,
            _ => bits as f64,
        }
    }

    /// The bits of `value`, rounded. Every NaN gets the same bits.
    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        if self == Format::F32 && !value.is_nan() { (value as f32).to_bits().into() } else { self.encode_any(value) }
    }

    fn encode_any(self, value: f64) -> u64 {
        let value = if value.is_nan() { f64::NAN } else { self.flushed(value) };
        let nearest = match (self.class, self.width) {
            (Class::Float, 16) => f16::from_f64(value).to_bits().into(),
            (Class::Float, 32) => (value as f32).to_bits().into(),
            (Class::Float, _) => value.to_bits(),
            (Class::Bool, _) => return (value != 0.0).into(),
            _ => return value as i64 as u64 & self.mask(),
        };
        let shrinks = match self.direction {
            Direction::Nearest => return nearest,
            Direction::Zero => true,
            Direction::Up => value < 0.0,
            Direction::Down => value > 0.0,
        };
        let rounded = self.decode(nearest).abs();
        if shrinks { nearest - u64::from(rounded > value.abs()) } else { nearest + u64::from(rounded < value.abs()) }
    }

    /// The nearest value that the format holds.
    #[inline]
    pub fn round(self, value: f64) -> f64 {
        if self == Format::F32 { (value as f32).into() } else { self.decode_any(self.encode_any(value)) }
    }

    /// These bits, or if they are a NaN, those of a number. Nothing promises to keep the bits of a NaN.
    pub fn without_nan(self, bits: u64) -> u64 {
        let bits = bits & self.mask();
        if self.decode(bits).is_nan() { bits ^ 1 << (self.width - 3) } else { bits }
    }

    fn flushed(self, value: f64) -> f64 {
        if self.flushes && value.abs() < self.least_normal() { 0_f64.copysign(value) } else { value }
    }

    /// The value as a shader's source would have it.
    pub fn show(self, bits: u64) -> String {
        match self.class {
            Class::Bool => (bits != 0).to_string(),
            Class::Signed => self.signed(bits).to_string(),
            Class::Unsigned => bits.to_string(),
            Class::Address => format!("{bits:#x}"),
            Class::Float if self.width == 64 => format!("{:?}", f64::from_bits(bits)),
            Class::Float => format!("{:?}", self.with_class(Class::Float).decode(bits) as f32),
        }
    }
}

/// An operand of an integer operation or a conversion.
#[derive(Clone, Copy)]
pub struct Number {
    pub bits: u64,
    pub format: Format,
}

impl Number {
    pub fn signed(self) -> i64 {
        self.format.signed(self.bits)
    }

    pub fn float(self) -> f64 {
        self.format.decode(self.bits)
    }

    pub fn width(self) -> u64 {
        self.format.width.into()
    }
}

/// Random errors in place of a device's own, to see how far rounding can move a result.
#[derive(Clone)]
pub struct Noise {
    pub random: Random,
    /// The largest error, in units in the last place.
    pub ulps: f64,
    /// As bits, the inputs that arrive unrounded if they are equal on all vertices.
    pub exact_ports: u64,
    /// With this, the error follows from the value, so that equal values stay equal.
    pub salt: Option<u64>,
}

impl Noise {
    pub fn disturb(&mut self, value: f64, format: Format) -> f64 {
        if value == 0.0 || !value.is_finite() {
            return value;
        }
        if let Some(salt) = self.salt {
            self.random = Random::new(salt, value.abs().to_bits());
        }
        // A device may flush a subnormal.
        if value.abs() < format.least_normal() && self.random.chance(0.3) {
            return 0_f64.copysign(value);
        }
        let unit = value.abs().max(format.least_normal()) * format.epsilon();
        let disturbed = value.abs() + unit * self.random.within((-self.ulps, self.ulps));
        // No rounding changes a sign.
        disturbed.abs().copysign(value)
    }
}

/// Where a varying with an error bound is rounded to 16 bits.
#[derive(Clone, Copy)]
pub enum Halving {
    OnArrival,
    AtBothEnds,
}

/// How one run treats floats.
#[derive(Clone, Default)]
pub struct Rounding {
    /// A NaN counts as undefined, since what is only equal up to rounding may turn it into anything.
    pub nan_is_undefined: bool,
    /// Interpolation rounds even a value that is equal on all vertices, and turns infinities into NaN.
    pub is_rough: bool,
    /// `RelaxedPrecision` has 16 bits, so a varying with an error bound may be off.
    pub is_half: bool,
    /// A back end may have turned gradients into a level.
    pub is_lowered: bool,
    pub noise: Option<Noise>,
    /// A device need not round what is relaxed. With this seed, some such operations keep all their bits.
    pub sparing: Option<u64>,
    /// Noise may miss a threshold that the very rounding which a bound allows for tips, so some runs do that.
    pub halving: Option<Halving>,
    pub watch: Watch,
}

impl Rounding {
    /// The cell for a float that was computed from `operands`.
    #[inline(always)]
    pub fn result(&mut self, value: f64, format: Format, operands: Cell) -> Cell {
        let undefined = operands.undefined | (self.nan_is_undefined & value.is_nan());
        // A device need not keep the sign of a zero.
        let flips = self.noise.as_mut().is_some_and(|noise| value == 0.0 && noise.random.chance(0.3));
        let value = if flips { -value } else { value };
        let result = Cell { bits: format.encode(value), undefined, ..operands };
        result.with_novelty(self.watch.see(result, format))
    }

    /// Whether the relaxed operation whose result lies at cell `at` keeps all its bits in this run.
    pub fn spares(&self, at: u32) -> bool {
        self.sparing.is_some_and(|seed| Random::new(seed, at.into()).chance([0.15, 0.5, 0.85][(seed % 3) as usize]))
    }

    #[inline]
    pub fn disturb(&mut self, value: f64, format: Format) -> f64 {
        match &mut self.noise {
            Some(noise) => noise.disturb(value, format),
            None => value,
        }
    }
}
