//! Interprets pipelines or hands them to child processes, counts their verdicts and saves their pictures.

use std::fmt;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use stagelink::Specialization;
use stagelink::report::Report;
use stagelink_verify::NO_DEVICE;

use super::allowances::{fixed_uniforms, rounded_varyings};
use super::child::{Child, Loss};
use super::finding::{Counts, Finding};
use super::options::{LoweredFlag, VerifyFlag, VerifyOptions};
use super::protocol::{Answer, Change, Job, Verdict};
use super::worker;
use crate::failure::Failure;
use crate::output::{Inputs, OutputFile, OutputFolder};
use crate::signals::stop_if_interrupted;
use crate::terminal;

const INCONCLUSIVE: u8 = 3;
const PICTURE_NAMES: [&str; 3] = ["before.png", "after.png", "difference.png"];

/// Threads may share it: with a device, each takes a child process of its own while it compares.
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
    /// Fails now if the device that was asked for is not there.
    pub fn start(options: &'a VerifyOptions, output: &Path, inputs: &'a Inputs) -> Result<Verifier<'a>, Failure> {
        let (child, device) = match options.device.as_deref() {
            Some(NO_DEVICE) => (None, NO_DEVICE.to_owned()),
            _ => spawn(options).map(|(child, device)| (Some(child), device))?,
        };
        let pictures = OutputFolder::new(options.pictures.as_deref().unwrap_or(output), inputs);
        Ok(Verifier {
            options,
            lowered: false,
            device,
            pictures,
            idle: Mutex::new(child.into_iter().collect()),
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
        report: &Report,
    ) -> Result<Finding, Failure> {
        let finding = match self.answer(&self.job(changes, link, report))? {
            Answer::Judged { verdict, detail, blocks_reached, pictures } => Finding {
                verdict,
                detail,
                blocks_reached,
                pictures: self.save(name, &pictures)?,
                is_refused: verdict == Verdict::Inconclusive && !self.options.allow_inconclusive,
            },
            Answer::Refused(why) => return Err(Failure::new(why)),
        };
        let mut counts = locked(&self.counts);
        match finding.verdict {
            Verdict::Same => counts.same += 1,
            Verdict::Different => counts.different += 1,
            Verdict::Inconclusive => counts.inconclusive += 1,
        }
        Ok(finding)
    }

    fn answer(&self, job: &Job) -> Result<Answer, Failure> {
        if self.device == NO_DEVICE {
            return Ok(worker::interpret(job));
        }
        let idle = locked(&self.idle).pop();
        let mut child = idle.map_or_else(|| spawn(self.options).map(|(child, _)| child), Ok)?;
        let result = child.ask(job);
        stop_if_interrupted()?;
        match result {
            Ok(answer) => {
                locked(&self.idle).push(child);
                Ok(answer)
            }
            Err(Loss { cause, in_new }) => match worker::interpret(job) {
                answer @ (Answer::Judged { verdict: Verdict::Different, .. } | Answer::Refused(_)) => Ok(answer),
                _ if in_new => Err(Failure::new(format_args!("on the new stages, {cause}"))),
                Answer::Judged { verdict, detail, blocks_reached, pictures } => {
                    let detail = format!("{detail}; not drawn: on the old stages, {cause}");
                    Ok(Answer::Judged { verdict, detail, blocks_reached, pictures })
                }
            },
        }
    }

    /// The exit status of a command that would otherwise end with `status`.
    pub fn status(&self, status: ExitCode) -> ExitCode {
        let is_refused = self.counts().inconclusive > 0 && !self.options.allow_inconclusive;
        if is_refused && status == ExitCode::SUCCESS { ExitCode::from(INCONCLUSIVE) } else { status }
    }

    /// As [`Self::compare`], for stages that are not written yet: a difference is a failure.
    pub fn approve(
        &self,
        name: Option<&str>,
        changes: Vec<Change>,
        link: &stagelink::Options,
        report: &Report,
    ) -> Result<Finding, Failure> {
        match self.compare(name, changes, link, report)? {
            finding if finding.verdict == Verdict::Different => Err(Failure::new(finding).within("not written")),
            finding => {
                finding.complain_if_refused(name);
                Ok(finding)
            }
        }
    }

    fn job(&self, changes: Vec<Change>, link: &stagelink::Options, report: &Report) -> Job {
        let plain = |each: &Specialization| (each.stage.extension().to_owned(), each.id, each.value.clone());
        Job {
            changes,
            specializations: link.specializations.iter().map(plain).collect(),
            uniforms: fixed_uniforms(report),
            rounded_varyings: rounded_varyings(report),
            // A boundary that does not fit --max-slots otherwise is linked with fast math.
            fast_math: link.is_fast_math() || (link.max_slots.is_some() && !link.exact),
            move_resources: link.move_resources,
            visible: link.visible.iter().map(ToString::to_string).collect(),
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
        let place =
            if self.device == NO_DEVICE { "without a device".to_owned() } else { format!("on {}", self.device) };
        format!("{}\n", terminal::printable(&format!("verified {place}: {result}")))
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
