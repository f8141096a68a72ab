//! The text for people: what became of each varying of a pipeline, and the totals of a batch.

use stagelink::report::{
    BoundaryReport, Dump, Fate, Lane, NewBinding, Place, Report, Resource, ResourceUse, Size, StageReport, Varying,
};

use super::totals::Totals;
use crate::pipeline::{Done, ModulePaths};
use crate::terminal::printable;

/// A longer list is cut to its ends.
const LONGEST_LIST: usize = 4;

pub fn pipeline(done: &Done) -> String {
    let report = &done.report;
    let mut text: String = report.boundaries.iter().map(boundary).collect();
    text += &new_bindings(report);
    text.extend(report.stages.iter().filter_map(fallen_out_of_use));
    let module_row = |(input, output): (usize, String)| {
        let stage = report.stages.iter().find(|stage| stage.input == input);
        let counts =
            stage.map(|stage| format!("{} -> {} instructions", stage.instructions_before, stage.instructions_after));
        [format!("wrote {output}"), counts.unwrap_or_default()]
    };
    text += &align(done.modules.iter().map(|paths| paths.output.display().to_string()).enumerate().map(module_row), "");
    if let Some(Size { slots, components, .. }) =
        report.saving_if_resources_move.filter(|&size| size != Size::default())
    {
        let (slots, components) = (count(slots.into(), "slot"), count(components.into(), "component"));
        text += &format!("--move-resources would save another {slots} and {components}\n");
    }
    text
}

fn boundary(boundary: &BoundaryReport) -> String {
    let BoundaryReport { producer, before, after, .. } = boundary;
    let consumer = boundary.consumer.map_or("no stage".into(), |stage| stage.to_string());
    let mut text = format!(
        "{producer} to {consumer}: {} -> {} slots, {} -> {} components, {} -> {} bytes\n",
        before.slots, after.slots, before.components, after.components, before.bytes, after.bytes
    );
    if !boundary.varyings.is_empty() {
        let heading = ["varying", "type", "was at", "now at", ""].map(String::from);
        text += &align([heading].into_iter().chain(boundary.varyings.iter().flat_map(varying_rows)), "  ");
    }
    for varying in &boundary.varyings {
        text.extend(
            varying.error_bound().map(|bound| format!("  {} is mediump now, and {bound}\n", printable(&varying.name))),
        );
    }
    text + "\n"
}

fn fallen_out_of_use(stage: &StageReport) -> Option<String> {
    let named =
        |place: String, name: &str| if name.is_empty() { place } else { format!("{place} ({})", printable(name)) };
    let bindings =
        stage.unused_bindings.iter().map(|it| named(format!("set {}, binding {}", it.set, it.binding), &it.name));
    let attributes = stage.unused_attributes.iter().map(|it| named(format!("attribute {}", it.location), &it.name));
    let all: Vec<_> = bindings.chain(attributes).collect();
    (!all.is_empty()).then(|| format!("the {} stage no longer uses {}\n", stage.stage, all.join("; ")))
}

/// A module as text IR, below a comment that says whose it is.
pub fn dump(dump: &Dump, pipeline: &str, modules: &[ModulePaths]) -> String {
    let text = format!("; {} after {}, in {pipeline}", modules[dump.input].input.display(), dump.step);
    [text.as_str()].into_iter().chain(dump.text.lines()).chain([""]).map(|line| printable(line) + "\n").collect()
}

/// What an application must bind and feed in another way for WGSL than for SPIR-V.
fn new_bindings(report: &Report) -> String {
    let row = |new: &NewBinding| {
        let origin = match (new.old_binding, new.element) {
            (Some(old), Some(element)) => format!("binding {old}[{element}]"),
            (Some(old), None) => format!("binding {old}"),
            (None, _) => "push constants".into(),
        };
        [new.group.to_string(), new.binding.to_string(), new.name.clone(), new.type_name.clone(), origin]
    };
    let mut text = String::new();
    if !report.new_bindings.is_empty() {
        let heading = ["group", "binding", "name", "type", "from"].map(String::from);
        text = format!(
            "new bindings:\n{}\n",
            align([heading].into_iter().chain(report.new_bindings.iter().map(row)), "  ")
        );
    }
    for split in &report.split_attributes {
        let (name, first, last) = (printable(&split.name), split.locations.start, split.locations.end - 1);
        text += &format!("the attribute {name} is one vector at each of the locations {first} to {last}\n");
    }
    text
}

/// One row for each run of lanes with the same kind of fate.
fn varying_rows(varying: &Varying) -> impl Iterator<Item = [String; 5]> {
    let alike = |a: &Lane, b: &Lane| (a.fate.key(), a.fate.reason()) == (b.fate.key(), b.fate.reason());
    varying.lanes.chunk_by(alike).map(|lanes| {
        let part = if lanes.len() == varying.lanes.len() {
            String::new()
        } else {
            paths(lanes.iter().map(|lane| lane.path.as_str()))
        };
        [
            format!("{}{part}", varying.name),
            varying.type_name.clone(),
            places(lanes, |lane| lane.before),
            places(lanes, |lane| lane.after),
            fate(lanes),
        ]
    })
}

