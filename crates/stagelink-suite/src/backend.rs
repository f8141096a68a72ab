//! Takes pipelines through the back end, and judges the final form as SPIR-V.

use std::fmt;
use std::sync::Mutex;

use stagelink::backend::{self, Shader, Target};
use stagelink::ir::{Op, StorageClass};
use stagelink::{Error, Stage};
use stagelink_testkit::{instructions, validate};
use stagelink_verify::Options;

use crate::campaign::{Tally, in_parallel};
use crate::fault::{Check, Fault};
use crate::guard;
use crate::judge::Judge;

/// What became of some pipelines under one target.
#[derive(Default)]
pub struct Lowered {
    /// The verdicts.
    pub tally: Tally,
    /// The memory accesses before and after the vectorizer.
    pub accesses: [usize; 2],
    /// The loads and stores that still reach a buffer or shared memory through a pointer.
    pub unlowered: usize,
}

impl fmt::Display for Lowered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Lowered { tally, accesses: [before, after], unlowered } = self;
        write!(f, "{tally}\n{before} memory accesses before the vectorizer, {after} after it, {unlowered} not lowered")
    }
}

/// Lowers each named pipeline with validation after every pass, and compares what it draws with the original.
pub fn try_backend(judge: &Judge, target: &Target, pipelines: &[(String, Vec<Vec<u32>>)]) -> Lowered {
    let total: Mutex<Lowered> = Mutex::default();
    let lock = || total.lock().expect("counting does not panic");
    in_parallel(pipelines.iter(), |(name, modules)| {
        let outcome = lower(name, modules, target).and_then(|(shaders, after)| {
            for shader in &shaders {
                let (statistics, mut total) = (shader.statistics(), lock());
                total.accesses[0] += statistics.accesses_before_merging;
                total.accesses[1] += statistics.accesses_after_merging;
                total.unlowered += count_unlowered(shader);
            }
            for (shader, words) in shaders.iter().zip(&after) {
                validate(words).map_err(|why| Fault::new(Check::Validity, format!("{}: {why}", shader.stage())))?;
            }
            let before: Vec<Vec<u32>> = modules.iter().map(|words| without_spec_ids(words)).collect();
            let mut options = Options::default();
            options.lowered = true;
            judge.compare(&before, &after, options)
        });
        lock().tally.add(name, outcome);
    });
    total.into_inner().expect("counting does not panic")
}

/// The final form of each stage, and its SPIR-V.
fn lower(name: &str, modules: &[Vec<u32>], target: &Target) -> Result<(Vec<Shader>, Vec<Vec<u32>>), Fault> {
    let (modules, mut target) = (modules.to_vec(), target.clone());
    target.validate = true;
    let run = move || {
        let mut shaders = Vec::new();
        for words in &modules {
            shaders.extend(Shader::read(words)?);
        }
        shaders.iter_mut().try_for_each(|shader| backend::preprocess(shader, &target))?;
        if shaders.iter().map(Shader::stage).all(Stage::is_graphics) {
            backend::link(&mut shaders, &target)?;
        }
        shaders.iter_mut().try_for_each(|shader| backend::postprocess(shader, &target))?;
        let written: Vec<Vec<u32>> = shaders.iter().map(Shader::to_spirv).collect::<Result<_, Error>>()?;
        Ok((shaders, written))
    };
    guard::call(name, run)?.map_err(|error| Fault::new(Check::Refusal, error))
}

fn count_unlowered(shader: &Shader) -> usize {
    use StorageClass as S;
    let module = shader.module();
    let accesses = module.func_insts(shader.function()).filter(|&inst| matches!(module.op(inst), Op::Load | Op::Store));
    let classes = accesses.filter_map(|inst| module.storage_class(module.arg(inst, 0)));
    classes
        .filter(|&class| !matches!(class, S::Function | S::Private | S::Input | S::Output | S::UniformConstant))
        .count()
}

/// The back end fixes every specialization constant at its default, so the verifier must not vary the original's.
fn without_spec_ids(words: &[u32]) -> Vec<u32> {
    const DECORATE: u32 = 71;
    const SPEC_ID: u32 = 1;
    let mut kept = words[..5].to_vec();
    for (opcode, operands) in instructions(words).filter(|inst| !matches!(inst, (DECORATE, [_, SPEC_ID, ..]))) {
        kept.push((operands.len() as u32 + 1) << 16 | opcode);
        kept.extend(operands);
    }
    kept
}
