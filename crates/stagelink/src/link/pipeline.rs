//! Reads the modules, and finds which of their entry points form each pipeline.

use rustc_hash::FxHashMap;

use super::StageRef;
use super::shader::Shader;
use super::stages::Stages;
use crate::ir::Module;
use crate::semantics::stage::has_varyings;
use crate::{Error, ErrorKind, Stage, spirv};

/// The shaders of one pipeline, in the order in which they run.
pub(super) struct Chain {
    pub shaders: Vec<usize>,
    /// Why the pipeline is copied unchanged, if it is.
    pub warning: Option<String>,
}

pub(super) struct Pipelines {
    pub stages: Stages,
    pub chains: Vec<Chain>,
    /// For each module, whether it is to come back as it was. Its place in `stages` is then empty.
    pub copied: Vec<bool>,
}

pub(super) fn gather(inputs: &[&[u32]], pipelines: &[Vec<StageRef<'_>>]) -> Result<Pipelines, Error> {
    if let Some(stray) = pipelines.iter().flatten().find(|stage| stage.module >= inputs.len()) {
        return Err(Error::new(ErrorKind::Options, format!("there is no module number {}", stray.module)));
    }
    let mut stages = Stages::default();
    let mut obstacles = vec![None; inputs.len()];
    for (index, words) in inputs.iter().enumerate() {
        stages.modules.push(match spirv::read(words) {
            Ok(module) => module,
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                obstacles[index] = Some(format!("copied unchanged: {error}"));
                Module::empty(0, 0)
            }
            Err(error) => return Err(error.in_input(index)),
        });
    }
    spread_obstacles(&mut obstacles, pipelines);
    for (module, _) in stages.modules.iter_mut().zip(&obstacles).filter(|pair| pair.1.is_some()) {
        *module = Module::empty(0, 0);
    }
    let mut known = FxHashMap::default();
    let mut chains = Vec::new();
    for pipeline in pipelines {
        let first = pipeline.first().ok_or_else(|| mismatch("a pipeline has no stages".into()))?;
        let mut chain = Chain { shaders: Vec::new(), warning: obstacles[first.module].clone() };
        for stage in pipeline.iter().filter(|_| chain.warning.is_none()) {
            for entry in entries(&stages.modules[stage.module], stage).map_err(|error| error.in_input(stage.module))? {
                chain.shaders.push(*known.entry((stage.module, entry)).or_insert_with(|| {
                    stages.shaders.push(Shader::new(&stages.modules[stage.module], stage.module, entry));
                    stages.shaders.len() - 1
                }));
            }
        }
        chain.shaders.sort_by_key(|&shader| stages.shaders[shader].stage);
        check_order(&stages, &chain.shaders)?;
        stages.note_neighbours(&chain.shaders);
        chains.push(chain);
    }
    Ok(Pipelines { stages, chains, copied: obstacles.iter().map(Option::is_some).collect() })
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

fn check_order(stages: &Stages, shaders: &[usize]) -> Result<(), Error> {
    for pair in shaders.windows(2) {
        let (first, second) = (&stages.shaders[pair[0]], &stages.shaders[pair[1]]);
        let name = |shader: &Shader| &stages.modules[shader.module].entries[shader.entry].name;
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

impl Chain {
    /// Each stage that has varyings, with the one that reads them.
    pub fn boundaries<'a>(&'a self, stages: &'a Stages) -> impl Iterator<Item = (usize, Option<usize>)> + 'a {
        let next = |position: usize| {
            self.shaders.get(position + 1).copied().filter(|&next| stages.shaders[next].stage.is_graphics())
        };
        self.shaders
            .iter()
            .enumerate()
            .filter(|found| has_varyings(stages.shaders[*found.1].stage))
            .map(move |(position, &shader)| (shader, next(position)))
    }
}
