//! Each arithmetic lowering against Rust. Integers and soft doubles must match bit for bit, and floats Vulkan's bounds.

use std::f64::consts::{LN_2, PI};

use half::f16;
use stagelink::backend::Target;
use stagelink::ir::Op;

use super::harness::Expect::{self, Anything, Bits, Exactly, Near};
use super::harness::{Harness, Operands};

fn truth(holds: bool) -> Expect {
    Bits(holds.into())
}

fn signed(value: i128) -> Expect {
    Bits(value as u128)
}

fn provided(is_defined: bool, expected: impl FnOnce() -> Expect) -> Expect {
    if is_defined { expected() } else { Anything }
}

/// One unit in the last place of a 32-bit float.
fn ulp(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & 0x7ff << 52).max(f32::MIN_POSITIVE.into()) * f64::from(f32::EPSILON)
}

/// Whether a device may neither flush these 32-bit floats nor overflow on them.
fn are_tame(values: &[f64]) -> bool {
    values.iter().all(|value| *value == 0.0 || (1e-37..1e37).contains(&value.abs()))
}

/// A device may take a subnormal 32-bit float for zero.
fn are_not_subnormal(values: &[f64]) -> bool {
    values.iter().all(|&value| !(value as f32).is_subnormal())
}

/// Judges a function of tame operands by its value, and by how far from that it may lie.
fn bounded(function: impl Fn([f64; 4]) -> f64, most: impl Fn([f64; 4], f64) -> f64) -> impl Fn(Operands) -> Expect {
    move |operands| {
        let (x, value) = (operands.floats(), function(operands.floats()));
        provided(are_tame(&x) && are_tame(&[value]) && most(x, value).is_finite(), || {
            Near(value, most(x, value) + 2e-38)
        })
    }
}

fn exact(function: impl Fn([f64; 4]) -> f64) -> impl Fn(Operands) -> Expect {
    move |operands| provided(are_not_subnormal(&operands.floats()), || Exactly(function(operands.floats())))
}

fn log_error(x: f64, value: f64) -> f64 {
    if (0.5..=2.0).contains(&x) { 0.5_f64.powi(21) } else { 3.0 * ulp(value) }
}

fn try_division(harness: &mut Harness, width: u32) {
    let (u, i) = (format!("u{width} u{width} u{width}"), format!("i{width} i{width} i{width}"));
    let of_signed = |function: fn(i128, i128) -> i128| {
        move |operands: Operands| {
            let [x, y, ..] = operands.signed();
            provided(y != 0 && (x, y) != (-1 << (width - 1), -1), || signed(function(x, y)))
        }
    };
    harness.operation(&format!("UDiv {u}"), |it| it.bits[0].checked_div(it.bits[1]).map_or(Anything, Bits));
    harness.operation(&format!("UMod {u}"), |it| it.bits[0].checked_rem(it.bits[1]).map_or(Anything, Bits));
    harness.operation(&format!("SDiv {i}"), of_signed(|x, y| x / y));
    harness.operation(&format!("SRem {i}"), of_signed(|x, y| x % y));
    harness.operation(&format!("SMod {i}"), of_signed(|x, y| (x % y + y) % y));
}

fn try_wide_results(harness: &mut Harness, width: u32) {
    let (u, i) = (format!("u{width} u{width} u{width}"), format!("i{width} i{width} i{width}"));
    harness.member(&format!("IAddCarry {u}"), 1, |it| Bits((it.bits[0] + it.bits[1]) >> width));
    harness.member(&format!("ISubBorrow {u}"), 1, |it| truth(it.bits[0] < it.bits[1]));
    harness.member(&format!("UMulExtended {u}"), 1, |it| Bits((it.bits[0] * it.bits[1]) >> width));
    harness.member(&format!("SMulExtended {i}"), 1, |it| signed((it.signed()[0] * it.signed()[1]) >> width));
}

