//! What each result of a frame is, and how its bytes are read as numbers.

use crate::Stage;
use crate::plan::{Binding, Plan};
use crate::scalar::{Kind, Scalar};
use crate::scene::Scene;
use crate::spirv::Field;

/// What a result holds.
#[derive(Clone, Debug)]
pub enum Role {
    /// A colour target, with the components that the shader writes.
    Colour(Scalar, u32),
    Depth,
    /// A storage image or buffer of texels, with its channels.
    Texels(Scalar, usize),
    /// A storage buffer: the offset and type of each number.
    Members(Vec<(usize, Scalar)>),
    /// Words of unknown type.
    Words,
}

/// One result of a frame.
#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub role: Role,
    start: Start,
}

/// What a result holds before a run.
#[derive(Clone, Copy, Debug)]
enum Start {
    Blank,
    /// The scene's resource of this number.
    Resource(usize),
    Heap,
}

impl Output {
    /// In the order of a [`Frame`](crate::gpu::Frame).
    pub fn all(plan: &Plan) -> Vec<Output> {
        let mut all = Vec::new();
        let mut add = |name: String, role: Role, start: Start| all.push(Output { name, role, start });
        for (location, target) in plan.targets.iter().enumerate() {
            add(format!("colour {location}"), Role::Colour(target.scalar, target.mask), Start::Blank);
        }
        if !plan.has(Stage::Compute) {
            add("depth".into(), Role::Depth, Start::Blank);
        }
        for (index, ((set, number), binding, _)) in plan.resources().enumerate() {
            if binding.is_writable() {
                add(format!("set {set} binding {number}"), memory_role(binding), Start::Resource(index));
            }
        }
        if plan.has_addresses() {
            add("addressed memory".into(), Role::Words, Start::Heap);
        }
        if plan.feedback {
            add("transform feedback".into(), Role::Words, Start::Blank);
        }
        all
    }

    pub fn is_picture(&self) -> bool {
        matches!(self.role, Role::Colour(..) | Role::Depth)
    }

    /// What the memory held before the run. Nothing stands for zeros.
    pub fn initial<'a>(&self, scene: &'a Scene) -> &'a [u8] {
        match self.start {
            Start::Blank => &[],
            Start::Resource(index) => &scene.resources[index],
            Start::Heap => &scene.heap,
        }
    }

    /// How many numbers make a pixel.
    pub fn channels(&self) -> usize {
        match self.role {
            Role::Colour(..) => 4,
            Role::Texels(_, channels) => channels,
            _ => 1,
        }
    }

    pub fn len(&self, bytes: &[u8]) -> usize {
        match &self.role {
            Role::Members(members) => members.len(),
            _ => bytes.len() / self.cell(0, bytes).1.bytes,
        }
    }

    /// The offset and type of number `index`. An unknown word is an integer if it would be a denormal or a NaN.
    pub fn cell(&self, index: usize, bytes: &[u8]) -> (usize, Scalar) {
        match self.role {
            Role::Colour(scalar, _) | Role::Texels(scalar, _) => (index * scalar.bytes, scalar),
            Role::Depth => (index * 4, Scalar::F32),
            Role::Members(ref members) => members[index],
            Role::Words => {
                let bits = Scalar::U32.read(bytes, index * 4) as u32;
                let computed_nan = bits << 1 == 0x7fc0_0000 << 1;
                let odd = f32::from_bits(bits).is_subnormal() || (f32::from_bits(bits).is_nan() && !computed_nan);
                (index * 4, if odd || bits == 0 { Scalar::U32 } else { Scalar::F32 })
            }
        }
    }

    /// Number `index` of `bytes`, read as the type that it has in `old`.
    pub fn value(&self, index: usize, old: &[u8], bytes: &[u8]) -> f64 {
        let (offset, scalar) = self.cell(index, old);
        scalar.decode(scalar.read(bytes, offset))
    }
}

fn memory_role(binding: &Binding) -> Role {
    // A double cannot hold every 64-bit integer, so those are compared in halves.
    let is_wide = |scalar: Scalar| scalar.is_integer() && scalar.bytes == 8;
    let half = Scalar::new(Kind::Unsigned, 4);
    if let Some(shape) = binding.shape {
        return Role::Texels(if is_wide(shape.texel.scalar) { half } else { shape.texel.scalar }, shape.texel.channels);
    }
    let mut members = Vec::new();
    for field @ &Field { scalar, .. } in &binding.layout.fields {
        for offset in field.offsets() {
            if is_wide(scalar) {
                members.extend([(offset, half), (offset + 4, half)])
            } else {
                members.push((offset, scalar))
            }
        }
    }
    members.sort_by_key(|&(offset, _)| offset);
    members.dedup();
    Role::Members(members)
}
