//! What stands for `wgsl.rs` in a build without the feature `wgsl`.

use stagelink::report::Report;
use stagelink::{ErrorKind, Pipeline};

use crate::link::{Comparable, LinkError, Linked};
use crate::options::SourceOptions;
use crate::stage_file::StageFile;

pub type Source = ();

fn refuse<T>() -> Result<T, LinkError> {
    let message = "this stagelink was built without its `wgsl` feature".into();
    Err(LinkError { kind: ErrorKind::Unsupported, input: None, pipeline: None, position: None, message })
}

pub fn compile(_: &str, _: &SourceOptions) -> Result<StageFile, LinkError> {
    refuse()
}

pub fn link(_: &[StageFile], _: &[Pipeline<'_>]) -> Result<Linked, LinkError> {
    refuse()
}

pub fn comparable(_: &StageFile, _: &str, _: &Report) -> Result<Comparable, LinkError> {
    refuse()
}

pub fn text(_: &Source) -> &str {
    ""
}