fn fate(lanes: &[Lane]) -> String {
    let details = || {
        lanes.iter().filter_map(|lane| match &lane.fate {
            Fate::Constant(detail) | Fate::Duplicate(detail) => Some(detail.as_str()),
            _ => None,
        })
    };
    match &lanes[0].fate {
        Fate::Constant(first) if details().any(|value| value != first) => {
            Fate::Constant(list(details().map(String::from).collect())).to_string()
        }
        Fate::Duplicate(_) => Fate::Duplicate(paths(details())).to_string(),
        other => other.to_string(),
    }
}

/// Joins `a.x`, `a.y` and `b.x` into `a.xy, b.x`.
fn paths<'a>(paths: impl Iterator<Item = &'a str>) -> String {
    let mut joined: Vec<String> = Vec::new();
    let mut last_vector = None;
    for path in paths {
        let swizzle = path.rsplit_once('.').filter(|(_, lane)| ["x", "y", "z", "w"].contains(lane));
        match (swizzle, joined.last_mut()) {
            (Some((vector, lane)), Some(last)) if last_vector == Some(vector) => last.push_str(lane),
            _ => joined.push(path.to_owned()),
        }
        last_vector = swizzle.map(|(vector, _)| vector);
    }
    list(joined)
}

/// Spells places as `2.xyz, 3.x`.
fn places(lanes: &[Lane], place_of: fn(&Lane) -> Option<Place>) -> String {
    let mut names = Vec::new();
    for (Place { patch, location, component, .. }, width) in
        lanes.iter().filter_map(|lane| Some((place_of(lane)?, lane.width)))
    {
        let letters = "xyzw".chars().skip(component as usize).take(width as usize);
        names.extend(letters.map(|letter| format!("{}{location}.{letter}", if patch { "patch " } else { "" })));
    }
    if names.is_empty() { "-".into() } else { paths(names.iter().map(String::as_str)) }
}

fn list(items: Vec<String>) -> String {
    match &items[..] {
        [first, .., last] if items.len() > LONGEST_LIST => format!("{first} ... {last}"),
        _ => items.join(", "),
    }
}

/// What the application must add to its pipeline layout.
pub fn resource_use(used: &ResourceUse) -> String {
    let place = match &used.resource {
        Resource::Binding { set, binding, .. } => format!("set {set}, binding {binding}"),
        Resource::PushConstants { bytes, .. } => {
            format!("the push constants at offset {}, size {}", bytes.start, bytes.len())
        }
        other => format!("{other:?}"),
    };
    let name = if used.name.is_empty() { String::new() } else { format!(" ({})", used.name) };
    format!("add the {} stage flag to {place}{name}", used.stage)
}

pub fn totals(totals: &Totals) -> String {
    let mut text = format!("linked {}", count(totals.linked, "pipeline"));
    if totals.failed > 0 {
        text += &format!(", {} failed", totals.failed);
    }
    if totals.copied > 0 {
        text += &format!(", {} copied unchanged", totals.copied);
    }
    if let Some(left_alone @ 1..) = totals.left_alone {
        text += &format!(", {left_alone} left alone");
    }
    text.push('\n');
    let (old, new) = (totals.before, totals.after);
    let rows = [
        ("slots", old.slots, new.slots),
        ("components", old.components, new.components),
        ("bytes", old.bytes, new.bytes),
        ("instructions", old.instructions, new.instructions),
    ];
    let width = old.instructions.max(old.bytes).to_string().len();
    for (name, before, after) in rows.into_iter().filter(|&(_, before, _)| before > 0) {
        let change = 100.0 * (after as f64 - before as f64) / before as f64;
        text += &format!("  {name:<12}  {before:>width$} -> {after:>width$}  {change:>+6.1}%\n");
    }
    if let (Some(before @ 1..), Some(after)) = (old.most_slots, new.most_slots) {
        text += &format!("the widest boundary has {}, and had {before}\n", count(after.into(), "slot"));
    }
    if totals.with_new_resource_uses > 0 {
        let pipelines = count(totals.with_new_resource_uses, "pipeline");
        text += &format!("the stage flags listed above must be added for {pipelines}\n");
    }
    text
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Pads the cells of each column to one width, up to a limit that keeps one long name from stretching every row.
fn align<const N: usize>(rows: impl Iterator<Item = [String; N]>, indent: &str) -> String {
    const WIDEST: usize = 60;
    let rows: Vec<[String; N]> = rows.map(|row| row.map(|cell| printable(&cell).into_owned())).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count().min(WIDEST)).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{indent}{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