fn try_bit_fields(harness: &mut Harness, width: u32) {
    let field = move |offset: u128, count: u128, expected: &dyn Fn(u128) -> Expect| {
        provided(offset + count <= width.into(), || expected(((1 << count) - 1) << offset))
    };
    harness.operation(&format!("BitFieldUExtract u{width} u{width} count count"), |it| {
        let [x, offset, count, _] = it.unsigned();
        field(offset, count, &|mask| Bits((x & mask) >> offset))
    });
    harness.operation(&format!("BitFieldSExtract i{width} i{width} count count"), |it| {
        let [x, offset, count, _] = it.unsigned();
        field(offset, count, &|_| {
            signed(if count == 0 { 0 } else { (x << (128 - offset - count)) as i128 >> (128 - count) })
        })
    });
    harness.operation(&format!("BitFieldInsert u{width} u{width} u{width} count count"), |it| {
        let [base, insert, offset, count] = it.unsigned();
        field(offset, count, &|mask| Bits(base & !mask | insert << offset & mask))
    });
}

#[test]
fn integers_match_bit_for_bit() {
    let mut harness = Harness::new(Target::minimal());
    let highest = |value: u128| signed(value.checked_ilog2().map_or(-1, i128::from));
    try_division(&mut harness, 32);
    try_wide_results(&mut harness, 32);
    try_wide_results(&mut harness, 64);
    try_bit_fields(&mut harness, 32);
    harness.operation("SAbs i32 i32", |it| signed(it.signed()[0].abs()));
    harness.operation("SSign i32 i32", |it| signed(it.signed()[0].signum()));
    harness.operation("Not u32 u32", |it| Bits(!it.bits[0]));
    harness.operation("UClamp u32 u32 u32 u32", |it| {
        provided(it.bits[1] <= it.bits[2], || Bits(it.bits[0].clamp(it.bits[1], it.bits[2])))
    });
    harness.operation("SClamp i32 i32 i32 i32", |it| {
        let [x, low, high, _] = it.signed();
        provided(low <= high, || signed(x.clamp(low, high)))
    });
    harness.operation("UGreaterThan bool u32 u32", |it| truth(it.bits[0] > it.bits[1]));
    harness.operation("ULessThanEqual bool u32 u32", |it| truth(it.bits[0] <= it.bits[1]));
    harness.operation("SGreaterThan bool i32 i32", |it| truth(it.signed()[0] > it.signed()[1]));
    harness.operation("SLessThanEqual bool i32 i32", |it| truth(it.signed()[0] <= it.signed()[1]));
    harness.operation("FindILsb i32 u32", |it| highest(it.bits[0] & it.bits[0].wrapping_neg()));
    harness.operation("FindSMsb i32 i32", |it| highest(it.signed()[0].max(!it.signed()[0]) as u128));
    harness.operation("BitCount u32 u32", |it| Bits(it.bits[0].count_ones().into()));
    harness.operation("BitReverse u32 u32", |it| Bits(it.bits[0].reverse_bits() >> 96));
    harness.finish();
}

#[test]
fn narrow_numbers_match_bit_for_bit() {
    let mut harness = Harness::new(Target::minimal());
    try_division(&mut harness, 8);
    try_wide_results(&mut harness, 16);
    harness.operation("IMul u8 u8 u8", |it| Bits(it.bits[0] * it.bits[1]));
    harness.operation("SMax i16 i16 i16", |it| signed(it.signed()[0].max(it.signed()[1])));
    harness.operation("SLessThan bool i8 i8", |it| truth(it.signed()[0] < it.signed()[1]));
    harness.operation("ShiftRightArithmetic i16 i16 count", |it| {
        provided(it.bits[1] < 16, || signed(it.signed()[0] >> it.bits[1]))
    });
    harness
        .operation("ShiftRightLogical u8 u8 count", |it| provided(it.bits[1] < 8, || Bits(it.bits[0] >> it.bits[1])));
    harness.operation("SConvert i64 i8", |it| signed(it.signed()[0]));
    harness.operation("ConvertSToF f32 i16", |it| Exactly(it.signed()[0] as f64));
    let to_half = |value: f64| Exactly(f16::from_f32(value as f32).to_f64());
    harness.operation("FConvert f32 f16", |it| Exactly(it.floats()[0]));
    harness.operation("FConvert f16 f32", |it| to_half(it.floats()[0]));
    harness.operation("FAdd f16 f16 f16", |it| to_half(it.floats()[0] + it.floats()[1]));
    harness.operation("FMul f16 f16 f16", |it| to_half(it.floats()[0] * it.floats()[1]));
    harness.operation("FOrdLessThan bool f16 f16", |it| truth(it.floats()[0] < it.floats()[1]));
    harness.finish();
}

