//! Specialization constants from raw bytes, as `VkSpecializationInfo` gives them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::options::Specialization;
use crate::grammar::Set;
use crate::ir::{Decoration, Op, Scalar, ScalarKind};
use crate::{Error, ErrorKind, Stage, spirv};

/// A specialization constant as a module declares it.
#[derive(Clone, Copy, PartialEq)]
struct Declared {
    /// `None` for a float of another encoding than IEEE 754.
    scalar: Option<Scalar>,
    default: u64,
}

impl Specialization {
    /// The constants to fix for one stage of `module`, from each `constantID` and its bytes in this machine's order.
    ///
    /// As in Vulkan, an id that the module lacks is ignored, a `bool` takes four bytes, and any other wrong size is an
    /// error.
    ///
    /// ```no_run
    /// # use stagelink::{Options, Specialization, Stage};
    /// # let fragment: Vec<u32> = Vec::new();
    /// let mut options = Options::default();
    /// let lights = 4u32.to_ne_bytes();
    /// options.specializations = Specialization::from_bytes(&fragment, Stage::Fragment, [(0, &lights[..])])?;
    /// # Ok::<(), stagelink::Error>(())
    /// ```
    pub fn from_bytes<'a>(
        module: &[u32],
        stage: Stage,
        values: impl IntoIterator<Item = (u32, &'a [u8])>,
    ) -> Result<Vec<Specialization>, Error> {
        let given = spell_all(&declared(module), stage, values)?;
        Ok(given.into_iter().map(|(id, value)| Specialization { stage, id, value }).collect())
    }

    /// As [`from_bytes`](Self::from_bytes), and all other constants of the module at their defaults, as creating the
    /// pipeline would fix them.
    pub fn from_bytes_or_defaults<'a>(
        module: &[u32],
        stage: Stage,
        values: impl IntoIterator<Item = (u32, &'a [u8])>,
    ) -> Result<Vec<Specialization>, Error> {
        let declared = declared(module);
        let mut all = spell_all(&declared, stage, values)?;
        for (&id, constants) in &declared {
            // Constants of one id with different defaults have no one value.
            if let [first @ Declared { scalar: Some(scalar), default }, others @ ..] = &constants[..]
                && others.iter().all(|other| other == first)
            {
                all.entry(id).or_insert_with(|| spell(*scalar, *default));
            }
        }
        Ok(all.into_iter().map(|(id, value)| Specialization { stage, id, value }).collect())
    }
}

fn spell_all<'a>(
    declared: &BTreeMap<u32, Vec<Declared>>,
    stage: Stage,
    values: impl IntoIterator<Item = (u32, &'a [u8])>,
) -> Result<BTreeMap<u32, String>, Error> {
    let mut texts = BTreeMap::new();
    for (id, bytes) in values {
        let Some(constants) = declared.get(&id) else { continue };
        let fail =
            |problem: &str| Error::new(ErrorKind::Options, format!("constant {id} of the {stage} stage {problem}"));
        let bits = match *bytes {
            [a] => a.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            _ => bytes.try_into().map_or(0, u64::from_ne_bytes),
        };
        for constant in constants {
            let scalar = constant.scalar.ok_or_else(|| fail("is of a type that cannot be fixed"))?;
            let size = if scalar.kind == ScalarKind::Bool { 4 } else { usize::from(scalar.bits) / 8 };
            if bytes.len() != size {
                return Err(fail(&format!("takes {size} bytes, not {}", bytes.len())));
            }
            let is_one_type = constants.iter().all(|other| other.scalar == constant.scalar);
            texts.insert(id, if is_one_type { spell(scalar, bits) } else { format!("{bits:#x}") });
        }
    }
    Ok(texts)
}

/// Text that reads back as the same bits.
fn spell(scalar: Scalar, bits: u64) -> String {
    let bits = if scalar.kind == ScalarKind::Bool { bits } else { bits & u64::MAX >> (64 - scalar.bits) };
    match scalar.kind {
        ScalarKind::Bool => (bits != 0).to_string(),
        ScalarKind::Float if scalar.float_value(bits).is_nan() => format!("{bits:#x}"),
        ScalarKind::Float if scalar.bits == 32 => format!("{:?}", f32::from_bits(bits as u32)),
        ScalarKind::Float => format!("{:?}", scalar.float_value(bits)),
        ScalarKind::Int => scalar.sign_extend(bits).to_string(),
        ScalarKind::Uint => bits.to_string(),
    }
}

