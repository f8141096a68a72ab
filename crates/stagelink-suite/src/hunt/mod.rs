//! Looks for faults of the linker in many small pipelines that no GLSL compiler would write. Nothing but spirv-val
//! runs in another process, so a pipeline takes milliseconds.

mod editor;
mod generate;
mod rewrite;
mod shrink;

use std::ops::Range;
use std::sync::Mutex;

use stagelink::ErrorKind;
use stagelink_testkit::check::broken_promises;
use stagelink_testkit::{Build, Case, Settings, Source, disassemble_with, validate, validate_all};
use stagelink_verify::Shader;

use crate::campaign::{Tally, in_parallel};
use crate::dice::Dice;
use crate::fault::{Check, Evidence, Fault};
use crate::judge::{Judge, require_none};
use crate::{flags, guard, random};

/// So many seeds share one run of spirv-val.
const BATCH: u64 = 50;

/// A pipeline, and the options to link it under.
#[derive(Clone, PartialEq, Eq)]
pub struct Specimen {
    /// One for each stage.
    pub modules: Vec<Vec<u32>>,
    /// Options of `stagelink link`, each one word.
    pub flags: Vec<String>,
}

/// Where the pipelines come from, and how closely they are checked.
pub struct Hunt<'a> {
    /// Valid pipelines to rewrite. Without any, pipelines are generated.
    pub originals: &'a [Vec<Vec<u32>>],
    /// It compares the results.
    pub judge: Judge,
    /// spirv-val sees the results of one batch of seeds in this many.
    pub validate_every: u64,
}

impl Hunt<'_> {
    /// What the pipeline of `seed` is called in a [`Tally`].
    pub fn name(seed: u64) -> String {
        format!("hunt-{seed}")
    }

    /// The pipeline of `seed`.
    pub fn specimen(&self, seed: u64) -> Specimen {
        let mut dice = Dice::new(seed);
        let mut specimen = match self.originals {
            [] => generate::pipeline(dice.fork()),
            all => Specimen { modules: all[seed as usize % all.len()].clone(), flags: Vec::new() },
        };
        specimen.flags.extend(random::any_flags(dice.fork()));
        specimen.flags.extend(dice.chance(15).then(|| "--mediump=auto".to_owned()));
        if !self.originals.is_empty() || dice.chance(35) {
            specimen.modules.iter_mut().for_each(|words| *words = rewrite::rewrite(words, dice.fork()));
        }
        specimen
    }

    /// Judges the pipeline of each seed.
    pub fn run(&self, seeds: Range<u64>) -> Tally {
        let tally: Mutex<Tally> = Mutex::default();
        in_parallel(seeds.clone().step_by(BATCH as usize).zip(0_u64..), |(first, batch)| {
            let (seeds, mut modules) = (first..seeds.end.min(first + BATCH), Vec::new());
            let judge = |seed| self.check(&Hunt::name(seed), &self.specimen(seed), &mut modules);
            let outcomes: Vec<_> = seeds.clone().map(judge).collect();
            let is_suspect = batch.is_multiple_of(self.validate_every) && !validate_all(&modules);
            for (seed, outcome) in seeds.zip(outcomes) {
                let name = Hunt::name(seed);
                let outcome =
                    if is_suspect || outcome.is_err() { self.judge(&name, &self.specimen(seed)) } else { outcome };
                tally.lock().expect("counting does not panic").add(&name, outcome);
            }
        });
        tally.into_inner().expect("counting does not panic")
    }

    /// Every check, with spirv-val on each module.
    fn judge(&self, name: &str, specimen: &Specimen) -> Result<Evidence, Fault> {
        let require_valid = |modules: &[Vec<u32>], check| {
            modules.iter().try_for_each(|words| validate(words).map_err(|why| Fault::new(check, why)))
        };
        require_valid(&specimen.modules, Check::Input)?;
        let mut linked = Vec::new();
        let outcome = self.check(name, specimen, &mut linked);
        require_valid(&linked, Check::Validity).and(outcome)
    }

    /// The checks that need no other process. The linked modules are added to `all`.
    fn check(
        &self,
        name: &str,
        Specimen { modules, flags }: &Specimen,
        all: &mut Vec<Vec<u32>>,
    ) -> Result<Evidence, Fault> {
        let mut options = flags::link_options(flags);
        let mut answer = guard::link(name, modules, &options)?;
        if answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::TooManySlots) {
            options.max_slots = None;
            answer = guard::link(name, modules, &options)?;
        }
        let linked = answer.map_err(|error| Fault::new(Check::Refusal, error))?;
        all.extend_from_slice(&linked.modules);
        require_none(Check::Promises, broken_promises(modules, &linked.modules, flags::freedoms(&options)))?;
        self.judge.compare(modules, &linked.modules, flags::verify_options(&options, &linked.report))
    }

    /// The pipeline of `seed` as a case, made as small as it can be while it has a fault like this one, and its
    /// stages once linked.
    pub fn shrunk(&self, seed: u64, fault: &Fault) -> (Case, Vec<Vec<u32>>) {
        let name = Hunt::name(seed);
        let fails = |specimen: &Specimen| {
            let is_alike = |outcome: Result<Evidence, Fault>| outcome.is_err_and(|again| again.resembles(fault));
            let mut linked = Vec::new();
            let outcome = self.check(&name, specimen, &mut linked);
            if fault.check == Check::Validity {
                !validate_all(&linked) && validate_all(&specimen.modules)
            } else {
                is_alike(outcome)
            }
        };
        let whole = self.specimen(seed);
        let small = if fault.check == Check::Input { whole } else { whole.shrink(fails) };
        let source = |words: &Vec<u32>| Source {
            stage: Shader::new(words).first_stage().map_or("vert", |stage| stage.extension()),
            is_assembly: true,
            text: disassemble_with(words, &[]),
        };
        let minor = small.modules[0][1] >> 8 & 0xff;
        let target = ["1.0", "1.1", "1.1", "1.1", "1.1spv1.4", "1.2", "1.3"][minor as usize];
        let build = Build { target: format!("vulkan{target}"), ..Build::default() };
        let about = self.judge(&name, &small).err().unwrap_or(fault.clone()).to_string();
        let mut linked = Vec::new();
        self.check(&name, &small, &mut linked).ok();
        let sources = small.modules.iter().map(source).collect();
        (
            Case {
                name,
                settings: Settings { about, flags: small.flags, build, ..Settings::default() },
                sources,
                twin: None,
            },
            linked,
        )
    }
}
