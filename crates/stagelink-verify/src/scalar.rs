//! Numbers as they lie in buffers and images.

use half::f16;

/// How the bits of a number are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
    /// An integer that stands for 0 to 1.
    Unorm,
    /// An integer that stands for -1 to 1.
    Snorm,
}

/// The type of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub kind: Kind,
    pub bytes: usize,
}

impl Scalar {
    pub const F32: Scalar = Scalar::new(Kind::Float, 4);
    pub const U32: Scalar = Scalar::new(Kind::Unsigned, 4);
    pub const ADDRESS: Scalar = Scalar::new(Kind::Unsigned, 8);

    pub const fn new(kind: Kind, bytes: usize) -> Scalar {
        Scalar { kind, bytes }
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Unsigned | Kind::Signed)
    }

    /// The integer that stands for 1 in a normalized type.
    pub fn unit(self) -> f64 {
        (u64::MAX >> (64 - 8 * self.bytes + usize::from(self.kind == Kind::Snorm))) as f64
    }

    /// The bits of the number nearest to `value`.
    pub fn encode(self, value: f64) -> u64 {
        match (self.kind, self.bytes) {
            (Kind::Float, 4) => (value as f32).to_bits().into(),
            (Kind::Float, 2) => f16::from_f64(value).to_bits().into(),
            (Kind::Float, _) => value.to_bits(),
            (Kind::Unsigned | Kind::Signed, _) => value as i64 as u64,
            (Kind::Unorm, _) => (value.clamp(0.0, 1.0) * self.unit()) as u64,
            (Kind::Snorm, _) => (value.clamp(-1.0, 1.0) * self.unit()) as i64 as u64,
        }
    }

    /// The value of `bits`. Normalized types come back as their integers, so that one step is 1.
    pub fn decode(self, bits: u64) -> f64 {
        match (self.kind, self.bytes) {
            (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
            (Kind::Float, 2) => f16::from_bits(bits as u16).to_f64(),
            (Kind::Float, _) => f64::from_bits(bits),
            (Kind::Unsigned | Kind::Unorm, _) => bits as f64,
            (Kind::Signed | Kind::Snorm, _) => self.sign_extend(bits) as f64,
        }
    }

    pub fn sign_extend(self, bits: u64) -> i64 {
        let spare = 64 - 8 * self.bytes;
        (bits << spare) as i64 >> spare
    }

    pub fn write(self, bits: u64, memory: &mut [u8], offset: usize) {
        match &mut memory[offset..offset + self.bytes] {
            [a, b, c, d] => [*a, *b, *c, *d] = (bits as u32).to_le_bytes(),
            other => other.copy_from_slice(&bits.to_le_bytes()[..self.bytes]),
        }
    }

    pub fn read(self, memory: &[u8], offset: usize) -> u64 {
        if let Ok(word) = memory[offset..offset + self.bytes].try_into() {
            return u32::from_le_bytes(word).into();
        }
        let mut bytes: [u8; 8] = [0; 8];
        bytes[..self.bytes].copy_from_slice(&memory[offset..offset + self.bytes]);
        u64::from_le_bytes(bytes)
    }
}
