//! Runs one lowered operation on edge values and 65,536 random ones, and judges each result.

use stagelink::backend::Target;
use stagelink::ir::Module;
use stagelink_testkit::{Dispatch, assert_valid};

use super::final_form;

const RANDOM: usize = 1 << 16;
/// An invocation has four operands and a result, of 16 bytes each.
const RECORD: usize = 80;

/// What a result may be.
#[derive(Clone, Copy, Debug)]
pub enum Expect {
    /// Vulkan leaves it undefined.
    Anything,
    Bits(u128),
    /// That very float of the result's type, or any NaN for a NaN.
    Exactly(f64),
    /// A float, and how far from it the result may lie.
    Near(f64, f64),
}

/// The bits of the operands.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    pub bits: [u128; 4],
    widths: [u32; 4],
}

impl Operands {
    pub fn unsigned(&self) -> [u128; 4] {
        self.bits
    }

    pub fn signed(&self) -> [i128; 4] {
        [0, 1, 2, 3].map(|at| (self.bits[at] << (128 - self.widths[at])) as i128 >> (128 - self.widths[at]))
    }

    pub fn floats(&self) -> [f64; 4] {
        [0, 1, 2, 3].map(|at| float_value(self.widths[at], self.bits[at]))
    }

    /// The lanes of the first operand, a vector of 32-bit floats.
    pub fn lanes(&self) -> [f32; 4] {
        [0, 1, 2, 3].map(|lane| f32::from_bits((self.bits[0] >> (32 * lane)) as u32))
    }
}

