//! Linking to WGSL: sources go through the linker in the dialect, and what it leaves is written.

use std::borrow::Cow;
use std::iter::repeat;

use naga::{Binding, Interpolation, Sampling, ShaderStage, TypeInner};
use stagelink::ir::{Decoration, Module, Op, StorageClass};
use stagelink::report::Report;
use stagelink::{ErrorKind, Options, Pipeline, Stage, StageRef, Target};

use crate::bindings::Bindings;
use crate::error::{Error, Result};
use crate::lower::{lower, outline};
use crate::splice::splice;
use crate::write::{Request, Written, write};
use crate::{Source, stack, text};

/// One module of a link.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// SPIR-V in either byte order.
    Spirv(&'a [u32]),
    /// WGSL.
    Wgsl(&'a Source),
}

impl<'a> Input<'a> {
    fn source(self) -> Option<&'a Source> {
        if let Input::Wgsl(source) = self { Some(source) } else { None }
    }
}

/// Pipelines that were linked to WGSL.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LinkedSet {
    /// One module for each input, in the same order.
    pub modules: Vec<String>,
    /// One report for each pipeline, in the same order.
    pub reports: Vec<Report>,
}

/// As [`stagelink::link_shared`] under the target `WebGpu`, whichever target `options` has.
///
/// WGSL that uses something that cannot be linked comes back as it is, with a warning.
pub fn link(inputs: &[Input<'_>], pipelines: &[Vec<StageRef<'_>>], options: &Options) -> Result<LinkedSet> {
    let pipelines: Vec<_> = pipelines.iter().map(|stages| Pipeline::new(stages.iter().copied(), options)).collect();
    link_group(inputs, &pipelines)
}

/// As [`link`], with options for each pipeline as in [`stagelink::link_group`]. All must agree on `strip` and `drop_unused`.
pub fn link_group(inputs: &[Input<'_>], pipelines: &[Pipeline<'_>]) -> Result<LinkedSet> {
    let defaults = Options::default();
    let options = pipelines.first().map_or(&defaults, |first| first.options);
    for (index, pipeline) in pipelines.iter().enumerate() {
        if (pipeline.options.strip, pipeline.options.drop_unused) != (options.strip, options.drop_unused) {
            let name = if pipeline.options.strip != options.strip { "strip" } else { "drop-unused" };
            let message = format!("pipelines that are linked together must agree on the option `{name}`");
            let mut error = Error::new(ErrorKind::Options, message);
            error.pipeline = Some(index);
            return Err(error);
        }
    }
    let sources = inputs.iter().filter_map(|input| input.source());
    let stack = sources.map(|source| source.stack).max().unwrap_or(stack::size_for(0, 0));
    let error = match stack::run(stack, || Link::new(inputs, pipelines, options)?.run()) {
        Ok(linked) => return Ok(linked),
        Err(error) => error,
    };
    let is_callers = matches!(error.kind, ErrorKind::Mismatch | ErrorKind::Options | ErrorKind::TooManySlots);
    let asks_for_change = |it: &Options| {
        it.max_slots.is_some() || it.drop_unused || !it.specializations.is_empty() || !it.uniforms.is_empty()
    };
    let demands_change = pipelines.iter().any(|pipeline| asks_for_change(pipeline.options));
    let Some(sources) = inputs.iter().map(|input| input.source()).collect::<Option<Vec<_>>>() else {
        return Err(error);
    };
    if is_callers || demands_change {
        return Err(error);
    }
    let mut report = Report::default();
    report.warnings.push(format!("copied unchanged: {error}"));
    report.copied = Some(error.to_string());
    let copy = |source: &Source| if options.strip { text::without_comments(&source.text) } else { source.text.clone() };
    Ok(LinkedSet { modules: sources.into_iter().map(copy).collect(), reports: vec![report; pipelines.len()] })
}

