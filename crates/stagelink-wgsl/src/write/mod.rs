//! stagelink's IR to WGSL.
//!
//! The module comes from SPIR-V, and then all that it uses is declared here. Or it is in the [dialect](crate::dialect),
//! and then only functions are written, to stand beside the declarations of the source.

mod flow;
mod functions;
mod groups;
mod interface;
mod layout;
mod memory;
mod names;
mod operations;
mod resources;
mod scopes;
mod statements;
mod textures;
mod types;
mod usage;
mod values;
mod words;

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use stagelink::Stage;
use stagelink::ir::{Block, Decoration, Func, Id, Module};
use stagelink::report::{NewBinding, SplitAttribute};

use self::layout::Layouts;
use self::names::Names;
pub(crate) use self::names::{is_predeclared, is_type_alias};
use self::resources::Descriptor;
use self::scopes::Scopes;
use self::types::Struct;
pub(crate) use self::usage::root_and_path;
use self::usage::{Usage, functions_reached};
use crate::Source;
use crate::bindings::Bindings;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    /// What the module was lowered from, if it is in the dialect.
    pub source: Option<&'a Source>,
    /// The position of the module among those of its link.
    pub input: usize,
    pub bindings: &'a Bindings,
    /// Whether flat varyings must come from the first vertex. Compatibility mode allows only `either`.
    pub needs_first_vertex: bool,
    /// Whether to make up short names in place of the module's.
    pub strips: bool,
}

#[derive(Default)]
pub(crate) struct Written {
    pub enables: BTreeSet<&'static str>,
    /// All but the directives and the entry points.
    pub declarations: String,
    /// In the order in which they were asked for.
    pub entries: Vec<WrittenEntry>,
    pub new_bindings: Vec<NewBinding>,
    pub split_attributes: Vec<SplitAttribute>,
    pub warnings: BTreeSet<String>,
}

pub(crate) struct WrittenEntry {
    /// The old one, if WGSL allows that.
    pub name: String,
    /// Up to and with the opening brace.
    pub head: String,
    pub body: String,
    /// The resources of the source that it uses.
    pub resources: FxHashSet<String>,
    /// What its built-ins take of WebGPU's `maxInterStageShaderVariables`.
    pub built_in_slots: u32,
}

pub(crate) fn write(module: &Module, entries: &[(&str, Stage, Func)], request: Request<'_>) -> Result<Written> {
    let mut writer = Writer {
        module,
        request,
        usage: Usage::new(module, entries.iter().flat_map(|&(.., func)| functions_reached(module, func)))?,
        layouts: Layouts::new(module),
        names: Names::default(),
        structs: FxHashMap::default(),
        globals: FxHashMap::default(),
        descriptors: FxHashMap::default(),
        overrides: FxHashMap::default(),
        callees: FxHashMap::default(),
        inverses: FxHashMap::default(),
        declarations: String::new(),
        functions: String::new(),
        body: Body::default(),
        written: Written::default(),
    };
    let mut names = Vec::new();
    if let Some(source) = request.source {
        source.declarations.iter().for_each(|declaration| writer.names.reserve(source.name_of(declaration)));
        names.extend(entries.iter().map(|&(name, ..)| name.to_owned()));
    } else {
        names.extend(entries.iter().map(|&(name, ..)| writer.names.like(name)));
        // WebGPU refuses a value for a constant that is not declared. One that cannot be is an error where it is used.
        for constant in module.constants().filter(|&it| module.decoration(it, Decoration::SpecId).is_some()) {
            _ = writer.override_name(constant);
        }
    }
    for (name, &(_, stage, func)) in names.iter().zip(entries) {
        let entry = writer.entry_point(name, stage, func)?;
        writer.written.entries.push(entry);
    }
    let gap = if writer.declarations.ends_with(";\n") { "\n" } else { "" };
    Ok(Written { declarations: writer.declarations + gap + &writer.functions, ..writer.written })
}

struct Writer<'a> {
    module: &'a Module,
    request: Request<'a>,
    usage: Usage,
    layouts: Layouts,
    /// One scope for the whole module, so that no name hides another.
    names: Names,
    structs: FxHashMap<Id, Rc<Struct>>,
    /// The private and workgroup variables.
    globals: FxHashMap<Id, String>,
    descriptors: FxHashMap<Descriptor, String>,
    /// The name and the default for each `SpecId`.
    overrides: FxHashMap<u32, (String, String)>,
    callees: FxHashMap<Func, Callee>,
    /// The function that inverts each type of matrix.
    inverses: FxHashMap<Id, String>,
    declarations: String,
    functions: String,
    body: Body,
    written: Written,
}

struct Callee {
    name: String,
    resources: FxHashSet<String>,
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    is_entry: bool,
    scopes: Scopes,
    /// The blocks of an entry point from which no loop can be reached.
    after_loops: FxHashSet<Block>,
    /// The statement that a `Return` becomes.
    exit: String,
    variables: String,
    code: String,
    depth: usize,
    is_continuing: bool,
    /// How many operations on specialization constants lie around the one that is being written.
    constant_depth: u32,
    /// What stands for each result, variable and parameter.
    values: FxHashMap<Id, String>,
    /// The variable that the edges into its block assign, for each phi.
    incoming: FxHashMap<Id, String>,
    /// The variable that holds each constant that WGSL must not evaluate.
    constants: FxHashMap<String, String>,
    resources: FxHashSet<String>,
    /// What it uses at each group and binding.
    bindings: FxHashMap<(u32, u32), Descriptor>,
    /// The rules of uniformity that its operations fall under.
    unchecked_rules: BTreeSet<&'static str>,
}

impl Writer<'_> {
    /// A new name like the one that an instruction has, or else `stem` and a number.
    fn name_for(&mut self, id: Id, stem: &str) -> String {
        match self.module.name(id) {
            Some(wish) if !self.request.strips => self.names.like(&wish),
            _ => self.names.numbered(stem),
        }
    }
}
