//! Hands pipelines to child processes, counts their verdicts and saves their pictures.

use std::fmt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use stagelink::Specialization;

use super::child::{Child, Loss};
use super::finding::{Counts, Finding};
use super::options::{LoweredFlag, VerifyFlag, VerifyOptions};
use super::protocol::{Answer, Change, Job, Verdict};
use crate::failure::Failure;
use crate::output::{Inputs, OutputFile, OutputFolder};
use crate::signals::stop_if_interrupted;
use crate::terminal;

const PICTURE_NAMES: [&str; 3] = ["before.png", "after.png", "difference.png"];

/// Threads may share it: each takes a child process of its own while it compares.
pub struct Verifier<'a> {
    options: &'a VerifyOptions,
    lowered: bool,
    pub device: String,
    pictures: OutputFolder<'a>,
    idle: Mutex<Vec<Child>>,
    counts: Mutex<Counts>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it holds the lock")
}

impl<'a> Verifier<'a> {
    /// Fails now if there is no device.
    pub fn start(options: &'a VerifyOptions, output: &Path, inputs: &'a Inputs) -> Result<Verifier<'a>, Failure> {
        let (child, device) = spawn(options)?;
        let pictures = OutputFolder::new(options.pictures.as_deref().unwrap_or(output), inputs);
        Ok(Verifier {
            options,
            lowered: false,
            device,
            pictures,
            idle: Mutex::new(vec![child]),
            counts: Mutex::default(),
        })
    }

    pub fn with(self, LoweredFlag { lowered }: LoweredFlag) -> Verifier<'a> {
        Verifier { lowered, ..self }
    }

    /// Compares one pipeline. In a batch it has a `name`, which is also the folder of its pictures.
    pub fn compare(
        &self,
        name: Option<&str>,
        changes: Vec<Change>,
        link: &stagelink::Options,
    ) -> Result<Finding, Failure> {
        let idle = locked(&self.idle).pop();
        let mut child = idle.map_or_else(|| spawn(self.options).map(|(child, _)| child), Ok)?;
        let result = child.ask(&self.job(changes, link));
        stop_if_interrupted()?;
        if result.is_ok() {
            locked(&self.idle).push(child);
        }
        let finding = match result {
            Ok(Answer::Judged { verdict, detail, pictures }) => {
                Finding { verdict, detail, pictures: self.save(name, &pictures)? }
            }
            Ok(Answer::Refused(why)) => return Err(Failure::new(why)),
            Err(Loss { cause, in_new: true }) => return Err(Failure::new(format_args!("on the new stages, {cause}"))),
            Err(Loss { cause, in_new: false }) => Finding {
                verdict: Verdict::Inconclusive,
                detail: format!("on the old stages, {cause}"),
                pictures: Vec::new(),
            },
        };
        let mut counts = locked(&self.counts);
        match finding.verdict {
            Verdict::Same => counts.same += 1,
            Verdict::Different => counts.different += 1,
            Verdict::Inconclusive => counts.inconclusive += 1,
        }
        Ok(finding)
    }

    /// As [`Self::compare`], for stages that are not written yet: a difference is a failure.
    pub fn approve(
        &self,
        name: Option<&str>,
        changes: Vec<Change>,
        link: &stagelink::Options,
    ) -> Result<Finding, Failure> {
        match self.compare(name, changes, link)? {
            finding if finding.verdict == Verdict::Different => Err(Failure::new(finding).within("not written")),
            finding => Ok(finding),
        }
    }

    fn job(&self, changes: Vec<Change>, link: &stagelink::Options) -> Job {
        let plain = |each: &Specialization| (each.stage.extension().to_owned(), each.id, each.value.clone());
        Job {
            changes,
            specializations: link.specializations.iter().map(plain).collect(),
            move_resources: link.move_resources,
            no_fragment: link.no_fragment,
            scenes: self.options.scenes.get(),
            seed: self.options.seed,
            bitwise: self.options.bitwise,
            lowered: self.lowered,
        }
    }

    fn save(&self, name: Option<&str>, pictures: &[Vec<u8>]) -> Result<Vec<String>, Failure> {
        let files = PICTURE_NAMES.iter().zip(pictures).map(|(name, bytes)| OutputFile { name: Path::new(name), bytes });
        if pictures.is_empty() {
            return self.pictures.remove(name, PICTURE_NAMES[0]).map(|()| Vec::new());
        }
        let paths = self.pictures.write(name, name.as_slice(), &files.collect::<Vec<_>>())?;
        Ok(paths.iter().map(|path| path.display().to_string()).collect())
    }

    pub fn counts(&self) -> Counts {
        *locked(&self.counts)
    }

    /// A line that tells `result`, and on which device it was found.
    pub fn line(&self, result: impl fmt::Display) -> String {
        format!("{}\n", terminal::printable(&format!("verified on {}: {result}", self.device)))
    }
}

impl VerifyFlag {
    /// Opens the device if `--verify` was given. Pictures go to `output` unless the options name another folder.
    pub fn start<'a>(&'a self, output: &Path, inputs: &'a Inputs) -> Result<Option<Verifier<'a>>, Failure> {
        self.verify.then(|| Verifier::start(&self.options, output, inputs)).transpose()
    }
}

fn spawn(options: &VerifyOptions) -> Result<(Child, String), Failure> {
    Child::spawn(options.device.as_deref(), Duration::from_secs(options.timeout.get().into()))
}
