//! Passes that only one family of GPUs needs. Each runs after `link`.

use std::f64::consts::TAU;

use stagelink::ir::{BuiltIn, Dim, Id, Keeps, Module, Op, Progress, Scalar, TextureKind};

/// The hardware keeps a primitive's shading rate as its width and height in pixels, in two 16-bit floats.
/// Vulkan has their logarithms in two bits each.
pub fn shading_rate_as_halves(module: &mut Module) -> Progress {
    module.rewrite_io(Keeps::CONTROL_FLOW, |b, inst, mut io| {
        if io.built_in != Some(BuiltIn::PrimitiveShadingRateKHR) {
            return None;
        }
        if let Some(bits) = io.value {
            let m = b.math();
            let pixels = [m.shr(bits, 2), m.and(bits, 3)].map(|log| m.shl(m.like(bits, 1), log));
            let floats = m.convert(Op::ConvertUToF, Scalar::F32, m.vector(pixels));
            io.value = Some(m.emit(Op::PackHalf2x16, io.ty, &[floats]));
            b.set_io(inst, &io);
            return Some(inst);
        }
        b.step_over(inst);
        let pair = b.numeric_type(Scalar::F32, 2);
        let m = b.math();
        let pixels = m.convert(Op::ConvertFToU, Scalar::U32, m.emit(Op::UnpackHalf2x16, pair, &[inst]));
        // The logarithm of 1, 2 or 4 is its half.
        let bits = m.cast(io.ty, m.or(m.shl(m.shr(m.lane(pixels, 0), 1), 2), m.shr(m.lane(pixels, 1), 1)));
        b.replace_later_uses(inst, bits);
        Some(inst)
    })
}

/// The hardware's sine and cosine are accurate only within one turn.
pub fn reduce_angles(module: &mut Module) -> Progress {
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let [angle] = b.operands_if(inst, Op::Sin).or(b.operands_if(inst, Op::Cos))?;
        let m = b.math();
        let turns = m.call(Op::RoundEven, &[m.fmul(angle, 1.0 / TAU)]);
        let reduced = m.fsub(angle, m.fmul(turns, TAU));
        b.set_arg(inst, 0, reduced);
        Some(inst)
    })
}

/// The hardware says that a null 1D or 2D array has one layer, although its width is 0.
pub fn clamp_array_sizes(module: &mut Module) -> Progress {
    module.rewrite_textures(Keeps::CONTROL_FLOW, |b, inst, query| {
        if query.kind != TextureKind::QuerySize || !query.is_arrayed || !matches!(query.dim, Dim::D1 | Dim::D2) {
            return None;
        }
        b.step_over(inst);
        let (m, last) = (b.math(), query.dim.dimensions());
        let layers = m.select(m.differ(m.lane(inst, 0), 0), m.lane(inst, last), 0);
        let size = m.vector((0..last).map(|lane| m.lane(inst, lane)).chain([layers]));
        b.replace_later_uses(inst, size);
        Some(inst)
    })
}

/// An insert takes the hardware two instructions, and a mask one. Where a chain starts by inserting into zero and goes
/// on with a field at bit 0, that field can be masked first, and the insert into zero goes.
pub fn regroup_bit_fields(module: &mut Module) -> Progress {
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let [inner, low, low_offset, low_count] = b.operands_if(inst, Op::BitFieldInsert)?;
        let [start, high, offset, count] = b.operands_if(inner, Op::BitFieldInsert)?;
        let is_zero = |value: Id| b.constant_bits(value) == Some(0);
        let bits = b.constant_bits(low_count)?;
        if !is_zero(start) || !is_zero(low_offset) || bits > b.constant_bits(offset)? || bits >= 32 {
            return None;
        }
        let m = b.math();
        Some(m.call(Op::BitFieldInsert, &[m.and(low, (1 << bits) - 1), high, offset, count]))
    })
}
