//! The JSON form of a [`Report`](super::Report), as views that implement [`Serialize`].

use serde::Serialize;

use crate::report;

/// The version of the schema. It rises only when a field goes or changes its meaning.
pub const VERSION: u32 = 1;

/// The files of one module, for a caller that has files.
#[derive(Clone, Debug, Serialize)]
pub struct Files {
    input: String,
    output: String,
}

impl Files {
    /// The module was read from `input` and written to `output`.
    pub fn new(input: String, output: String) -> Files {
        Files { input, output }
    }
}

/// A report that serializes in the documented form.
#[derive(Debug, Serialize)]
pub struct Report<'a> {
    before: Size,
    after: Size,
    stages: Vec<Stage<'a>>,
    boundaries: Vec<Boundary<'a>>,
    new_resource_uses: Vec<ResourceUse<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    new_bindings: Vec<NewBinding<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    split_attributes: Vec<SplitAttribute<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    fixed_uniforms: &'a [report::FixedUniform],
    saving_if_resources_move: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    copied: Option<&'a str>,
    warnings: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    dumps: &'a [report::Dump],
}

impl<'a> Report<'a> {
    /// A view of `report`. `files` has one item for each module, or is empty.
    pub fn new(report: &'a report::Report, files: &'a [Files]) -> Report<'a> {
        Report {
            before: report.before().into(),
            after: report.after().into(),
            stages: report.stages.iter().map(|stage| Stage::new(stage, files)).collect(),
            boundaries: views(&report.boundaries),
            new_resource_uses: views(&report.new_resource_uses),
            new_bindings: views(&report.new_bindings),
            split_attributes: views(&report.split_attributes),
            fixed_uniforms: &report.fixed_uniforms,
            saving_if_resources_move: report.saving_if_resources_move.map(Size::from),
            copied: report.copied.as_deref(),
            warnings: &report.warnings,
            dumps: &report.dumps,
        }
    }
}

/// A report that stands alone, and so states the version of its schema.
#[derive(Debug, Serialize)]
pub struct Document<'a> {
    version: u32,
    #[serde(flatten)]
    report: Report<'a>,
}

impl<'a> Document<'a> {
    /// A view of `report`.
    pub fn new(report: &'a report::Report) -> Document<'a> {
        Document { version: VERSION, report: Report::new(report, &[]) }
    }
}

fn views<'a, T, View: From<&'a T>>(items: &'a [T]) -> Vec<View> {
    items.iter().map(View::from).collect()
}

#[derive(Debug, Serialize)]
struct Size {
    slots: u32,
    components: u32,
    bytes: u32,
}

impl From<report::Size> for Size {
    fn from(size: report::Size) -> Size {
        Size { slots: size.slots, components: size.components, bytes: size.bytes }
    }
}

#[derive(Debug, Serialize)]
struct Stage<'a> {
    stage: &'static str,
    entry: &'a str,
    module: usize,
    #[serde(flatten)]
    files: Option<&'a Files>,
    instructions_before: usize,
    instructions_after: usize,
    unused_bindings: &'a [report::UnusedBinding],
    unused_attributes: &'a [report::UnusedAttribute],
}

impl<'a> Stage<'a> {
    fn new(stage: &'a report::StageReport, files: &'a [Files]) -> Stage<'a> {
        Stage {
            stage: stage.stage.extension(),
            entry: &stage.entry,
            module: stage.input,
            files: files.get(stage.input),
            instructions_before: stage.instructions_before,
            instructions_after: stage.instructions_after,
            unused_bindings: &stage.unused_bindings,
            unused_attributes: &stage.unused_attributes,
        }
    }
}

#[derive(Debug, Serialize)]
struct Boundary<'a> {
    producer: &'static str,
    consumer: Option<&'static str>,
    before: Size,
    after: Size,
    varyings: Vec<Varying<'a>>,
    variables: Vec<Variable<'a>>,
}

