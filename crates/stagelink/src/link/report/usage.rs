//! The bindings and vertex attributes that each stage uses, and which of them linking has left unused.

use index_vec::IndexVec;

use crate::Stage;
use crate::ir::{Decoration, Effect, Id, Module, Op, StorageClass, Table};
use crate::link::ids::ShaderId;
use crate::link::request::Pipeline;
use crate::link::shader::Shader;
use crate::link::stage::Stages;
use crate::report::{Report, UnusedAttribute, UnusedBinding};

/// What the application provides for a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Supply {
    Binding { set: u32, binding: u32 },
    Attribute { location: u32 },
}

/// For each shader, what its code named before linking, with the variable's name.
pub(in crate::link) struct Usage(IndexVec<ShaderId, Vec<(Supply, String)>>);

fn supply_of(module: &Module, shader: &Shader, variable: Id) -> Option<Supply> {
    if module.storage_class(variable) == Some(StorageClass::Input) {
        if shader.stage != Stage::Vertex {
            return None;
        }
        return module.decoration(variable, Decoration::Location).map(|location| Supply::Attribute { location });
    }
    let binding = module.decoration(variable, Decoration::Binding)?;
    Some(Supply::Binding { set: module.decoration(variable, Decoration::DescriptorSet).unwrap_or(0), binding })
}

/// What Vulkan calls statically used.
fn used_by(stages: &Stages, shader: ShaderId) -> impl Iterator<Item = (Supply, Id)> {
    let (module, shader) = stages.get(shader);
    let mut is_named = Table::new(module.id_count(), false);
    let mut pending = vec![shader.func];
    while let Some(func) = pending.pop() {
        for inst in module.func_insts(func) {
            let op = module.op(inst);
            if op.is_plain_arithmetic() || op.effect() == Effect::Debug {
                continue;
            }
            for arg in module.args(inst) {
                if !std::mem::replace(&mut is_named[arg], true) && module.op(arg) == Op::Function {
                    pending.push(module.func_of(arg));
                }
            }
        }
    }
    let variables = module.global_variables().filter(move |&variable| is_named[variable]);
    variables.filter_map(|variable| Some((supply_of(module, shader, variable)?, variable)))
}

impl Usage {
    pub fn new(stages: &Stages) -> Usage {
        let of_shader = |shader: ShaderId| {
            let module = stages.get(shader).0;
            // A block without an instance name goes by the name of its type.
            let name = |variable: Id| {
                let mut names = [variable].into_iter().chain(module.pointee(variable)).filter_map(|id| module.name(id));
                names.find(|name| !name.is_empty()).unwrap_or_default()
            };
            let mut used: Vec<_> = used_by(stages, shader).map(|(supply, id)| (supply, name(id))).collect();
            used.sort_by_key(|used| used.0);
            used.dedup_by_key(|used| used.0);
            used
        };
        Usage(stages.ids().map(of_shader).collect())
    }

    /// Tells each stage of a report what its finished code no longer uses.
    pub fn add_losses(&self, report: &mut Report, stages: &Stages, pipeline: &Pipeline<'_>) {
        for (stage, &shader) in report.stages.iter_mut().zip(&pipeline.shaders) {
            let mut now: Vec<_> = used_by(stages, shader).map(|used| used.0).collect();
            now.sort_unstable();
            for (supply, name) in self.0[shader].iter().filter(|old| now.binary_search(&old.0).is_err()).cloned() {
                match supply {
                    Supply::Binding { set, binding } => {
                        stage.unused_bindings.push(UnusedBinding { name, set, binding })
                    }
                    Supply::Attribute { location } => stage.unused_attributes.push(UnusedAttribute { name, location }),
                }
            }
        }
    }
}