fn float_value(width: u32, bits: u128) -> f64 {
    match width {
        16 => half::f16::from_bits(bits as u16).to_f64(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

fn float_bits(width: u32, value: f64) -> u128 {
    match width {
        16 => half::f16::from_f32(value as f32).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits().into(),
    }
}

/// The width of a lane of a type such as `f32x4`, and its lanes. `count` is a `u32` from 0 to 64.
fn shape(ty: &str) -> (u32, u32) {
    let (lane, lanes) = ty.split_once('x').unwrap_or((ty, "1"));
    (lane[1..].parse().unwrap_or(32), lanes.parse().unwrap())
}

fn edges(ty: &str) -> Vec<u128> {
    let (width, lanes) = shape(ty);
    let (top, all) = (1_u128 << (width - 1), (1_u128 << width) - 1);
    let scalars: Vec<u128> = match &ty[..1] {
        "c" => vec![0, 1, 7, 8, 16, 31, 32, 64],
        "f" => {
            let (infinity, one) = (float_bits(width, f64::INFINITY), float_bits(width, 1.0));
            let smallest = infinity & infinity.wrapping_neg();
            let numbers =
                [0.5, 1.5, 2.0, 2.5, 65_520.0, 0.5_f64.powi(25), 2.0_f64.powi(52)].map(|it| float_bits(width, it));
            let positive =
                [0, 1, smallest - 1, smallest, one - 1, one, infinity - 1, infinity].into_iter().chain(numbers);
            positive.flat_map(|bits| [bits, bits | top]).chain([all]).collect()
        }
        _ => vec![0, 1, 2, 3, 7, 1 << (width / 2), top - 1, top, top + 1, all - 2, all - 1, all],
    };
    scalars.into_iter().map(|bits| (0..lanes).fold(0, |vector, lane| vector | bits << (lane * width))).collect()
}

pub struct Random(pub u64);

impl Random {
    /// SplitMix64.
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Plain random bits would seldom be small, or near each other.
    fn scalar(&mut self, kind: u8, width: u32, neighbour: u128) -> u128 {
        let (bits, choice) = (self.next(), self.next());
        let (unit, spread) = (bits as i64 as f64 / i64::MAX as f64, (choice >> 8) as u32);
        let value = match (kind, choice % 8) {
            (b'c', 0) => u128::from(bits % 65),
            (b'c', _) => u128::from(bits % 17),
            (_, 0 | 1) => bits.into(),
            (_, 2) => {
                neighbour
                    ^ u128::from(bits >> (spread % 8 + 56) >> (spread / 8 % 8))
                    ^ u128::from(bits & 1) << (width - 1)
            }
            (b'f', 3 | 4) => float_bits(width, unit),
            (b'f', 5) => float_bits(width, (unit * 400.0).round() / 4.0),
            (b'f', _) => float_bits(width, unit * 2.0_f64.powi((spread % 48) as i32 - 28)),
            _ => (bits as i64 >> (64 - width + spread % width)) as u128,
        };
        value & ((1 << width) - 1)
    }
}

fn inputs(types: &[&str]) -> Vec<[u128; 4]> {
    let mut inputs = vec![[0; 4]];
    for (at, ty) in types.iter().enumerate() {
        let with_edge = |(mut input, edge): ([u128; 4], u128)| {
            input[at] = edge;
            input
        };
        let edges = edges(ty);
        inputs = inputs.iter().flat_map(|&input| edges.iter().map(move |&edge| (input, edge))).map(with_edge).collect();
    }
    let shapes: Vec<(u8, (u32, u32))> = types.iter().map(|ty| (ty.as_bytes()[0], shape(ty))).collect();
    let mut random = Random(0);
    while inputs.len() % 64 != 0 {
        inputs.push([0; 4]);
    }
    for _ in 0..RANDOM {
        let mut input = [0; 4];
        for (at, &(kind, (width, lanes))) in shapes.iter().enumerate() {
            // The third operand of a multiply-add may cancel the product.
            let product = || float_bits(width, float_value(width, input[0]) * float_value(width, input[1]));
            let neighbour = if at == 2 && kind == b'f' { product() } else { input[0] };
            input[at] =
                (0..lanes).fold(0, |vector, lane| vector | random.scalar(kind, width, neighbour) << (lane * width));
        }
        inputs.push(input);
    }
    inputs
}

/// `code` computes `%r` from `%x`, `%y`, `%z` and `%w`. It may name `%Pair`, a struct of the first type and the result's.
fn shader(code: &str, result: &str, types: &[&str]) -> Vec<u32> {
    let load = |(at, ty): (usize, &&str)| {
        let (name, ty) = (["x", "y", "z", "w"][at], ty.replace("count", "u32"));
        format!("%{name} = load_memory {ty} storage %data offset=%at base={} align=16\n", 16 * at)
    };
    let loads: String = types.iter().enumerate().map(load).collect();
    let value = if result == "bool" {
        "%stored = Select u32 %r 1u 0u".into()
    } else {
        format!("%stored = CopyObject {result} %r")
    };
    let second = if code.contains("Frexp") { "i32" } else { types[0] };
    let capabilities =
        ["Shader", "Int8", "Int16", "Int64", "Float16", "Float64"].map(|name| format!("Capability {name}\n")).concat();
    let text = format!(
        "stagelink-ir 1\nspirv 1.5\n{capabilities}MemoryModel Logical GLSL450
        EntryPoint GLCompute %main \"main\" %id %data
        ExecutionMode %main LocalSize 64 1 1
        %Pair = TypeStruct {} {second}
        %Words = TypeRuntimeArray u32 [ArrayStride 4]
        %Data = TypeStruct %Words [Block] [0: Offset 0]
        %data = Variable ptr<StorageBuffer, %Data> [DescriptorSet 0, Binding 0]
        %id = Variable ptr<Input, u32x3> [BuiltIn GlobalInvocationId]
        %main = Function void {{
          %ids = Load u32x3 %id
          %index = CompositeExtract u32 %ids 0
          %at = IMul u32 %index {RECORD}u
          {loads}{code}
          {value}
          store_memory storage %data offset=%at base=64 align=16 value=%stored
          Return
        }}",
        types[0],
    );
    Module::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}")).write().unwrap()
}

/// Collects what goes wrong, so that one run shows every lowering that is.
pub struct Harness {
    pub target: Target,
    failures: Vec<String>,
}

impl Harness {
    pub fn new(target: Target) -> Harness {
        Harness { target, failures: Vec::new() }
    }

    /// Tries an operation, written as `FDiv f32 f32 f32`: its name, its result and its operands.
    pub fn operation(&mut self, signature: &str, expect: impl Fn(Operands) -> Expect) {
        let words: Vec<&str> = signature.split(' ').collect();
        let names = ["%x", "%y", "%z", "%w"][..words.len() - 2].join(" ");
        self.code(&format!("%r = {} {} {names}", words[0], words[1]), words[1], &words[2..], expect);
    }

    /// Tries one member of the result of an operation that gives a struct.
    pub fn member(&mut self, signature: &str, member: u32, expect: impl Fn(Operands) -> Expect) {
        let words: Vec<&str> = signature.split(' ').collect();
        let names = ["%x", "%y"][..words.len() - 2].join(" ");
        let code = format!("%both = {} %Pair {names}\n%r = CompositeExtract {} %both {member}", words[0], words[1]);
        self.code(&code, words[1], &words[2..], expect);
    }

    pub fn code(&mut self, code: &str, result: &str, types: &[&str], expect: impl Fn(Operands) -> Expect) {
        let words = final_form(&shader(code, result, types), &self.target).to_spirv().unwrap();
        assert_valid(&words);
        let inputs = inputs(types);
        let mut buffers = [vec![0; inputs.len() * RECORD]];
        for (record, input) in buffers[0].chunks_mut(RECORD).zip(&inputs) {
            (0..types.len()).for_each(|at| record[16 * at..][..16].copy_from_slice(&input[at].to_le_bytes()));
        }
        Dispatch { groups: [inputs.len() as u32 / 64, 1, 1], ..Dispatch::default() }.run(&words, &mut buffers);
        let widths = [0, 1, 2, 3].map(|at| types.get(at).map_or(32, |ty| shape(ty).0));
        let ((width, lanes), mut judged, mut wrong) = (shape(result), 0, Vec::new());
        for (record, &bits) in buffers[0].chunks(RECORD).zip(&inputs) {
            let found = u128::from_le_bytes(record[64..].try_into().unwrap());
            let (expected, float) = (expect(Operands { bits, widths }), || float_value(width, found));
            let is_right = match expected {
                Expect::Anything => continue,
                Expect::Bits(bits) => found == bits & u128::MAX >> (128 - width * lanes),
                Expect::Exactly(value) => float().to_bits() == value.to_bits() || float().is_nan() && value.is_nan(),
                Expect::Near(value, most) => (float() - value).abs() <= most,
            };
            judged += 1;
            if !is_right {
                wrong.push(format!("{:x?} gives {found:#x} ({:e}), not {expected:x?}", &bits[..types.len()], float()));
            }
        }
        if !wrong.is_empty() || judged < RANDOM / 16 {
            self.failures.push(format!(
                "{code} {types:?}: {} of {judged} wrong: {:#?}",
                wrong.len(),
                &wrong[..wrong.len().min(3)]
            ));
        }
    }

    #[track_caller]
    pub fn finish(self) {
        assert!(self.failures.is_empty(), "{}", self.failures.join("\n"));
    }
}
