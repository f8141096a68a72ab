//! Links one pipeline and puts the result through every check.

use stagelink::{ErrorKind, Linked, Options, StageRef};
use stagelink_testkit::check::{Freedoms, Size, boundary_sizes, broken_promises};
use stagelink_testkit::{Case, join, validate_with};
use stagelink_verify::{Verdict, Verifier};

use crate::fault::{Check, Evidence, Fault};
use crate::{expectations, flags, guard};

/// The checks, with the verifier that runs both pipelines.
pub struct Judge {
    verifier: Verifier,
    scenes: u32,
}

pub(crate) fn require_none(check: Check, faults: Vec<String>) -> Result<(), Fault> {
    if faults.is_empty() { Ok(()) } else { Err(Fault::new(check, faults.join("; "))) }
}

impl Judge {
    /// A judge that interprets each pipeline as `verify --scenes` would. With no scenes it runs nothing.
    pub fn new(scenes: u32) -> Judge {
        Judge { verifier: Verifier::without_device(), scenes }
    }

    /// One that also draws on a device, in this process.
    pub fn on_device(scenes: u32, device: &str) -> Result<Judge, stagelink_verify::Error> {
        Ok(Judge { verifier: Verifier::new(Some(device))?, scenes })
    }

    /// Links `modules`, the compiled stages of `case`, and checks the result.
    pub fn judge(&self, case: &Case, modules: &[Vec<u32>]) -> Result<Evidence, Fault> {
        let joined = case.settings.one_module.then(|| [join(modules)]);
        let modules = joined.as_ref().map_or(modules, |joined| joined);
        let mut options = flags::link_options(&case.settings.flags);
        let mut answer = guard::link(&case.name, modules, &options)?;
        // Outputs that no given stage reads count against the limit too, but are at no boundary here.
        let is_open = case.sources.last().is_some_and(|last| last.stage != "frag");
        if let (Err(error), Some(limit)) = (&answer, options.max_slots)
            && error.kind() == ErrorKind::TooManySlots
            && (is_open || boundary_sizes(modules).iter().any(|size| size.slots > limit as usize))
        {
            options.max_slots = None;
            answer = guard::link(&case.name, modules, &options)?;
        }
        let checked = answer
            .map_err(|error| Fault::new(Check::Refusal, error))
            .and_then(|linked| inspect(case, modules, &linked, &options).map(|()| linked));
        // Validating the input only after a fault saves a process for each stage.
        let linked = checked.or_else(|fault| validate(case, modules, Check::Input).and(Err(fault)))?;
        let evidence = self.draw(case, modules, &linked.modules, flags::verify_options(&options, &linked.report))?;
        if let Some(twin) = &case.twin {
            options.max_slots = None;
            let twin_modules = Case::compile_all(std::slice::from_ref(twin)).concat();
            self.judge_shared(case, [modules, &twin_modules], &options)
                .map_err(|fault| Fault::new(fault.check, format!("with its twin, {}", fault.detail)))?;
        }
        Ok(evidence)
    }

    /// Links two pipelines together, sharing the modules that are equal.
    fn judge_shared(&self, case: &Case, pipelines: [&[Vec<u32>]; 2], options: &Options) -> Result<(), Fault> {
        let mut distinct = pipelines.concat();
        distinct.sort();
        distinct.dedup();
        let position = |module: &Vec<u32>| distinct.partition_point(|other| other < module);
        let members = pipelines.map(|modules| modules.iter().map(position).collect());
        let stages = |members: &Vec<usize>| members.iter().map(|&index| StageRef::new(index, None)).collect();
        let (stages, own_options): (Vec<Vec<StageRef>>, Options) =
            (members.iter().map(stages).collect(), options.clone());
        let link = move || {
            let modules: Vec<&[u32]> = distinct.iter().map(Vec::as_slice).collect();
            stagelink::link_shared(&modules, &stages, &own_options)
        };
        let set = guard::call(&case.name, link)?.map_err(|error| Fault::new(Check::Refusal, error))?;
        for ((before, members), report) in pipelines.into_iter().zip(members).zip(&set.reports) {
            let after: Vec<Vec<u32>> = members.iter().map(|&index| set.modules[index].clone()).collect();
            validate(case, &after, Check::Validity)?;
            let freedoms = Freedoms { grow: true, ..flags::freedoms(options) };
            require_none(Check::Promises, broken_promises(before, &after, freedoms))?;
            self.draw(case, before, &after, flags::verify_options(options, report))?;
        }
        Ok(())
    }