#[test]
fn packing_rounds_to_even_and_keeps_subnormal_halves() {
    let mut harness = Harness::new(Target::minimal());
    for (name, lanes, bits, lowest) in
        [("Unorm4x8", 4, 8, 0.0), ("Snorm4x8", 4, 7, -1.0), ("Unorm2x16", 2, 16, 0.0), ("Snorm2x16", 2, 15, -1.0)]
    {
        let (scale, width) = (((1 << bits) - 1) as f32, 32 / lanes);
        harness.operation(&format!("Pack{name} u32 f32x{lanes}"), |it| {
            let field = |lane: usize| {
                ((it.lanes()[lane].clamp(lowest, 1.0) * scale).round_ties_even() as i32 as u128) & ((1 << width) - 1)
            };
            provided(!it.lanes().iter().any(|lane| lane.is_nan()), || {
                Bits((0..lanes).map(|lane| field(lane) << (lane * width)).sum())
            })
        });
        // The last lane and the first have different shifts.
        let code = format!("%all = Unpack{name} f32x{lanes} %x\n%r = CompositeExtract f32 %all 1");
        harness.code(&code, "f32", &["u32"], |it| {
            let top = (it.bits[0] << (128 - 2 * width)) as i128;
            let number = if lowest < 0.0 { top >> (128 - width) } else { (top as u128 >> (128 - width)) as i128 };
            let value = (number as f64 / f64::from(scale)).max(-1.0);
            Near(value, if value.abs() == 1.0 { 0.0 } else { 2.5 * ulp(value) })
        });
    }
    harness.operation("PackHalf2x16 u32 f32x2", |it| {
        let [low, high, ..] = it.lanes();
        let bits = |lane: f32| u128::from(f16::from_f32(lane).to_bits());
        provided(!low.is_nan() && !high.is_nan(), || Bits(bits(low) | bits(high) << 16))
    });
    let code = "%all = UnpackHalf2x16 f32x2 %x\n%r = CompositeExtract f32 %all 0";
    harness.code(code, "f32", &["u32"], |it| Exactly(f16::from_bits(it.bits[0] as u16).to_f64()));
    harness.operation("QuantizeToF16 f32 f32", |it| {
        let half = f16::from_f32(it.floats()[0] as f32).to_f64();
        Exactly(if half.abs() < f16::MIN_POSITIVE.to_f64() { 0.0_f64.copysign(half) } else { half })
    });
    harness.operation("Ldexp f32 f32 i8", |it| {
        let (x, value) = (it.floats()[0], it.floats()[0] * 2.0_f64.powi(it.signed()[1] as i32));
        provided(are_tame(&[x, value]), || Exactly(value))
    });
    let exponent = |x: f64| if x == 0.0 { 0 } else { (x.to_bits() >> 52 & 0x7ff) as i32 - 1022 };
    let has_exponent = |x: f64| x.is_finite() && are_not_subnormal(&[x]);
    harness.member("FrexpStruct i32 f32", 1, |it| {
        provided(has_exponent(it.floats()[0]), || signed(exponent(it.floats()[0]).into()))
    });
    harness.member("FrexpStruct f32 f32", 0, |it| {
        provided(has_exponent(it.floats()[0]), || Exactly(it.floats()[0] * 0.5_f64.powi(exponent(it.floats()[0]))))
    });
    harness.member("ModfStruct f32 f32", 0, exact(|[x, ..]| if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x)));
    harness.finish();
}