/// The constants by their `SpecId`. It looks only at declarations, and leaves faults for linking to find.
fn declared(module: &[u32]) -> BTreeMap<u32, Vec<Declared>> {
    let is_native = module.first() == Some(&spirv::MAGIC);
    let module = if is_native { Cow::Borrowed(module) } else { Cow::Owned(spirv::in_native_order(module)) };
    let (mut ids, mut scalars) = (FxHashMap::default(), FxHashMap::default());
    let mut constants: BTreeMap<u32, Vec<Declared>> = BTreeMap::new();
    let mut rest = module.get(5..).unwrap_or_default();
    while let Some(([head, operands @ ..], tail)) =
        rest.first().and_then(|head| rest.split_at_checked((head >> 16) as usize))
    {
        rest = tail;
        let mut declare = |ty: u32, result: u32, default: u64| {
            if let Some(&id) = ids.get(&result) {
                constants.entry(id).or_default().push(Declared { scalar: scalars.get(&ty).copied(), default });
            }
        };
        match (Op::from_opcode(Set::Core, head & 0xffff), operands) {
            (Some(Op::SpecConstantTrue), &[ty, result]) => declare(ty, result, 1),
            (Some(Op::SpecConstantFalse), &[ty, result]) => declare(ty, result, 0),
            (Some(Op::SpecConstant), &[ty, result, low]) => declare(ty, result, low.into()),
            (Some(Op::SpecConstant), &[ty, result, low, high]) => {
                declare(ty, result, u64::from(high) << 32 | u64::from(low))
            }
            (Some(Op::Decorate), &[target, kind, id]) if Decoration(kind) == Decoration::SpecId => {
                ids.insert(target, id);
            }
            (Some(Op::TypeBool), &[ty]) => {
                scalars.insert(ty, Scalar::BOOL);
            }
            (Some(Op::TypeFloat), &[ty, bits @ (16 | 32 | 64)]) => {
                scalars.insert(ty, Scalar { kind: ScalarKind::Float, bits: bits as u8 });
            }
            (Some(Op::TypeInt), &[ty, bits @ (8 | 16 | 32 | 64), signed]) => {
                let kind = if signed == 0 { ScalarKind::Uint } else { ScalarKind::Int };
                scalars.insert(ty, Scalar { kind, bits: bits as u8 });
            }
            (Some(Op::Function), _) => break,
            _ => {}
        }
    }
    constants
}

#[cfg(test)]
mod tests {
    use stagelink_testkit::{compile_with, disassemble};

    use super::*;
    use crate::Options;

    const SOURCE: &str = "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(constant_id = 0) const bool ON = false;
        layout(constant_id = 1) const int8_t SMALL = int8_t(-3);
        layout(constant_id = 2) const float16_t HALF = float16_t(1.5);
        layout(constant_id = 3) const float LEVEL = 0.1;
        layout(constant_id = 4) const double WIDE = 0.25;
        layout(constant_id = 5) const uint64_t MASK = 7;
        layout(binding = 0) buffer B { bool on; int8_t small; float16_t narrow; float level; double wide; uint64_t mask; };
        void main() { on = ON; small = SMALL; narrow = HALF; level = LEVEL; wide = WIDE; mask = MASK; }";

    fn texts(constants: &[Specialization]) -> Vec<String> {
        constants.iter().map(|constant| format!("{}={}", constant.id, constant.value)).collect()
    }

    #[test]
    fn bytes_and_defaults_become_the_same_bits_in_the_module() {
        let module = compile_with("comp", SOURCE, &["-V"]);
        let (on, nan, mask) = (2u32.to_ne_bytes(), 0x7fc0_0123u32.to_ne_bytes(), u64::MAX.to_ne_bytes());
        let values = [(0, &on[..]), (3, &nan), (5, &mask), (9, &[1, 2, 3])];
        let given = Specialization::from_bytes(&module, Stage::Compute, values).unwrap();
        assert_eq!(texts(&given), ["0=true", "3=0x7fc00123", "5=18446744073709551615"]);

        let swapped: Vec<_> = module.iter().map(|word| word.swap_bytes()).collect();
        let all = Specialization::from_bytes_or_defaults(&swapped, Stage::Compute, values).unwrap();
        assert_eq!(texts(&all), ["0=true", "1=-3", "2=1.5", "3=0x7fc00123", "4=0.25", "5=18446744073709551615"]);
        let linked = crate::link([&module], &Options { specializations: all, ..Options::default() }).unwrap();
        assert!(linked.modules[0].contains(&0x7fc0_0123) && !disassemble(&linked.modules[0]).contains("SpecConstant"));

        let error = Specialization::from_bytes(&module, Stage::Compute, [(4, &on[..])]).unwrap_err();
        assert_eq!(error.to_string(), "constant 4 of the compute stage takes 8 bytes, not 4");
    }
}
