//! All that linking one pipeline depends on, apart from Vulkan's handles. It is the key of the cache, and what the
//! journal keeps so that `stagelink run` can link the pipeline again.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use stagelink::report::{Report, Size};
use stagelink::settings::Settings;
use stagelink::{Error, Input, Linked, Options, Specialization, Stage, Visibility};

use crate::entry;

/// A cryptographic hash in hexadecimal. A web page can choose the shaders that a browser creates, so it must not be
/// able to aim at another's entry in the cache.
pub fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..DIGEST_LENGTH].to_owned()
}

pub(crate) const DIGEST_LENGTH: usize = 32;

/// SPIR-V as the application gave it.
#[derive(Debug, PartialEq)]
pub struct Module {
    /// Its code.
    pub words: Vec<u32>,
    /// The [`digest`] of its code.
    pub digest: String,
}

impl Module {
    /// A last word that is not whole is filled with zeros.
    pub fn new(bytes: &[u8]) -> Module {
        let words = bytemuck::pod_collect_to_vec(bytes);
        Module { digest: digest(bytemuck::cast_slice(&words)), words }
    }
}

/// One pipeline to link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// In the application's order.
    pub stages: Vec<StageRequest>,
    /// No stage can follow the last of them.
    pub no_fragment: bool,
    /// The user's options, as `stagelink link` takes them.
    pub flags: Vec<String>,
}

/// One stage of a pipeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageRequest {
    /// Its kind.
    #[serde(with = "by_extension")]
    pub stage: Stage,
    /// The digest of its module.
    pub module: String,
    /// The name of its entry point.
    pub entry: String,
    /// The bytes of each specialization constant that the application sets, by id.
    pub constants: BTreeMap<u32, Vec<u8>>,
    /// What it may load, whether or not it does.
    pub visible: Visible,
}

/// The uniforms that a layout lets one stage load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Visible {
    /// Sets and bindings.
    pub bindings: Vec<(u32, u32)>,
    /// Bytes.
    pub push_constants: Option<Range<u32>>,
}

mod by_extension {
    use serde::{Deserialize, Deserializer, Serializer, de};
    use stagelink::Stage;

    pub fn serialize<S: Serializer>(stage: &Stage, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(stage.extension())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Stage, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl Request {
    /// A digest of all of it.
    pub fn digest(&self) -> String {
        digest(&serde_json::to_vec(self).expect("a request is plain data"))
    }

    /// Each stage's module as the linker gets it, with no other entry point.
    pub fn isolate<'a>(&self, modules: &[&'a [u32]]) -> Vec<Cow<'a, [u32]>> {
        self.stages.iter().zip(modules).map(|(stage, words)| entry::alone(words, stage.stage, &stage.entry)).collect()
    }

    /// What the pipeline's own state says, as options of the linker.
    pub fn state(&self, modules: &[&[u32]]) -> Result<Options, Error> {
        let mut options = Options::default();
        options.no_fragment = self.no_fragment;
        for (StageRequest { stage, constants, visible, .. }, words) in self.stages.iter().zip(modules) {
            let values = constants.iter().map(|(&id, bytes)| (id, &bytes[..]));
            options.specializations.extend(Specialization::from_bytes_or_defaults(words, *stage, values)?);
            let bindings = visible.bindings.iter().map(|&(set, binding)| Visibility::binding(*stage, set, binding));
            let bytes = visible.push_constants.clone().map(|bytes| Visibility::push_constants(*stage, bytes));
            options.visible.extend(bindings.chain(bytes));
        }
        Ok(options)
    }

    /// Links `modules`, one for each stage. Returns the options that it took as well.
    pub fn link(&self, modules: &[&[u32]], forecast: bool) -> Result<(Linked, Options), String> {
        let link = || {
            let mut options = self.state(modules)?;
            self.flags.iter().try_for_each(|flag| options.set_flag(flag))?;
            options.forecast = forecast;
            let modules = self.isolate(modules);
            let stages = self.stages.iter().zip(&modules);
            let inputs = stages.map(|(stage, words)| Input::new(words).entry_of(stage.stage, Some(&stage.entry)));
            Ok((stagelink::link(inputs, &options)?, options))
        };
        let (linked, options) = link().map_err(|error: Error| error.to_string())?;
        if linked.report.stages.is_empty() {
            return Err(linked.report.warnings.join("; "));
        }
        Ok((linked, options))
    }
}

/// What linking gave, without the code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// As the application made the pipeline.
    pub before: Amounts,
    /// As the driver got it.
    pub after: Amounts,
    /// What the linker warned of.
    pub warnings: Vec<String>,
    /// The digest of each new module.
    pub modules: Vec<String>,
}

/// The size of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Amounts {
    pub slots: u32,
    pub components: u32,
    pub bytes: u32,
    /// The slots of its widest boundary.
    pub most_slots: u32,
    pub instructions: usize,
}

impl Summary {
    /// Sums up a linked pipeline.
    pub fn new(linked: &Linked) -> Summary {
        let report: &Report = &linked.report;
        let amounts = |size: Size, most_slots: Option<u32>, instructions| Amounts {
            slots: size.slots,
            components: size.components,
            bytes: size.bytes,
            most_slots: most_slots.unwrap_or(0),
            instructions,
        };
        Summary {
            before: amounts(
                report.before(),
                report.boundaries.iter().map(|it| it.before.slots).max(),
                report.stages.iter().map(|stage| stage.instructions_before).sum(),
            ),
            after: amounts(
                report.after(),
                report.boundaries.iter().map(|it| it.after.slots).max(),
                report.stages.iter().map(|stage| stage.instructions_after).sum(),
            ),
            warnings: report.warnings.clone(),
            modules: linked.modules.iter().map(|words| digest(bytemuck::cast_slice(words))).collect(),
        }
    }
}
