//! What the caller asks for: the modules, and which of their entry points form each pipeline.

use rustc_hash::FxHashMap;

use super::ids::ShaderId;
use super::shader::Shader;
use super::stage::Stages;
use super::{Options, StageRef};
use crate::ir::Module;
use crate::semantics::stage::has_varyings;
use crate::{Error, ErrorKind, Stage, spirv};

pub(super) struct Request<'a> {
    pub sources: Sources<'a>,
    pub pipelines: &'a [Vec<StageRef<'a>>],
    pub options: &'a Options,
}

pub(super) enum Sources<'a> {
    Words(&'a [&'a [u32]]),
    Modules(&'a [Module]),
}

/// The shaders of one pipeline, in the order in which they run.
pub(super) struct Pipeline {
    pub shaders: Vec<ShaderId>,
    /// Why it is copied unchanged, if it is. It then has no shaders.
    pub warning: Option<String>,
}

/// A request, read.
pub(super) struct Loaded {
    pub stages: Stages,
    pub pipelines: Vec<Pipeline>,
    /// For each module, whether it is to come back as it was. Its place in `stages` is then empty.
    pub is_copied: Vec<bool>,
}

impl Request<'_> {
    pub fn load(&self) -> Result<Loaded, Error> {
        let (modules, obstacles) = self.read_modules()?;
        let mut stages = Stages::new(modules);
        let mut known = FxHashMap::default();
        let mut pipelines = Vec::with_capacity(self.pipelines.len());
        for members in self.pipelines {
            let first = members.first().ok_or_else(|| mismatch("a pipeline has no stages".into()))?;
            let mut pipeline = Pipeline { shaders: Vec::new(), warning: obstacles[first.module].clone() };
            if pipeline.warning.is_none() {
                for member in members {
                    let module = member.module;
                    for entry in entries(stages.module(module), member).map_err(|error| error.in_input(module))? {
                        pipeline
                            .shaders
                            .push(*known.entry((module, entry)).or_insert_with(|| stages.add(module, entry)));
                    }
                }
            }
            pipeline.shaders.sort_by_key(|&shader| stages[shader].stage);
            check_order(&stages, &pipeline.shaders)?;
            pipelines.push(pipeline);
        }
        for (producer, consumer) in pipelines.iter().flat_map(|pipeline| pipeline.edges(&stages)).collect::<Vec<Edge>>()
        {
            stages.connect(producer, consumer);
        }
        Ok(Loaded { stages, pipelines, is_copied: obstacles.iter().map(Option::is_some).collect() })
    }

    /// The modules, and for each why it cannot be linked, if it cannot.
    fn read_modules(&self) -> Result<(Vec<Module>, Vec<Option<String>>), Error> {
        let inputs = match self.sources {
            Sources::Modules(modules) => return Ok((modules.to_vec(), vec![None; modules.len()])),
            Sources::Words(inputs) => inputs,
        };
        if let Some(stray) = self.pipelines.iter().flatten().find(|stage| stage.module >= inputs.len()) {
            return Err(Error::new(ErrorKind::Options, format!("there is no module number {}", stray.module)));
        }
        let mut modules = Vec::with_capacity(inputs.len());
        let mut obstacles = vec![None; inputs.len()];
        for (index, words) in inputs.iter().enumerate() {
            modules.push(match spirv::read(words) {
                Ok(module) => module,
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    obstacles[index] = Some(format!("copied unchanged: {error}"));
                    Module::empty(0, 0)
                }
                Err(error) => return Err(error.in_input(index)),
            });
        }
        spread_obstacles(&mut obstacles, self.pipelines);
        for (module, obstacle) in modules.iter_mut().zip(&obstacles) {
            if obstacle.is_some() {
                *module = Module::empty(0, 0);
            }
        }
        Ok((modules, obstacles))
    }
}

/// A module that cannot be read keeps its interface, and so must all that it meets in any pipeline.
fn spread_obstacles(obstacles: &mut [Option<String>], pipelines: &[Vec<StageRef<'_>>]) {
    let mut spreading = obstacles.iter().any(Option::is_some);
    while std::mem::take(&mut spreading) {
        for pipeline in pipelines {
            let Some(obstacle) = pipeline.iter().find_map(|stage| obstacles[stage.module].clone()) else {
                continue;
            };
            for stage in pipeline {
                spreading |= obstacles[stage.module].is_none();
                obstacles[stage.module].get_or_insert_with(|| obstacle.clone());
            }
        }
    }
}

fn mismatch(message: String) -> Error {
    Error::new(ErrorKind::Mismatch, message)
}

fn entries(module: &Module, stage: &StageRef<'_>) -> Result<Vec<usize>, Error> {
    let is_named = |&entry: &usize| stage.entry.is_none_or(|name| module.entries[entry].name == name);
    let found: Vec<usize> = (0..module.entries.len()).filter(is_named).collect();
    match stage.entry {
        _ if !found.is_empty() => Ok(found),
        Some(name) if !module.entries.is_empty() => {
            let names: Vec<String> = module.entries.iter().map(|entry| format!("{:?}", entry.name)).collect();
            Err(mismatch(format!("there is no entry point {name:?}; the module has {}", names.join(", "))))
        }
        _ => Err(Error::invalid("the module has no entry point; it may be truncated")),
    }
}

fn check_order(stages: &Stages, shaders: &[ShaderId]) -> Result<(), Error> {
    for pair in shaders.windows(2) {
        let (first, second) = (&stages[pair[0]], &stages[pair[1]]);
        let name = |shader: &Shader| &stages.module(shader.module).entries[shader.entry].name;
        let problem = match (first.stage, second.stage) {
            (_, later) if !later.is_graphics() => continue,
            (earlier, later) if earlier == later && first.module == second.module && first.entry != second.entry => {
                format!(
                    "the pipeline has two {later} stages, {:?} and {:?}; choose one as FILE:ENTRY",
                    name(first),
                    name(second)
                )
            }
            (earlier, later) if earlier == later => format!("the pipeline has two {later} stages"),
            (Stage::Task, Stage::Mesh) | (Stage::TessControl, Stage::TessEvaluation) => continue,
            (earlier @ (Stage::Task | Stage::TessControl), later) | (earlier, later @ (Stage::Task | Stage::Mesh)) => {
                format!("a {later} stage cannot follow a {earlier} stage")
            }
            _ => continue,
        };
        return Err(mismatch(problem).in_input(second.module));
    }
    Ok(())
}

/// A stage that has varyings, with the one that reads them if that is given.
pub(super) type Edge = (ShaderId, Option<ShaderId>);

impl Pipeline {
    pub fn edges<'a>(&'a self, stages: &'a Stages) -> impl Iterator<Item = Edge> + 'a {
        let next =
            |position: usize| self.shaders.get(position + 1).copied().filter(|&next| stages[next].stage.is_graphics());
        let producers = self.shaders.iter().enumerate().filter(|&(_, &shader)| has_varyings(stages[shader].stage));
        producers.map(move |(position, &shader)| (shader, next(position)))
    }
}
