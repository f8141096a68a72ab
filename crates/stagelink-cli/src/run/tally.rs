//! Sums up the layer's journal.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use stagelink::report::Size;
use stagelink_layer::RELEASE;
use stagelink_layer::journal::{self, Attempt, Event};
use stagelink_layer::request::{Amounts, Request, StageRequest, Summary};

use crate::failure::{At, Failure};
use crate::show::{Totals, table};
use crate::terminal;

/// The reasons that the summary lists. The report has them all.
const MOST_REASONS: usize = 10;

/// A pipeline that went to the linker, however often the program created it.
pub struct Pipeline {
    /// The same in every run that gives it the same stages and state.
    pub name: String,
    pub request: Request,
    pub result: Result<Summary, String>,
}

#[derive(Default)]
pub struct Tally {
    /// In the order of their first creation.
    pub pipelines: Vec<Pipeline>,
    /// How many pipelines never went to the linker, for each reason.
    pub passed_through: BTreeMap<String, u64>,
    instances: u64,
    attempts: u64,
    cache_hits: u64,
    microseconds: u64,
    lost: u64,
}

impl Tally {
    pub fn read(folder: &Path) -> Result<Tally, Failure> {
        let mut tally = Tally::default();
        let mut seen = HashSet::new();
        for event in journal::read(folder).at(folder)? {
            match event {
                Some(Event::Started { release }) if release != RELEASE => {
                    return Err(Failure::new(format_args!("the layer is of release {release}, and this is {RELEASE}")));
                }
                Some(Event::Started { .. }) => tally.instances += 1,
                Some(Event::PassedThrough(reason)) => *tally.passed_through.entry(reason).or_default() += 1,
                Some(Event::Tried(Attempt { request, result, is_cached, microseconds })) => {
                    tally.attempts += 1;
                    tally.cache_hits += u64::from(is_cached);
                    tally.microseconds += microseconds;
                    if seen.insert((request.digest(), result.is_ok())) {
                        let name = Request { flags: Vec::new(), ..request.clone() }.digest()[..12].to_owned();
                        tally.pipelines.push(Pipeline { name, request, result });
                    }
                }
                None => tally.lost += 1,
            }
        }
        Ok(tally)
    }

    pub fn totals(&self) -> Totals {
        let size = |amounts: &Amounts| {
            let mut size = Size::default();
            (size.slots, size.components, size.bytes) = (amounts.slots, amounts.components, amounts.bytes);
            size
        };
        let mut totals = Totals { left_alone: Some(self.reasons().values().sum()), ..Totals::default() };
        for Summary { before, after, .. } in self.pipelines.iter().filter_map(|pipeline| pipeline.result.as_ref().ok())
        {
            totals.linked += 1;
            totals.before.most_slots = totals.before.most_slots.max(Some(before.most_slots));
            totals.after.most_slots = totals.after.most_slots.max(Some(after.most_slots));
            totals.before.add(size(before), before.instructions);
            totals.after.add(size(after), after.instructions);
        }
        totals
    }

    /// How many pipelines kept their old stages, for each reason.
    fn reasons(&self) -> BTreeMap<&str, u64> {
        let mut reasons: BTreeMap<_, _> =
            self.passed_through.iter().map(|(reason, &count)| (&**reason, count)).collect();
        for reason in self.pipelines.iter().filter_map(|pipeline| pipeline.result.as_ref().err()) {
            *reasons.entry(reason).or_default() += 1;
        }
        reasons
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let mut warnings = Vec::new();
        if self.instances == 0 {
            let causes = "it may not use Vulkan, be built for another processor, or run in a sandbox or container";
            warnings.push(format!("the layer was never loaded into the program: {causes}"));
        }
        if self.lost > 0 {
            warnings.push(format!("{} could not be recorded", table::count(self.lost, "pipeline")));
        }
        let mut of_pipelines = BTreeMap::<&str, u64>::new();
        for summary in self.pipelines.iter().filter_map(|pipeline| pipeline.result.as_ref().ok()) {
            summary.warnings.iter().for_each(|warning| *of_pipelines.entry(warning).or_default() += 1);
        }
        let counted = |(warning, pipelines)| format!("{}: {warning}", table::count(pipelines, "pipeline"));
        warnings.into_iter().chain(of_pipelines.into_iter().map(counted))
    }

    pub fn summary(&self) -> String {
        let mut text = format!("stagelink {}", table::totals(&self.totals()));
        if self.attempts > 0 {
            let (asked, hits, milliseconds) = (self.attempts, self.cache_hits, self.microseconds as f64 / 1000.0);
            text += &format!(
                "  the cache served {hits} of {asked} creations, and the program waited {milliseconds:.1} ms\n"
            );
        }
        let mut reasons = Vec::from_iter(self.reasons());
        reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        for (reason, count) in reasons.iter().take(MOST_REASONS) {
            text += &format!("  {count} left alone: {}\n", terminal::printable(reason));
        }
        if reasons.len() > MOST_REASONS {
            text += "  and others, which --report lists\n";
        }
        text
    }
}

impl Pipeline {
    /// The old module of each stage, with no other entry point.
    pub fn modules(&self, journal: &Path) -> Result<Vec<Vec<u32>>, Failure> {
        let read = |stage: &StageRequest| journal::read_module(journal, &stage.module);
        let modules = self.request.stages.iter().map(read).collect::<Result<Vec<_>, _>>();
        let modules =
            modules.map_err(|error| Failure::new(error).within("the layer could not keep one of its modules"))?;
        let words: Vec<_> = modules.iter().map(|module| &module.words[..]).collect();
        Ok(self.request.isolate(&words).into_iter().map(Cow::into_owned).collect())
    }
}
