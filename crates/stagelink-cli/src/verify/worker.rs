//! The child process: it opens the device and compares what it is sent.

use std::process::{self, ExitCode};
use std::sync::mpsc;
use std::{io, thread};

use stagelink_verify::{Error, Options, Outcome, Resource, Shader, Side, Specialization, Stage, Verifier};

use super::protocol::{Answer, Job, MARK, Message, Selector, Verdict};
use crate::terminal;

pub fn run(device: Option<&str>) -> ExitCode {
    let (sender, jobs) = mpsc::channel();
    thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        lines.map_while(|line| serde_json::from_str(&line).ok()).for_each(|job| drop(sender.send(job)));
        // The parent has gone. A driver that hangs must not outlive it.
        process::exit(0);
    });
    let error = match Verifier::new(device) {
        Ok(verifier) => {
            send(&Message::Ready(verifier.device_name().to_owned()));
            let Some(error) = jobs.iter().find_map(|job| serve(&verifier, &job).err()) else {
                return ExitCode::SUCCESS;
            };
            error
        }
        Err(error) => error,
    };
    send(&Message::Broken(error.to_string()));
    ExitCode::FAILURE
}

fn send(message: &Message) {
    let json = serde_json::to_string(message).expect("a message has only string keys");
    // If nobody listens, the end of the input follows.
    let _ = terminal::print(format!("{MARK}{json}\n").as_bytes());
}

fn serve(verifier: &Verifier, job: &Job) -> Result<(), Error> {
    let progress = |side: Side| send(&Message::Working { on_new: side == Side::After });
    send(&Message::Answer(answer(verifier, job, progress)?));
    Ok(())
}

/// Does a job without a device, which needs no child.
pub fn interpret(job: &Job) -> Answer {
    answer(&Verifier::without_device(), job, |_| {}).unwrap_or_else(|error| Answer::Refused(error.to_string()))
}

fn answer(verifier: &Verifier, job: &Job, progress: impl Fn(Side)) -> Result<Answer, Error> {
    let mut options = Options::default();
    (options.move_resources, options.no_fragment) = (job.move_resources, job.no_fragment);
    (options.fast_math, options.lowered) = (job.fast_math, job.lowered);
    (options.scenes, options.seed, options.bitwise) = (job.scenes, job.seed, job.bitwise);
    for (stage, id, value) in &job.specializations {
        options
            .specializations
            .extend(Stage::from_extension(stage).map(|stage| Specialization::new(stage, *id, value)));
    }
    (options.uniforms, options.rounded_varyings) = (job.uniforms.clone(), job.rounded_varyings.clone());
    options.visible = job.visible.iter().filter_map(|text| visible(text)).collect();
    let before = job.changes.iter().map(|change| shader(&change.before, &change.entries));
    let after = job.changes.iter().map(|change| shader(&change.after, &change.entries));
    match verifier.compare_with_progress(before, after, &options, progress) {
        Ok(outcome) => Ok(judged(outcome)),
        Err(Error::Input(why)) => Ok(Answer::Refused(why)),
        Err(error) => Err(error),
    }
}

pub fn shader<'a>(words: &'a [u32], entries: &'a [Selector]) -> Shader<'a> {
    entries.iter().fold(Shader::new(words), |shader, (name, stage)| {
        match (stage.as_deref().and_then(Stage::from_extension), name.as_deref()) {
            (Some(stage), name) => shader.entry_of(stage, name),
            (None, Some(name)) => shader.entry(name),
            (None, None) => shader,
        }
    })
}

fn visible(text: &str) -> Option<(Stage, Resource)> {
    use stagelink::report::Resource::{Binding, PushConstants};
    let given: stagelink::Visibility = text.parse().ok()?;
    let resource = match given.resource {
        Binding { set, binding, .. } => Resource::Binding(set, binding),
        PushConstants { bytes, .. } => Resource::PushConstants(bytes),
        _ => return None,
    };
    Some((Stage::from_extension(given.stage.extension())?, resource))
}

fn judged(outcome: Outcome) -> Answer {
    let verdict = match outcome.verdict {
        stagelink_verify::Verdict::Same => Verdict::Same,
        stagelink_verify::Verdict::Different => Verdict::Different,
        stagelink_verify::Verdict::Inconclusive => Verdict::Inconclusive,
    };
    let pictures = outcome.pictures.into_iter().flat_map(|all| [all.before, all.after, all.difference]);
    Answer::Judged {
        verdict,
        detail: outcome.detail,
        blocks_reached: outcome.blocks_reached,
        pictures: pictures.collect(),
    }
}