#[test]
fn floats_follow_their_definitions() {
    let mut harness = Harness::new(Target::minimal());
    let h = &mut harness;
    h.operation("FDiv f32 f32 f32", bounded(|[x, y, ..]| x / y, |_, value| 2.5 * ulp(value)));
    h.code("%r = FDiv f32 %x 3.0", "f32", &["f32"], bounded(|[x, ..]| x / 3.0, |_, value| 2.5 * ulp(value)));
    for (name, whole) in [("FMod", f64::floor as fn(f64) -> f64), ("FRem", f64::trunc)] {
        // Near a whole quotient, the error of the division decides.
        let most = |[x, y, ..]: [f64; 4], value: f64| {
            let is_clear = (x / y - (x / y).round()).abs() > 4.0 * ulp(x / y) && are_tame(&[x / y]);
            if is_clear { 2.0 * ulp(x.abs().max(y.abs())) + ulp(value) } else { f64::INFINITY }
        };
        h.operation(&format!("{name} f32 f32 f32"), bounded(|[x, y, ..]| x - y * whole(x / y), most));
    }
    let multiples = "%a = ConvertUToF f32 %x\n%b = ConvertUToF f32 %y\n%c = FMul f32 %a %b\n%r = FMod f32 %c %b";
    h.code(multiples, "f32", &["u8", "u8"], |it| provided(it.bits[1] != 0, || Near(0.0, 0.0)));
    let of_terms = |terms: &[f64]| {
        if are_tame(terms) { 2.0 * terms.iter().map(|&term| ulp(term)).sum::<f64>() } else { f64::INFINITY }
    };
    h.operation(
        "FMix f32 f32 f32 f32",
        bounded(|[x, y, t, _]| x * (1.0 - t) + y * t, |[x, y, t, _], _| of_terms(&[x * (1.0 - t), y * t])),
    );
    h.operation("Fma f32 f32 f32 f32", bounded(|[x, y, z, _]| x * y + z, |[x, y, z, _], _| of_terms(&[x * y, z])));
    let smooth = |[from, to, x, _]: [f64; 4]| {
        let t = ((x - from) / (to - from)).clamp(0.0, 1.0);
        if from < to && are_tame(&[to - from, x - from]) { t * t * (3.0 - 2.0 * t) } else { f64::NAN }
    };
    h.operation("SmoothStep f32 f32 f32 f32", bounded(smooth, |_, value| 16.0 * ulp(value)));
    h.operation("Step f32 f32 f32", exact(|[edge, x, ..]| if x < edge { 0.0 } else { 1.0 }));
    h.operation("FSign f32 f32", bounded(|[x, ..]| if x == 0.0 { 0.0 } else { x.signum() }, |_, _| 0.0));
    h.operation(
        "FClamp f32 f32 f32 f32",
        bounded(|[x, low, high, _]| if low <= high { x.clamp(low, high) } else { f64::NAN }, |_, _| 0.0),
    );
    for (name, function) in [("NMin", f64::min as fn(f64, f64) -> f64), ("NMax", f64::max)] {
        let judge =
            |it: Operands| provided(it.floats()[0] != it.floats()[1], || exact(|[x, y, ..]| function(x, y))(it));
        h.operation(&format!("{name} f32 f32 f32"), judge);
    }
    h.operation("Round f32 f32", exact(|[x, ..]| x.round_ties_even()));
    h.operation("Ceil f32 f32", exact(|[x, ..]| x.ceil()));
    h.operation("Fract f32 f32", bounded(|[x, ..]| x - x.floor(), |_, value| ulp(value)));
    h.operation("Radians f32 f32", bounded(|[x, ..]| x.to_radians(), |_, value| 2.0 * ulp(value)));
    h.operation("Degrees f32 f32", bounded(|[x, ..]| x.to_degrees(), |_, value| 2.0 * ulp(value)));
    h.operation("IsNan bool f32", |it| truth(it.floats()[0].is_nan()));
    h.operation("IsInf bool f32", |it| truth(it.floats()[0].is_infinite()));
    let orders =
        [("Equal", [false, true, false]), ("NotEqual", [true, false, true]), ("LessThan", [true, false, false])];
    let more = [
        ("GreaterThan", [false, false, true]),
        ("LessThanEqual", [true, true, false]),
        ("GreaterThanEqual", [false, true, true]),
    ];
    for ((name, holds), kind) in orders.into_iter().chain(more).flat_map(|order| [(order, "Ord"), (order, "Unord")]) {
        h.operation(&format!("F{kind}{name} bool f32 f32"), |it| {
            let [x, y, ..] = it.floats();
            provided(are_not_subnormal(&[x, y]), || {
                truth(x.partial_cmp(&y).map_or(kind == "Unord", |order| holds[(order as i32 + 1) as usize]))
            })
        });
    }
    harness.finish();
}

