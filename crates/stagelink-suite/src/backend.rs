//! Takes pipelines through the back end, and judges the final form as SPIR-V.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Mutex;

use stagelink::backend::{self, Phase, Shader, Target};
use stagelink::ir::{Keeps, Module, Op, Progress, StorageClass};
use stagelink::{Error, Stage};
use stagelink_testkit::{instructions, validate};
use stagelink_verify::Options;

use crate::campaign::{Tally, in_parallel};
use crate::divergence::probe_uniform_values;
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
    /// Every operation that a final form holds.
    pub operations: BTreeSet<Op>,
    /// The comparisons of uniform values that were added.
    pub probes: usize,
}

impl fmt::Display for Lowered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Lowered { tally, accesses: [before, after], unlowered, operations, probes } = self;
        writeln!(
            f,
            "{tally}\n{before} memory accesses before the vectorizer, {after} after it, {unlowered} not lowered"
        )?;
        if *probes > 0 {
            write!(f, "{probes} uniform values compared")
        } else {
            write!(f, "operations: {operations:?}")
        }
    }
}

/// What is done to each stage in SSA form. It gives the number of probes that it added, or what is wrong.
type Inspection = fn(&mut Shader, &Target) -> Result<usize, String>;

/// Lowers each named pipeline with validation after every pass, and compares what it draws with the original.
pub fn try_backend(judge: &Judge, target: &Target, pipelines: &[(String, Vec<Vec<u32>>)]) -> Lowered {
    try_each(judge, target, pipelines, |shader, target| match unsettled_pass(shader, target) {
        Some(name) => Err(format!("a second run of {name} changes the {} stage", shader.stage())),
        None => Ok(0),
    })
}

/// Like [`try_backend`], with a check of each value that is called uniform, which spoils the result if it fails. With
/// `trusts_all`, every value is called so.
pub fn try_divergence(judge: &Judge, pipelines: &[(String, Vec<Vec<u32>>)], trusts_all: bool) -> Lowered {
    fn probe<const TRUSTS_ALL: bool>(shader: &mut Shader, target: &Target) -> Result<usize, String> {
        let (func, mut count) = (shader.function(), 0);
        let pass = |module: &mut Module| {
            count = probe_uniform_values(module, func, TRUSTS_ALL);
            Progress::new(true, Keeps::CONTROL_FLOW)
        };
        shader.run_pass(target, "probe", pass).map_err(|error| error.to_string())?;
        Ok(count)
    }
    let mut target = Target::vec4();
    (target.lower_system_values, target.fuse_multiply_add) = (true, false);
    try_each(judge, &target, pipelines, if trusts_all { probe::<true> } else { probe::<false> })
}

fn try_each(judge: &Judge, target: &Target, pipelines: &[(String, Vec<Vec<u32>>)], inspect: Inspection) -> Lowered {
    let total: Mutex<Lowered> = Mutex::default();
    let lock = || total.lock().expect("counting does not panic");
    in_parallel(pipelines.iter(), |(name, modules)| {
        let outcome = lower(name, modules, target, inspect).and_then(|(shaders, after, probes)| {
            lock().probes += probes;
            for shader in &shaders {
                let (statistics, module, mut total) = (shader.statistics(), shader.module(), lock());
                total.accesses[0] += statistics.accesses_before_merging;
                total.accesses[1] += statistics.accesses_after_merging;
                total.unlowered += count_unlowered(shader);
                total.operations.extend(module.func_insts(shader.function()).map(|inst| module.op(inst)));
            }
            for (shader, words) in shaders.iter().zip(&after) {
                // Applications hand drivers modules that are not quite valid, and the back end does not mend those.
                match validate(words) {
                    Err(why) if modules.iter().all(|module| validate(module).is_ok()) => {
                        return Err(Fault::new(Check::Validity, format!("{}: {why}", shader.stage())));
                    }
                    _ => {}
                }
            }
            let before: Vec<Vec<u32>> = modules.iter().map(|words| without_spec_ids(words)).collect();
            let mut options = Options::default();
            // A probe also reads values that the shader never uses, such as a NaN that it selects away.
            (options.lowered, options.skips_undefined) = (true, probes > 0);
            judge.compare(&before, &after, options)
        });
        lock().tally.add(name, outcome);
    });
    total.into_inner().expect("counting does not panic")
}

type Pass<'a> = &'a dyn Fn(&mut Module) -> Progress;

/// The final form of each stage, its SPIR-V, and the number of probes.
type Finished = (Vec<Shader>, Vec<Vec<u32>>, usize);

fn lower(name: &str, modules: &[Vec<u32>], target: &Target, inspect: Inspection) -> Result<Finished, Fault> {
    let (modules, mut target) = (modules.to_vec(), target.clone());
    target.validate = true;
    let run = move || -> Result<Result<Finished, String>, Error> {
        let (mut shaders, mut probes) = (Vec::new(), 0);
        for words in &modules {
            shaders.extend(Shader::read(words)?);
        }
        shaders.iter_mut().try_for_each(|shader| backend::preprocess(shader, &target))?;
        if shaders.iter().map(Shader::stage).all(Stage::is_graphics) {
            backend::link(&mut shaders, &target)?;
        }
        for shader in &mut shaders {
            backend::postprocess_until(shader, &target, Phase::Ssa)?;
            match inspect(shader, &target) {
                Ok(added) => probes += added,
                Err(why) => return Ok(Err(why)),
            }
            backend::postprocess(shader, &target)?;
        }
        let written: Vec<Vec<u32>> = shaders.iter().map(Shader::to_spirv).collect::<Result<_, Error>>()?;
        Ok(Ok((shaders, written, probes)))
    };
    let inspected = guard::call(name, run)?.map_err(|error| Fault::new(Check::Refusal, error))?;
    inspected.map_err(|why| Fault::new(Check::Refusal, why))
}

/// The first of the target's lowerings that still finds work in a finished stage.
fn unsettled_pass(shader: &Shader, target: &Target) -> Option<&'static str> {
    let (operations, size) = (&target.operations, target.subgroup_size);
    let passes: [(&str, bool, Pass<'_>); 12] = [
        ("lower-operations", true, &|m| backend::lower_operations(m, operations, false)),
        ("lower-subgroup-operations", true, &|m| backend::lower_subgroup_operations(m, operations, size)),
        ("lower-int64", target.lower_int64, &backend::lower_int64),
        ("lower-booleans", !operations.has(Op::LogicalAnd, 32), &backend::lower_booleans),
        ("lower-system-values", target.lower_system_values, &backend::lower_system_values),
        ("lower-compute-ids", target.lower_system_values, &|m| backend::lower_compute_ids(m, target.compute_ids, size)),
        ("lower-descriptors", target.lower_descriptors, &|m| backend::lower_descriptors(m, |_| None)),
        ("lower-constant-data", target.constant_data, &backend::lower_constant_data),
        ("lower-wide-io", target.lower_wide_io, &backend::lower_wide_io),
        ("count-vertices", target.count_vertices, &backend::count_vertices),
        ("lower-gradients", true, &|m| backend::lower_gradients(m, target.lower_gradients)),
        ("lower-size-levels", target.lower_size_levels, &backend::lower_size_levels),
    ];
    let mut module = shader.module().clone();
    passes.into_iter().find(|(_, is_wanted, pass)| *is_wanted && pass(&mut module).changed()).map(|pass| pass.0)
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