    fn draw(
        &self,
        case: &Case,
        before: &[Vec<u32>],
        after: &[Vec<u32>],
        mut options: stagelink_verify::Options,
    ) -> Result<Evidence, Fault> {
        let interpreter = Verifier::without_device();
        let verifier = if case.settings.not_drawn.is_some() { &interpreter } else { &self.verifier };
        options.scenes = self.scenes;
        compare(verifier, before, after, options)
    }

    pub(crate) fn compare(
        &self,
        before: &[Vec<u32>],
        after: &[Vec<u32>],
        mut options: stagelink_verify::Options,
    ) -> Result<Evidence, Fault> {
        options.scenes = self.scenes;
        compare(&self.verifier, before, after, options)
    }
}

fn compare(
    verifier: &Verifier,
    before: &[Vec<u32>],
    after: &[Vec<u32>],
    mut options: stagelink_verify::Options,
) -> Result<Evidence, Fault> {
    if options.scenes == 0 {
        return Ok(Evidence::Inconclusive("no scenes".to_owned()));
    }
    // The suite asks it in each case's own environment.
    options.spirv_val = false;
    let outcome = verifier.compare(before, after, &options).map_err(|error| Fault::new(Check::Picture, error))?;
    match outcome.verdict {
        Verdict::Same => Ok(Evidence::Same),
        Verdict::Inconclusive => Ok(Evidence::Inconclusive(outcome.detail)),
        Verdict::Different if outcome.is_rounding => Ok(Evidence::Magnified(outcome.detail)),
        Verdict::Different => Err(Fault::new(Check::Picture, outcome.detail)),
    }
}

fn validate(case: &Case, modules: &[Vec<u32>], check: Check) -> Result<(), Fault> {
    modules.iter().zip(&case.sources).try_for_each(|(module, source)| {
        validate_with(module, &["--target-env", &case.settings.build.target])
            .map_err(|message| Fault::new(check, format!("{}: {message}", source.stage)))
    })
}

/// The checks that need no device.
fn inspect(case: &Case, before: &[Vec<u32>], linked: &Linked, options: &Options) -> Result<(), Fault> {
    let after = &linked.modules;
    validate(case, after, Check::Validity)?;
    let mut broken = broken_promises(before, after, flags::freedoms(options));
    let sizes = boundary_sizes(after);
    let is_too_large = |size: &&Size| options.max_slots.is_some_and(|limit| size.slots > limit as usize);
    broken.extend(sizes.iter().filter(is_too_large).map(|size| format!("{size:?} is past the limit")));
    require_none(Check::Promises, broken)?;
    require_none(Check::Report, misreported(linked, &boundary_sizes(before), &sizes))?;

    let reversed: Vec<Vec<u32>> = before.iter().rev().cloned().collect();
    if !guard::link(&case.name, &reversed, options)?.is_ok_and(|it| it.modules.iter().rev().eq(after)) {
        return Err(Fault::new(Check::Determinism, "the order of the inputs changes the result"));
    }

    // The constants that were fixed no longer exist.
    let mut again = options.clone();
    again.specializations.clear();
    let relinked = guard::link(&case.name, after, &again)?.map_err(|error| Fault::new(Check::Relink, error))?;
    require_none(Check::Relink, broken_promises(after, &relinked.modules, flags::freedoms(options)))?;
    require_none(Check::Expectations, expectations::unmet(case, before, after))
}

fn misreported(linked: &Linked, before: &[Size], after: &[Size]) -> Vec<String> {
    let convert =
        |size: stagelink::report::Size| Size { slots: size.slots as usize, components: size.components as usize };
    let joined = linked.report.boundaries.iter().filter(|boundary| boundary.consumer.is_some());
    let reported = joined.map(|boundary| (convert(boundary.before), convert(boundary.after)));
    // A task stage has no varyings, so its boundary may be left out.
    let has_varyings = |sizes: &(Size, Size)| sizes.0.slots > 0;
    let reported: Vec<(Size, Size)> = reported.filter(has_varyings).collect();
    let counted: Vec<(Size, Size)> = before.iter().copied().zip(after.iter().copied()).filter(has_varyings).collect();
    (reported != counted).then(|| format!("the report has {reported:?} for {counted:?}")).into_iter().collect()
}
