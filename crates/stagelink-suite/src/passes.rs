//! Runs each named pass alone on every stage of a pipeline, and checks that the result is valid and draws the same.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard};

use stagelink::ErrorKind;
use stagelink::ir::Module;
use stagelink::passes::{Pass, PassManager};
use stagelink_testkit::{Case, validate_with};
use stagelink_verify::{Verdict, Verifier};

use crate::fault::{Check, Fault};
use crate::guard;

/// What is tried: each pass with all of its modes, and then the passes that undo a split.
pub const RECIPES: [&str; 14] = [
    "lower-io",
    "fold-io-offsets",
    "scalarize-io=inputs,outputs,ubo,ssbo,global,shared",
    "scalarize-io-variables=inputs,outputs,attributes",
    "vectorize-io",
    "combine-stores",
    "io-to-temporaries=inputs,outputs",
    "lower-indirect-io-loads=inputs",
    "lower-indirect-io-loads=outputs",
    "lower-indirect-indexing=inputs,outputs,locals,ubo,ssbo,global,shared",
    "optimize",
    "scalarize-io combine-stores",
    "scalarize-io vectorize-io io-to-temporaries",
    "scalarize-io io-to-temporaries optimize vectorize-io",
];

/// How many pipelines ended how under one recipe.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    /// The result has the bytes that an earlier recipe gave, and is not checked again.
    pub repeated: usize,
    /// It is valid and draws the same.
    pub same: usize,
    /// It is valid, but was not drawn or shows nothing.
    pub only_valid: usize,
}

/// The outcomes of a run. It displays as a table.
#[derive(Debug, Default)]
pub struct PassTally {
    /// For each of the [`RECIPES`].
    pub coverage: [Coverage; RECIPES.len()],
    /// By pipeline and recipe.
    pub faults: BTreeMap<String, Fault>,
    /// The hashes of the modules that spirv-val has accepted.
    valid: HashSet<u64>,
}

impl fmt::Display for PassTally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, fault) in &self.faults {
            writeln!(f, "FAIL {name}: {fault}")?;
        }
        writeln!(f, "repeated  drew the same  only valid")?;
        for (recipe, Coverage { repeated, same, only_valid }) in RECIPES.iter().zip(self.coverage) {
            writeln!(f, "{repeated:8}  {same:13}  {only_valid:10}  {recipe}")?;
        }
        write!(f, "{} failed", self.faults.len())
    }
}

/// The checks. Threads may share it.
pub struct PassJudge {
    options: stagelink_verify::Options,
    hasher: RandomState,
    tally: Mutex<PassTally>,
}

impl PassJudge {
    /// A judge that interprets each result as `verify --scenes` would. With no scenes it runs nothing.
    pub fn new(scenes: u32) -> PassJudge {
        let mut options = stagelink_verify::Options::default();
        (options.scenes, options.spirv_val) = (scenes, false);
        PassJudge { options, hasher: RandomState::new(), tally: Mutex::default() }
    }

    /// The outcomes so far.
    pub fn tally(&self) -> MutexGuard<'_, PassTally> {
        self.tally.lock().expect("counting does not panic")
    }

    /// Tries every recipe on `modules`, the compiled stages of `case`.
    pub fn judge_case(&self, case: &Case, modules: &[Vec<u32>]) {
        self.judge(&case.name, modules, &case.settings.build.target);
    }

    /// Tries every recipe on the stages of one pipeline. `environment` is that of spirv-val.
    pub fn judge(&self, name: &str, before: &[Vec<u32>], environment: &str) {
        let mut seen = Vec::new();
        for (index, recipe) in RECIPES.into_iter().enumerate() {
            let results = before.iter().map(|words| apply(name, recipe, words));
            let outcome = results.collect::<Result<_, _>>().and_then(|after: Vec<Vec<u32>>| {
                if seen.contains(&after) {
                    self.tally().coverage[index].repeated += 1;
                    return Ok(());
                }
                seen.push(after.clone());
                after.iter().try_for_each(|words| self.validate(words, environment))?;
                match self.draws_the_same(before, &after)? {
                    true => self.tally().coverage[index].same += 1,
                    false => self.tally().coverage[index].only_valid += 1,
                }
                Ok(())
            });
            if let Err(fault) = outcome {
                self.tally().faults.insert(format!("{name} [{recipe}]"), fault);
            }
        }
    }

    fn validate(&self, words: &[u32], environment: &str) -> Result<(), Fault> {
        let hash = self.hasher.hash_one((words, environment));
        if !self.tally().valid.contains(&hash) {
            validate_with(words, &["--target-env", environment, "--scalar-block-layout"])
                .map_err(|message| Fault::new(Check::Validity, message))?;
            self.tally().valid.insert(hash);
        }
        Ok(())
    }

    /// `false` if the pictures say nothing.
    fn draws_the_same(&self, before: &[Vec<u32>], after: &[Vec<u32>]) -> Result<bool, Fault> {
        if self.options.scenes == 0 {
            return Ok(false);
        }
        let outcome = Verifier::without_device().compare(before, after, &self.options);
        let outcome = outcome.map_err(|error| Fault::new(Check::Picture, error))?;
        match outcome.verdict {
            Verdict::Different => Err(Fault::new(Check::Picture, outcome.detail)),
            verdict => Ok(verdict == Verdict::Same),
        }
    }
}

/// The module after the passes of a recipe. A pass that does not apply to its stage is left out.
fn apply(name: &str, recipe: &'static str, words: &[u32]) -> Result<Vec<u32>, Fault> {
    let words = words.to_vec();
    let run = move || {
        let mut module = Module::read(&words)?;
        for text in recipe.split(' ') {
            let pass: Pass = text.parse()?;
            match PassManager::new(&mut module).validate_each(true).run(&pass) {
                Err(error) if error.kind() == ErrorKind::Options => return Module::write(&lowered(module)),
                Ok(progress) if progress.changed() => {
                    let again = PassManager::new(&mut module).validate_each(false).run(&pass)?.changed();
                    assert!(!again, "a second run of {text} changes the module");
                }
                other => drop(other?),
            }
        }
        assert!(recipe != "lower-indirect-io-loads=inputs" || !indexes_an_input(&module), "an input is still indexed");
        module.write()
    };
    guard::call(name, run)?.map_err(|error| Fault::new(Check::Refusal, error))
}

fn lowered(mut module: Module) -> Module {
    stagelink::io::lower_io(&mut module);
    module
}

fn indexes_an_input(module: &Module) -> bool {
    let mut insts = module.functions().into_iter().flat_map(|func| module.func_insts(func));
    insts.any(|inst| module.io(inst).is_some_and(|io| io.is_input() && io.offset.is_some()))
}