impl<'a> From<&'a report::BoundaryReport> for Boundary<'a> {
    fn from(boundary: &'a report::BoundaryReport) -> Boundary<'a> {
        Boundary {
            producer: boundary.producer.extension(),
            consumer: boundary.consumer.map(crate::Stage::extension),
            before: boundary.before.into(),
            after: boundary.after.into(),
            varyings: views(&boundary.varyings),
            variables: views(&boundary.variables),
        }
    }
}

#[derive(Debug, Serialize)]
struct Varying<'a> {
    name: &'a str,
    r#type: &'a str,
    lanes: Vec<Lane<'a>>,
}

impl<'a> From<&'a report::Varying> for Varying<'a> {
    fn from(varying: &'a report::Varying) -> Varying<'a> {
        Varying { name: &varying.name, r#type: &varying.type_name, lanes: views(&varying.lanes) }
    }
}

#[derive(Debug, Serialize)]
struct Lane<'a> {
    path: &'a str,
    width: u32,
    before: Option<Place>,
    after: Option<Place>,
    fate: &'static str,
    reason: Option<&'static str>,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_bound: Option<report::ErrorBound>,
}

impl<'a> From<&'a report::Lane> for Lane<'a> {
    fn from(lane: &'a report::Lane) -> Lane<'a> {
        Lane {
            path: &lane.path,
            width: lane.width,
            before: lane.before.map(Place::from),
            after: lane.after.map(Place::from),
            fate: lane.fate.key(),
            reason: lane.fate.reason().map(report::Reason::key),
            text: lane.fate.to_string(),
            error_bound: lane.error_bound,
        }
    }
}

#[derive(Debug, Serialize)]
struct Place {
    location: u32,
    component: u32,
    patch: bool,
}

impl From<report::Place> for Place {
    fn from(place: report::Place) -> Place {
        Place { location: place.location, component: place.component, patch: place.patch }
    }
}

#[derive(Debug, Serialize)]
struct Variable<'a> {
    name: &'a str,
    r#type: &'a str,
    qualifiers: &'a str,
    place: Place,
    slots: u32,
}

impl<'a> From<&'a report::Variable> for Variable<'a> {
    fn from(variable: &'a report::Variable) -> Variable<'a> {
        Variable {
            name: &variable.name,
            r#type: &variable.type_name,
            qualifiers: &variable.qualifiers,
            place: variable.place.into(),
            slots: variable.slots,
        }
    }
}

#[derive(Debug, Serialize)]
struct ResourceUse<'a> {
    stage: &'static str,
    name: &'a str,
    #[serde(flatten)]
    resource: Resource,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Resource {
    Binding { set: u32, binding: u32 },
    PushConstants { offset: u32, size: u32 },
}

impl<'a> From<&'a report::ResourceUse> for ResourceUse<'a> {
    fn from(used: &'a report::ResourceUse) -> ResourceUse<'a> {
        let resource = match &used.resource {
            &report::Resource::Binding { set, binding, .. } => Resource::Binding { set, binding },
            report::Resource::PushConstants { bytes, .. } => {
                Resource::PushConstants { offset: bytes.start, size: bytes.end - bytes.start }
            }
        };
        ResourceUse { stage: used.stage.extension(), name: &used.name, resource }
    }
}

#[derive(Debug, Serialize)]
struct NewBinding<'a> {
    group: u32,
    binding: u32,
    name: &'a str,
    r#type: &'a str,
    old_binding: Option<u32>,
    element: Option<u32>,
}

impl<'a> From<&'a report::NewBinding> for NewBinding<'a> {
    fn from(new: &'a report::NewBinding) -> NewBinding<'a> {
        let report::NewBinding { group, binding, ref name, ref type_name, old_binding, element } = *new;
        NewBinding { group, binding, name, r#type: type_name, old_binding, element }
    }
}

#[derive(Debug, Serialize)]
struct SplitAttribute<'a> {
    name: &'a str,
    location: u32,
    count: usize,
}

impl<'a> From<&'a report::SplitAttribute> for SplitAttribute<'a> {
    fn from(split: &'a report::SplitAttribute) -> SplitAttribute<'a> {
        SplitAttribute { name: &split.name, location: split.locations.start, count: split.locations.len() }
    }
}