struct Link<'a> {
    inputs: &'a [Input<'a>],
    pipelines: &'a [Pipeline<'a>],
    /// Only for what all pipelines agree on.
    options: &'a Options,
    words: Vec<Cow<'a, [u32]>>,
    /// The modules before linking. None are read if all are WGSL and no resource can move.
    unlinked: Vec<Module>,
}

impl<'a> Link<'a> {
    fn new(inputs: &'a [Input<'a>], pipelines: &'a [Pipeline<'a>], options: &'a Options) -> Result<Link<'a>> {
        if pipelines.iter().any(|pipeline| !pipeline.options.mediump.is_empty()) {
            return Err(Error::new(
                ErrorKind::Options,
                "the option `mediump` cannot be met: WGSL has no relaxed precision",
            ));
        }
        let mut link = Link { inputs, pipelines, options, words: Vec::new(), unlinked: Vec::new() };
        let mut failures = Vec::new();
        for (index, &input) in inputs.iter().enumerate() {
            link.words.push(match input {
                Input::Spirv(words) => Cow::Borrowed(words),
                Input::Wgsl(source) => {
                    let lowered = lower(source, index).map_err(|error| error.in_input(index))?;
                    failures.extend(lowered.failures.into_iter().map(|(entry, error)| (entry, error.in_input(index))));
                    Cow::Owned(lowered.words)
                }
            });
        }
        link.check_none_is_linked(failures)?;
        if pipelines.iter().any(|it| it.options.move_resources) || inputs.iter().any(|input| input.source().is_none()) {
            let read = |(index, words): (usize, &Cow<'_, [u32]>)| {
                Module::read(words).map_err(|it| Error::from(it).in_input(index))
            };
            link.unlinked = link.words.iter().enumerate().map(read).collect::<Result<_>>()?;
        }
        Ok(link)
    }

    /// Fails if a pipeline has one of the entry points that could not be lowered.
    fn check_none_is_linked(&self, failures: Vec<(String, Error)>) -> Result<()> {
        if failures.is_empty() {
            return Ok(());
        }
        let outline =
            |(input, words): (&Input<'_>, &Cow<'_, [u32]>)| input.source().map_or_else(|| Ok(words.to_vec()), outline);
        let outlines = self.inputs.iter().zip(&self.words).map(outline).collect::<Result<Vec<_>>>()?;
        let outlines: Vec<_> = outlines.iter().map(Vec::as_slice).collect();
        let members: Vec<_> = self.pipelines.iter().map(|pipeline| pipeline.stages.clone()).collect();
        let reports = stagelink::link_shared(&outlines, &members, &Options::default())?.reports;
        let stages = || reports.iter().flat_map(|report| &report.stages);
        let is_linked =
            |(entry, error): &(String, Error)| stages().any(|it| Some(it.input) == error.input && it.entry == *entry);
        failures.into_iter().find(is_linked).map_or(Ok(()), |(_, error)| Err(error))
    }

    fn run(&self) -> Result<LinkedSet> {
        let (linked, built_ins) = self.attempt(0)?;
        let exceeded_limit = |(pipeline, report): (&Pipeline<'_>, &Report)| {
            pipeline
                .options
                .max_slots
                .filter(|&most| report.boundaries.iter().any(|it| it.after.slots + built_ins > most))
        };
        let Some(limit) = self.pipelines.iter().zip(&linked.reports).filter_map(exceeded_limit).min() else {
            return Ok(linked);
        };
        let explained = |error: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::TooManySlots,
                format!("{error}; WebGPU counts {built_ins} of the {limit} slots for built-ins"),
            )
        };
        if limit < built_ins {
            return Err(explained(&"no slot is left"));
        }
        match self.attempt(built_ins) {
            Err(error) if error.kind == ErrorKind::TooManySlots => Err(explained(&error)),
            result => Ok(result?.0),
        }
    }

    /// Keeps `reserved` slots of each limit free. Also returns the most slots that the built-ins of any stage take.
    fn attempt(&self, reserved: u32) -> Result<(LinkedSet, u32)> {
        let adapt = |pipeline: &Pipeline<'_>| {
            let mut options = pipeline.options.clone();
            // The dialect needs its names.
            (options.target, options.strip) = (Target::WebGpu, false);
            options.max_slots = options.max_slots.map(|most| most.saturating_sub(reserved));
            options
        };
        let options: Vec<_> = self.pipelines.iter().map(adapt).collect();
        let pipelines: Vec<_> = self
            .pipelines
            .iter()
            .zip(&options)
            .map(|(it, options)| Pipeline::new(it.stages.clone(), options))
            .collect();
        let words: Vec<&[u32]> = self.words.iter().map(AsRef::as_ref).collect();
        let stagelink::LinkedSet { modules, mut reports, .. } = stagelink::link_group_to_spirv(&words, &pipelines)?;
        let (bindings, needs_first_vertex) = (Bindings::new(&self.unlinked), self.needs_first_vertex(&reports)?);
        self.check_specializations(&reports)?;
        let (mut texts, mut built_ins) = (Vec::new(), 0);
        for (input, words) in modules.iter().enumerate() {
            let source = self.inputs[input].source();
            let request =
                Request { source, input, bindings: &bindings, needs_first_vertex, strips: self.options.strip };
            let (text, written) =
                self.write_module(words, request, &mut reports).map_err(|error| error.in_input(input))?;
            built_ins = written.entries.iter().map(|entry| entry.built_in_slots).fold(built_ins, u32::max);
            texts.push(text);
        }
        for report in &mut reports {
            report.new_bindings.sort();
            report.new_bindings.dedup_by_key(|new| (new.group, new.binding));
        }
        Ok((LinkedSet { modules: texts, reports }, built_ins))
    }

    fn write_module(&self, words: &[u32], request: Request<'_>, reports: &mut [Report]) -> Result<(String, Written)> {
        let module = Module::read(words)?;
        let (mut linked, mut others) = (Vec::new(), Vec::new());
        for (name, stage, func) in module.entry_points() {
            let mut stages = reports.iter().flat_map(|report| &report.stages);
            let is_linked = stages.any(|it| it.input == request.input && it.stage == stage && it.entry == name);
            if is_linked && (stage != Stage::Compute || request.source.is_none()) {
                linked.push((name, stage, func));
            } else {
                others.push(name);
            }
        }
        let mut written = write(&module, &linked, request)?;
        let text = match request.source {
            Some(source) => {
                let text = splice(source, &written, &others, self.options)?;
                Source::parse(&text).map_err(|cause| {
                    Error::new(ErrorKind::Internal, format!("internal error: naga refuses the result: {cause}"))
                })?;
                text
            }
            None => {
                written.warnings.extend(
                    others.iter().map(|name| format!("the entry point {name:?} was not linked, so it is not written")),
                );
                whole_module(&written, self.options.strip)
            }
        };
        for report in reports.iter_mut().filter(|report| report.stages.iter().any(|it| it.input == request.input)) {
            for (&(old, stage, _), new) in linked.iter().zip(&written.entries).filter(|(old, new)| old.0 != new.name) {
                report.warnings.push(format!("the {stage} entry point {old:?} is called {} in WGSL", new.name));
                let renamed = report
                    .stages
                    .iter_mut()
                    .filter(|it| it.input == request.input && it.stage == stage && it.entry == old);
                renamed.for_each(|it| it.entry.clone_from(&new.name));
            }
            report.new_bindings.extend_from_slice(&written.new_bindings);
            report.split_attributes.extend_from_slice(&written.split_attributes);
            report.warnings.extend(written.warnings.iter().cloned());
        }
        Ok((text, written))
    }

    /// Whether a flat varying had to come from the first vertex. Those that linking makes are equal on all vertices.
    fn needs_first_vertex(&self, reports: &[Report]) -> Result<bool> {
        let (mut first, mut either) = (false, false);
        for stage in reports.iter().flat_map(|report| &report.stages) {
            match self.inputs[stage.input] {
                Input::Spirv(_) => first |= has_flat_varying(&self.unlinked[stage.input]),
                Input::Wgsl(source) => {
                    for sampling in flat_samplings(source, &stage.entry) {
                        *if sampling == Some(Sampling::Either) { &mut either } else { &mut first } = true;
                    }
                }
            }
        }
        // `first` is one way to be `either`, but both ends of a varying must say the same.
        let graphics =
            |source: &Source| source.module.entry_points.iter().filter(|it| it.stage != ShaderStage::Compute).count();
        let declared: usize = self.inputs.iter().map(|input| input.source().map_or(1, graphics)).sum();
        if first && either && reports.iter().any(|report| report.stages.len() != 2 || declared != 2) {
            return Err(Error::unlinkable("both `first` and `either` for flat varyings that other stages may share"));
        }
        Ok(first)
    }

    /// The default of another override stays in the source, where it would not see the value.
    fn check_specializations(&self, reports: &[Report]) -> Result<()> {
        let pipelines = self.pipelines.iter().zip(reports);
        for (given, report) in pipelines.flat_map(|(it, report)| it.options.specializations.iter().zip(repeat(report)))
        {
            for stage in report.stages.iter().filter(|it| it.stage == given.stage) {
                let Some(source) = self.inputs[stage.input].source() else { continue };
                let Some((handle, _)) = source.find_override(&given.id.to_string()) else { continue };
                if source.module.global_expressions.iter().any(|(_, it)| *it == naga::Expression::Override(handle)) {
                    let message =
                        format!("other declarations depend on the override {}; fix it with -D, not --spec", given.id);
                    return Err(Error::new(ErrorKind::Options, message).in_input(stage.input));
                }
            }
        }
        Ok(())
    }
}

