//! The options that hold for a stage, a boundary or a module that pipelines with different options share.

use std::borrow::Cow;
use std::collections::BTreeMap;

use index_vec::{IndexVec, index_vec};

use super::ids::ShaderId;
use super::options::Options;
use super::request::Pipeline;
use super::stage::Stages;
use super::table::Boundary;
use crate::settings::Settings;
use crate::{Error, ErrorKind, Stage};

/// The options that are asked of a pipeline, a shader or a module. All others are the same throughout.
const PER_PIPELINE: [&str; 11] = [
    "no-fragment",
    "max-slots",
    "fast-math",
    "exact",
    "smallest",
    "move-resources",
    "visible",
    "spec",
    "uniform",
    "strip",
    "drop-unused",
];

pub(super) struct SharedOptions<'a> {
    of_shader: IndexVec<ShaderId, Cow<'a, Options>>,
    /// `strip` and `drop_unused` are the same in all pipelines that use a module.
    of_module: Vec<&'a Options>,
}

pub(super) fn conflict(what: &str, option: &str) -> Error {
    Error::new(ErrorKind::Options, format!("pipelines that {what} must agree on the option `{option}`"))
}

/// Narrows `options` to what `other` allows too.
fn restrict(options: &mut Cow<'_, Options>, other: &Options) {
    if std::ptr::eq(&**options, other) || **options == *other {
        return;
    }
    // `max_slots` may fall back on fast math, which a pipeline that asked for neither must not get.
    let is_exact = |it: &Options| it.exact || !it.is_fast_math() && it.max_slots.is_none();
    let own = options.to_mut();
    (own.fast_math, own.exact) = (own.is_fast_math() && other.is_fast_math(), is_exact(own) || is_exact(other));
    own.smallest &= other.smallest;
    if own.move_resources {
        own.visible = other.visible.clone();
    } else if !other.move_resources {
        own.visible.retain(|it| other.shows(it.stage, &it.resource));
    }
    own.move_resources &= other.move_resources;
    own.max_slots = own.max_slots.into_iter().chain(other.max_slots).min();
    own.explain |= other.explain || other.forecast;
}

fn constants_of(options: &Options, stage: Stage) -> BTreeMap<u32, &str> {
    options.specializations.iter().filter(|it| it.stage == stage).map(|it| (it.id, it.value.as_str())).collect()
}

impl<'a> SharedOptions<'a> {
    /// `first` are the options of the first pipeline.
    pub fn new(
        stages: &Stages,
        modules: usize,
        pipelines: &[Pipeline<'a>],
        first: &'a Options,
    ) -> Result<SharedOptions<'a>, Error> {
        let mut of_shader: IndexVec<ShaderId, Option<Cow<'a, Options>>> = index_vec![None; stages.ids().len()];
        let mut of_module: Vec<Option<&Options>> = vec![None; modules];
        for (index, Pipeline { shaders, options, .. }) in pipelines.iter().enumerate() {
            if index > 0 && *options != first {
                let mut common = Options::SETTINGS.iter().filter(|setting| !PER_PIPELINE.contains(&setting.name));
                if let Some(setting) = common.find(|setting| setting.values(options) != setting.values(first)) {
                    return Err(conflict("are linked together", setting.name).in_pipeline(index));
                }
            }
            for &id in shaders {
                let (stage, module) = (stages[id].stage, stages[id].module);
                let fail = |option| Err(conflict("share this module", option).in_input(module).in_pipeline(index));
                let earlier = of_module[module].get_or_insert(options);
                if earlier.strip != options.strip {
                    return fail("strip");
                }
                if earlier.drop_unused != options.drop_unused {
                    return fail("drop-unused");
                }
                let own = of_shader[id].get_or_insert(Cow::Borrowed(options));
                if constants_of(own, stage) != constants_of(options, stage) {
                    return fail("spec");
                }
                restrict(own, options);
            }
        }
        Ok(SharedOptions {
            of_shader: of_shader.into_iter().map(|options| options.expect("each shader is of some pipeline")).collect(),
            of_module: of_module.into_iter().map(|options| options.unwrap_or(first)).collect(),
        })
    }

    pub fn of_shader(&self, shader: ShaderId) -> &Options {
        &self.of_shader[shader]
    }

    pub fn of_module(&self, module: usize) -> &Options {
        self.of_module[module]
    }

    /// Each pipeline that crosses a boundary has a producer there.
    pub fn of_boundary(&self, boundary: &Boundary) -> Cow<'_, Options> {
        let mut options = Cow::Borrowed(self.of_shader(boundary.producers[0]));
        boundary.producers[1..].iter().for_each(|&producer| restrict(&mut options, self.of_shader(producer)));
        options
    }
}