#[test]
fn transcendental_functions_are_within_vulkans_bounds() {
    let mut harness = Harness::new(Target::minimal());
    let h = &mut harness;
    let exp_error = |x: f64, value: f64| (3.0 + 2.0 * x.abs()) * ulp(value);
    // It is as good as the device's `Exp2`, whose bound grows with its own, larger operand.
    h.operation("Exp f32 f32", bounded(|[x, ..]| x.exp(), |[x, ..], value| exp_error(x / LN_2, value)));
    h.operation("Log f32 f32", bounded(|[x, ..]| x.ln(), |[x, ..], value| log_error(x, value)));
    let inherited = |[x, y, ..]: [f64; 4], value: f64| {
        let exponent = y * x.log2();
        let error = y.abs() * log_error(x, x.log2()) + ulp(exponent);
        if x == 0.0 { 0.0 } else { exp_error(exponent, value) + value * ((LN_2 * error).exp() - 1.0) }
    };
    h.operation(
        "Pow f32 f32 f32",
        bounded(|[x, y, ..]| if x > 0.0 || x == 0.0 && y > 0.0 { x.powf(y) } else { f64::NAN }, inherited),
    );
    let tangent = |[x, ..]: [f64; 4]| if x.abs() <= PI && x.cos().abs() > 0.01 { x.tan() } else { f64::NAN };
    h.operation(
        "Tan f32 f32",
        bounded(tangent, |[x, ..], value| 0.5_f64.powi(11) * (1.0 + value.abs()) / x.cos().abs()),
    );
    h.operation("Sinh f32 f32", bounded(|[x, ..]| x.sinh(), |[x, ..], _| 2.0 * exp_error(x, x.cosh())));
    h.operation("Cosh f32 f32", bounded(|[x, ..]| x.cosh(), |[x, ..], value| 2.0 * exp_error(x, value)));
    h.operation("Tanh f32 f32", bounded(|[x, ..]| x.tanh(), |_, _| 8.0 * ulp(1.0)));
    let of_logarithm = |[x, ..]: [f64; 4], value: f64| {
        if are_tame(&[x * x]) { 0.5_f64.powi(20) + 4.0 * ulp(value) } else { f64::INFINITY }
    };
    h.operation("Asinh f32 f32", bounded(|[x, ..]| x.asinh(), of_logarithm));
    h.operation("Acosh f32 f32", bounded(|[x, ..]| x.acosh(), of_logarithm));
    h.operation("Atanh f32 f32", bounded(|[x, ..]| x.atanh(), of_logarithm));
    // Vulkan allows these 4,096 units. Zeros keep their signs.
    let angle = |function: fn(f64, f64) -> f64| {
        move |it: Operands| {
            let ([x, y, ..], value) = (it.floats(), function(it.floats()[0], it.floats()[1]));
            let is_tiny = |value: f64| value != 0.0 && value.abs() < 1e-36;
            let is_defined = !value.is_nan() && ![x, y, value].into_iter().any(is_tiny);
            provided(is_defined, || if value == 0.0 { Exactly(value) } else { Near(value, 8.0 * ulp(value)) })
        }
    };
    h.operation("Asin f32 f32", angle(|x, _| x.asin()));
    h.operation("Acos f32 f32", angle(|x, _| x.acos()));
    h.operation("Atan f32 f32", angle(|x, _| x.atan()));
    h.operation("Atan2 f32 f32 f32", angle(f64::atan2));
    harness.finish();
}