fn whole_module(written: &Written, strips: bool) -> String {
    let mut text: String = written.enables.iter().map(|name| format!("enable {name};\n")).collect();
    text += &written.declarations;
    let entries: Vec<_> = written.entries.iter().map(|entry| [&*entry.head, &entry.body].concat()).collect();
    text += &entries.join("\n");
    if strips { text::without_comments(&text) } else { text }
}

fn has_flat_varying(module: &Module) -> bool {
    let is_varying = |&variable: &_| {
        matches!(module.storage_class(variable), Some(StorageClass::Input | StorageClass::Output))
            && module.decoration(variable, Decoration::BuiltIn).is_none()
    };
    let has_flat_member = |ty| {
        module.op(ty) == Op::TypeStruct
            && (0..module.part_count(ty).unwrap_or(0))
                .any(|index| module.member_decoration(ty, index, Decoration::Flat).is_some())
    };
    module.global_variables().filter(is_varying).any(|variable| {
        module.decoration(variable, Decoration::Flat).is_some() || module.pointee(variable).is_some_and(has_flat_member)
    })
}

/// The sampling of each flat varying of an entry point.
fn flat_samplings(source: &Source, name: &str) -> Vec<Option<Sampling>> {
    let Some(entry) = source.module.entry_points.iter().find(|entry| entry.name == name) else { return Vec::new() };
    let sides: Vec<_> = match entry.stage {
        ShaderStage::Vertex => entry.function.result.iter().map(|it| (it.ty, &it.binding)).collect(),
        _ => entry.function.arguments.iter().map(|it| (it.ty, &it.binding)).collect(),
    };
    let bindings = sides.into_iter().flat_map(|(ty, binding)| match &source.module.types[ty].inner {
        TypeInner::Struct { members, .. } => members.iter().map(|member| &member.binding).collect(),
        _ => vec![binding],
    });
    let sampling = |binding: &Option<Binding>| match *binding {
        Some(Binding::Location { interpolation: Some(Interpolation::Flat), sampling, .. }) => Some(sampling),
        _ => None,
    };
    bindings.filter_map(sampling).collect()
}
