//! Comparing old and new stages on a Vulkan device, which runs in child processes so that it can fail alone.

mod child;
mod protocol;
pub mod worker;

use std::fmt;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use clap::{ArgGroup, ValueHint};
use serde::Serialize;

use self::child::{Child, Loss};
use self::protocol::{Answer, Job};
pub use self::protocol::{Change, Verdict};
use crate::failure::Failure;
use crate::input::StageFile;
use crate::output::{Inputs, OutputFile, OutputFolder, Subfolder, stop_if_interrupted};
use crate::show::terminal;

const PICTURE_NAMES: [&str; 3] = ["before.png", "after.png", "difference.png"];

/// How to compare.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Verifying")]
pub struct VerifyOptions {
    /// The Vulkan device, by its number or a part of its name [default: the most capable]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    /// Where the pictures of a difference go [default: beside the new stages]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pictures: Option<PathBuf>,
    /// How many scenes should show something
    #[arg(long, value_name = "N", default_value = "16")]
    scenes: NonZeroU32,
    /// Make up other scenes
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Allow no rounding differences at all
    #[arg(long)]
    bitwise: bool,
    /// The new stages went through the back end's passes, which redeclare blocks and may round positions differently
    #[arg(long)]
    lowered: bool,
    /// Give up on a pipeline if the driver takes this long to compile it or to draw one scene
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    timeout: NonZeroU32,
}

/// The `--verify` of the commands that write stages.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Verifying")]
#[command(group = ArgGroup::new("verifying").multiple(true).requires("verify")
    .args(["device", "pictures", "scenes", "seed", "bitwise", "lowered", "timeout"]))]
pub struct VerifyFlag {
    /// Draw the old and the new stages on a Vulkan device, and write nothing that differs
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    options: VerifyOptions,
}

impl VerifyFlag {
    /// Opens the device if `--verify` was given. Pictures go to `output` unless the options name another folder.
    pub fn start<'a>(&'a self, output: &Path, inputs: &'a Inputs) -> Result<Option<Verifier<'a>>, Failure> {
        self.verify.then(|| Verifier::start(&self.options, output, inputs)).transpose()
    }
}

/// What was found out about one pipeline.
#[derive(Serialize, Clone, Debug)]
pub struct Finding {
    pub verdict: Verdict,
    pub detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<String>,
}

impl Finding {
    /// What to warn of when the stages are written all the same.
    pub fn warning(self) -> Option<String> {
        (self.verdict == Verdict::Inconclusive).then(|| format!("verification was {self}"))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.verdict.word(), self.detail)?;
        self.pictures.last().map_or(Ok(()), |difference: &String| write!(f, "; see {difference}"))
    }
}

/// How many pipelines got each verdict.
#[derive(Serialize, Clone, Copy, Default)]
pub struct Counts {
    pub same: u64,
    pub different: u64,
    pub inconclusive: u64,
}

/// Threads may share it: each takes a child process of its own while it compares.
pub struct Verifier<'a> {
    options: &'a VerifyOptions,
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
        let (child, device): (Child, String) = options.spawn()?;
        let pictures: OutputFolder<'a> = OutputFolder::new(options.pictures.as_deref().unwrap_or(output), inputs);
        Ok(Verifier { options, device, pictures, idle: Mutex::new(vec![child]), counts: Mutex::default() })
    }

    /// Compares one pipeline. In a batch it has a `name`, which is also the folder of its pictures.
    pub fn compare(
        &self,
        name: Option<&str>,
        changes: Vec<Change>,
        link: &stagelink::Options,
    ) -> Result<Finding, Failure> {
        let idle: Option<Child> = locked(&self.idle).pop();
        let mut child: Child =
            idle.map_or_else(|| self.options.spawn().map(|(child, _): (Child, String)| child), Ok)?;
        let VerifyOptions { scenes, seed, bitwise, .. } = *self.options;
        let job: Job = Job { lowered: self.options.lowered, ..Job::new(changes, link, scenes.get(), seed, bitwise) };
        let result: Result<Answer, Loss> = child.ask(&job);
        stop_if_interrupted()?;
        if result.is_ok() {
            locked(&self.idle).push(child);
        }
        let finding: Finding = match result {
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
        let mut counts: MutexGuard<'_, Counts> = locked(&self.counts);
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

    fn save(&self, name: Option<&str>, pictures: &[Vec<u8>]) -> Result<Vec<String>, Failure> {
        let files = PICTURE_NAMES
            .iter()
            .zip(pictures)
            .map(|(name, bytes): (&&str, &Vec<u8>)| OutputFile { name: Path::new(name), bytes });
        let subfolder: Option<Subfolder<'_>> =
            name.map(|name: &str| Subfolder { name: Path::new(name), is_leaf: false });
        let paths: Vec<PathBuf> = self.pictures.write(subfolder, &files.collect::<Vec<OutputFile<'_>>>())?;
        Ok(paths.iter().map(|path: &PathBuf| path.display().to_string()).collect())
    }

    pub fn counts(&self) -> Counts {
        *locked(&self.counts)
    }

    /// A line that tells `result`, and on which device it was found.
    pub fn line(&self, result: impl fmt::Display) -> String {
        format!("{}\n", terminal::printable(&format!("verified on {}: {result}", self.device)))
    }

    /// The line that ends a batch.
    pub fn summary(&self) -> String {
        let Counts { same, different, inconclusive } = self.counts();
        self.line(format_args!("{same} same, {different} different, {inconclusive} inconclusive"))
    }
}

impl VerifyOptions {
    fn spawn(&self) -> Result<(Child, String), Failure> {
        Child::spawn(self.device.as_deref(), Duration::from_secs(self.timeout.get().into()))
    }
}

impl Change {
    /// Each of `files` with the module that replaces it.
    pub fn all(files: &[StageFile], modules: &[Vec<u32>]) -> Vec<Change> {
        let change = |(file, after): (&StageFile, &Vec<u32>)| Change {
            before: file.words.clone(),
            after: after.clone(),
            entries: file.entries.clone(),
        };
        files.iter().zip(modules).map(change).collect()
    }
}