fn try_division_and_roots(harness: &mut Harness) {
    let within_two = |value: f64| {
        let unit = (value.abs().next_up() - value.abs()).min(f64::MAX);
        if value.is_finite() && value != 0.0 && value.abs() < f64::MAX {
            Near(value, 2.0 * unit)
        } else {
            Exactly(value)
        }
    };
    harness.operation("FDiv f64 f64 f64", |it| {
        let ([x, y, ..], quotient) = (it.floats(), it.floats()[0] / it.floats()[1]);
        // At the very ends of the range, two units reach infinity or leave zero.
        if quotient == 0.0 && x != 0.0 && y.is_finite() {
            Near(0.0, 1e-323)
        } else {
            provided(quotient.abs() < 1.79e308 || x.is_infinite() || y == 0.0 || quotient.is_nan(), || {
                within_two(quotient)
            })
        }
    });
    harness.operation("Sqrt f64 f64", |it| within_two(it.floats()[0].sqrt()));
    harness.operation("InverseSqrt f64 f64", |it| within_two(1.0 / it.floats()[0].sqrt()));
}

#[test]
fn doubles_divide_and_round_with_products_and_sums_alone() {
    let mut harness = Harness::new(Target::minimal());
    harness.target.operations.insert(&[Op::FAdd, Op::FSub, Op::FMul, Op::Fma, Op::FNegate, Op::FConvert], 64);
    harness.target.operations.insert(&[Op::FConvert], 32);
    try_division_and_roots(&mut harness);
    harness.operation("Floor f64 f64", |it| Exactly(it.floats()[0].floor()));
    harness.operation("Ceil f64 f64", |it| Exactly(it.floats()[0].ceil()));
    harness.operation("Trunc f64 f64", |it| Exactly(it.floats()[0].trunc()));
    harness.operation("RoundEven f64 f64", |it| Exactly(it.floats()[0].round_ties_even()));
    harness.finish();
}

#[test]
fn soft_doubles_match_bit_for_bit() {
    let mut harness = Harness::new(Target::minimal());
    let h = &mut harness;
    h.operation("FAdd f64 f64 f64", |it| Exactly(it.floats()[0] + it.floats()[1]));
    h.operation("FSub f64 f64 f64", |it| Exactly(it.floats()[0] - it.floats()[1]));
    h.operation("FMul f64 f64 f64", |it| Exactly(it.floats()[0] * it.floats()[1]));
    h.operation("Fma f64 f64 f64 f64", |it| Exactly(it.floats()[0].mul_add(it.floats()[1], it.floats()[2])));
    h.operation("Fract f64 f64", |it| Exactly(it.floats()[0] - it.floats()[0].floor()));
    h.operation("FOrdLessThan bool f64 f64", |it| truth(it.floats()[0] < it.floats()[1]));
    h.operation("FOrdGreaterThanEqual bool f64 f64", |it| truth(it.floats()[0] >= it.floats()[1]));
    h.operation("FUnordNotEqual bool f64 f64", |it| truth(it.floats()[0] != it.floats()[1]));
    h.operation("FConvert f32 f64", |it| Exactly((it.floats()[0] as f32).into()));
    h.operation("FConvert f64 f32", |it| Exactly(it.floats()[0]));
    h.operation("ConvertSToF f64 i64", |it| Exactly(it.signed()[0] as f64));
    h.operation("ConvertUToF f64 u64", |it| Exactly(it.bits[0] as f64));
    h.operation("ConvertFToS i32 f64", |it| {
        provided(it.floats()[0].abs() < 2.0_f64.powi(31), || signed(it.floats()[0] as i128))
    });
    h.operation("ConvertFToU u64 f64", |it| {
        provided((0.0..2.0_f64.powi(64)).contains(&it.floats()[0]), || Bits(it.floats()[0] as u128))
    });
    try_division_and_roots(h);
    harness.finish();
}
