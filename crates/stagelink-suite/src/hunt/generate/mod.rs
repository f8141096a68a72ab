//! Generates valid pipelines directly as SPIR-V, in the manner of several translators.
//!
//! They need not be well defined: the interpreter knows what a run leaves undefined.

mod expressions;
mod interface;
mod places;
mod stages;
mod statements;
mod types;

use stagelink_verify::Stage;
use stagelink_verify::spirv::{Capability, ExecutionMode};

use self::interface::Varying;
use self::places::Place;
use self::types::{Scalar, Vector};
use super::Specimen;
use super::editor::Editor;
use crate::dice::Dice;

/// The habits of the program that wrote a pipeline.
#[derive(Clone, Copy, Default)]
struct Dialect {
    /// The code works on private copies of the inputs and outputs, in a function of its own.
    shadows_interface: bool,
    initializes_outputs: bool,
    /// Uniform buffers are arrays of four words.
    untyped_buffers: bool,
    /// Values pass through private vectors of four floats, whatever their type.
    has_registers: bool,
    /// Values are held as unsigned words between operations.
    holds_words: bool,
    /// The shares of values that are `RelaxedPrecision` and `NoContraction`.
    relaxed: usize,
    precise: usize,
    float_mode: Option<(Capability, ExecutionMode)>,
}

impl Dialect {
    fn choose(dice: &mut Dice) -> Dialect {
        let plain = Dialect::default();
        let naga = Dialect { shadows_interface: true, initializes_outputs: true, ..plain };
        let tint = Dialect { shadows_interface: true, untyped_buffers: true, ..plain };
        let angle = Dialect { relaxed: 40, ..plain };
        let zink = Dialect { untyped_buffers: true, holds_words: true, precise: 10, ..plain };
        let float_mode = dice.pick(&[
            None,
            Some((Capability::DenormFlushToZero, ExecutionMode::DenormFlushToZero)),
            Some((Capability::DenormPreserve, ExecutionMode::DenormPreserve)),
            Some((Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve)),
            Some((Capability::RoundingModeRTZ, ExecutionMode::RoundingModeRTZ)),
        ]);
        let dxvk = Dialect { has_registers: true, precise: 20, float_mode, ..tint };
        dice.pick(&[plain, plain, plain, naga, tint, angle, angle, zink, dxvk, Dialect { float_mode, ..plain }])
    }
}

/// What the stages of a pipeline agree on.
struct Plan {
    version: u32,
    dialect: Dialect,
    scalars: Vec<Scalar>,
    /// Chooses the contents of the buffers.
    layouts: Dice,
    /// Whether `Position` is a member of a block.
    has_vertex_block: bool,
}

/// How often a value changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rate {
    Constant,
    Uniform,
    Varying,
}

#[derive(Clone, Copy)]
struct Value {
    id: u32,
    ty: Vector,
    rate: Rate,
}

/// What code can use where it stands in a function.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<Value>,
    variables: Vec<Place>,
    /// The blocks that a branch may leave for.
    exits: Vec<u32>,
    result: Option<Vector>,
    may_return: bool,
    calls: u32,
}

/// Writes one stage.
struct Writer<'a> {
    plan: &'a Plan,
    stage: Stage,
    editor: Editor,
    dice: Dice,
    scope: Scope,
    inputs: Vec<Place>,
    outputs: Vec<Place>,
    uniforms: Vec<Place>,
    privates: Vec<Place>,
    constants: Vec<Value>,
    /// Functions of one value, with the types of that and of the result.
    helpers: Vec<(u32, Vector, Vector)>,
    /// The variables of a storage buffer, of an array of two textures, and of the invocation's number.
    storage: Option<u32>,
    textures: Option<u32>,
    invocation: u32,
    glsl: u32,
    capabilities: Vec<Capability>,
    extensions: Vec<&'static str>,
    modes: Vec<(ExecutionMode, Option<u32>)>,
    listed: Vec<u32>,
    flags: Vec<String>,
}

pub fn pipeline(mut dice: Dice) -> Specimen {
    let mut scalars = vec![Scalar::Float, Scalar::Float, Scalar::Float, Scalar::Float, Scalar::Int, Scalar::Uint];
    scalars.extend([Scalar::Half, Scalar::Double].into_iter().filter(|_| dice.chance(6)));
    let plan = Plan {
        version: 0x0001_0000 | dice.pick(&[0, 3, 3, 4, 5, 6]) << 8,
        dialect: Dialect::choose(&mut dice),
        scalars,
        layouts: dice.fork(),
        has_vertex_block: dice.chance(50),
    };
    let mut stages = vec![Stage::Vertex];
    if plan.version >= 0x0001_0400 && dice.chance(12) {
        stages[0] = Stage::Mesh;
    } else {
        stages.extend(if dice.chance(10) { &[Stage::TessControl, Stage::TessEvaluation][..] } else { &[] });
        stages.extend(dice.chance(10).then_some(Stage::Geometry));
    }
    let mut specimen = Specimen { modules: Vec::new(), flags: Vec::new() };
    match dice.below(40) {
        0 => {}
        1 => specimen.flags.push("--no-fragment".to_owned()),
        _ => stages.push(Stage::Fragment),
    }
    let mut inputs = Varying::attributes(&mut dice);
    for stage in stages {
        let outputs = Varying::outputs(&mut dice, &plan, stage);
        let (words, flags) = Writer::new(&plan, stage, dice.fork()).write(&inputs, &outputs);
        specimen.modules.push(words);
        specimen.flags.extend(flags);
        inputs = outputs;
    }
    specimen
}
