//! What the caller asks for: the modules, and which of their entry points form each pipeline.

use rustc_hash::FxHashMap;

use super::ids::ShaderId;
use super::inputs::{self, StageRef};
use super::options::{Options, Target};
use super::shader::Shader;
use super::stage::Stages;
use crate::analysis::UnionFind;
use crate::ir::Module;
use crate::semantics::stage::has_varyings;
use crate::settings::Settings;
use crate::{Error, ErrorKind, Stage, spirv};

/// The options that only permit something, and so are met by a pipeline that is copied unchanged.
const PERMISSIONS: [&str; 6] = ["fast-math", "exact", "move-resources", "visible", "no-fragment", "validate-each"];

pub(super) struct Request<'a> {
    pub sources: Sources<'a>,
    pub pipelines: &'a [inputs::Pipeline<'a>],
}

pub(super) enum Sources<'a> {
    Words(&'a [&'a [u32]]),
    Modules(&'a [Module]),
}

/// The shaders of one pipeline, in the order in which they run.
pub(super) struct Pipeline<'a> {
    pub options: &'a Options,
    pub shaders: Vec<ShaderId>,
    /// Why it is copied unchanged, if it is. It then has no shaders.
    pub copied: Option<String>,
}

/// A request, read.
pub(super) struct Loaded<'a> {
    pub stages: Stages,
    pub pipelines: Vec<Pipeline<'a>>,
    /// For each module, whether it is to come back as it was. Its place in `stages` is then empty.
    pub is_copied: Vec<bool>,
}

impl<'a> Request<'a> {
    pub fn load(&self) -> Result<Loaded<'a>, Error> {
        let (modules, obstacles) = self.read_modules()?;
        let mut stages = Stages::new(modules);
        let mut known = FxHashMap::default();
        let mut load = |given: &inputs::Pipeline<'a>| {
            let first = given.stages.first().ok_or_else(|| mismatch("a pipeline has no stages".into()))?;
            let mut pipeline = Pipeline { options: given.options, shaders: Vec::new(), copied: None };
            if let Some(obstacle) = &obstacles[first.module] {
                check_copy(given.options, obstacle)?;
                return Ok(Pipeline { copied: Some(obstacle.to_string()), ..pipeline });
            }
            for member in &given.stages {
                let module = member.module;
                for entry in entries(stages.module(module), member).map_err(|error| error.in_input(module))? {
                    pipeline.shaders.push(*known.entry((module, entry)).or_insert_with(|| stages.add(module, entry)));
                }
            }
            pipeline.shaders.sort_by_key(|&shader| stages[shader].stage);
            check_order(&stages, &pipeline)?;
            for (producer, consumer) in pipeline.edges(&stages).collect::<Vec<Edge>>() {
                stages.connect(producer, consumer, given.options.no_fragment);
            }
            Ok(pipeline)
        };
        let numbered = self.pipelines.iter().enumerate();
        let pipelines = numbered.map(|(index, given)| load(given).map_err(|error: Error| error.in_pipeline(index)));
        let pipelines = pipelines.collect::<Result<_, _>>()?;
        Ok(Loaded { stages, pipelines, is_copied: obstacles.iter().map(Option::is_some).collect() })
    }

    /// The modules, and for each why it cannot be linked, if it cannot.
    fn read_modules(&self) -> Result<(Vec<Module>, Vec<Option<Error>>), Error> {
        let inputs = match self.sources {
            Sources::Modules(modules) => return Ok((modules.to_vec(), vec![None; modules.len()])),
            Sources::Words(inputs) => inputs,
        };
        if let Some(stray) = self.pipelines.iter().flat_map(|it| &it.stages).find(|stage| stage.module >= inputs.len())
        {
            return Err(Error::new(ErrorKind::Options, format!("there is no module number {}", stray.module)));
        }
        let mut modules = Vec::with_capacity(inputs.len());
        let mut obstacles = vec![None; inputs.len()];
        for (index, words) in inputs.iter().enumerate() {
            modules.push(match spirv::read(words) {
                Ok(module) => module,
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    obstacles[index] = Some(error.in_input(index));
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
fn spread_obstacles(obstacles: &mut [Option<Error>], pipelines: &[inputs::Pipeline<'_>]) {
    if obstacles.iter().all(Option::is_none) {
        return;
    }
    let mut groups = UnionFind::new(obstacles.len());
    for pair in pipelines.iter().flat_map(|pipeline| pipeline.stages.windows(2)) {
        groups.union(pair[0].module, pair[1].module);
    }
    for module in 0..obstacles.len() {
        let leader = groups.find(module);
        obstacles[leader] = obstacles[leader].take().or(obstacles[module].clone());
    }
    for module in 0..obstacles.len() {
        obstacles[module] = obstacles[groups.find(module)].clone();
    }
}

/// Fails if an option asks for a change that a copy does not have.
fn check_copy(options: &Options, obstacle: &Error) -> Result<(), Error> {
    let is_met = |name: &str| PERMISSIONS.contains(&name) || name == "target" && options.target == Target::OpenGl;
    let unmet = Options::SETTINGS.iter().find(|it| !is_met(it.name) && !it.changed_values(options).is_empty());
    let Some(unmet) = unmet else { return Ok(()) };
    let message =
        format!("the option `{}` cannot be met, since the pipeline can only be copied: {obstacle}", unmet.name);
    Err(Error::new(ErrorKind::Unsupported, message).in_input(obstacle.input().expect("an obstacle is of a module")))
}

fn mismatch(message: String) -> Error {
    Error::new(ErrorKind::Mismatch, message)
}

fn entries(module: &Module, stage: &StageRef<'_>) -> Result<Vec<usize>, Error> {
    let is_chosen = |&index: &usize| {
        let entry = &module.entries[index];
        stage.entry.is_none_or(|name| entry.name == name) && stage.stage.is_none_or(|kind| entry.stage == kind)
    };
    let found: Vec<usize> = (0..module.entries.len()).filter(is_chosen).collect();
    if module.entries.is_empty() {
        return Err(Error::invalid("the module has no entry point; it may be truncated"));
    }
    if found.is_empty() {
        let kind = stage.stage.map_or(String::new(), |kind| format!("{kind} "));
        let name = stage.entry.map_or(String::new(), |name| format!(" {name:?}"));
        let all: Vec<_> = module.entries.iter().map(|entry| format!("{:?} ({})", entry.name, entry.stage)).collect();
        return Err(mismatch(format!("there is no {kind}entry point{name}; the module has {}", all.join(", "))));
    }
    Ok(found)
}

fn check_order(stages: &Stages, Pipeline { shaders, options, .. }: &Pipeline<'_>) -> Result<(), Error> {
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
            (Stage::Vertex, Stage::TessEvaluation) if !options.target.abilities().omits_control_stage => {
                "the tessellation control stage is missing, which only OpenGL allows".into()
            }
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

impl Pipeline<'_> {
    pub fn edges<'a>(&'a self, stages: &'a Stages) -> impl Iterator<Item = Edge> + 'a {
        let next =
            |position: usize| self.shaders.get(position + 1).copied().filter(|&next| stages[next].stage.is_graphics());
        let producers = self.shaders.iter().enumerate().filter(|&(_, &shader)| has_varyings(stages[shader].stage));
        producers.map(move |(position, &shader)| (shader, next(position)))
    }
}
