//! Links pipelines that share nothing, several at a time: all are read, then linked, then written.
//!
//! The kernel's file code would otherwise push the linker out of the processor's caches between any two.

use stagelink_sources::StageFile;

use super::{Batch, Pipeline, Results};
use crate::failure::{Failure, contain_panic};
use crate::pipeline::{LinkedPipeline, Request};

/// No further pipeline is read once so many words wait to be linked.
const WORDS_READ_AHEAD: usize = 1 << 17;

impl Batch<'_> {
    pub(super) fn read(&self, pipeline: &Pipeline) -> Result<Loaded, Failure> {
        let request = self.request_of(pipeline)?;
        Ok((request.read(&self.sources)?, request))
    }

    pub(super) fn link_run<'p>(&self, mut rest: &'p [Pipeline]) -> Results<'p> {
        let mut results = Vec::with_capacity(rest.len());
        while !rest.is_empty() {
            let (mut loaded, mut words): (Vec<Result<Loaded, Failure>>, usize) = (Vec::new(), 0);
            while words < WORDS_READ_AHEAD
                && let Some(pipeline) = rest.get(loaded.len())
            {
                let read = contain_panic(|| self.read(pipeline));
                words += read.iter().flat_map(|found| &found.0).map(|file| file.words.len()).sum::<usize>();
                loaded.push(read);
            }
            let taken = rest.split_off(..loaded.len()).expect("no more were read than there are");
            let link = |(pipeline, read): (&Pipeline, Result<Loaded, Failure>)| {
                let (files, request) = read?;
                contain_panic(|| LinkedPipeline::link(files, request)?.verify(self.verifier, Some(&pipeline.name)))
            };
            let linked: Vec<Result<LinkedPipeline, Failure>> = taken.iter().zip(loaded).map(link).collect();
            for (pipeline, linked) in taken.iter().zip(linked) {
                results.push((pipeline, contain_panic(|| linked?.write(&self.folder, Some(&pipeline.name)))));
            }
        }
        results
    }
}

/// The stages of a pipeline, and the options to link them under.
pub(super) type Loaded = (Vec<StageFile>, Request);
