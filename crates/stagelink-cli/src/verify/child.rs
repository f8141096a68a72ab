//! The parent's end of a child process that holds the device.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{env, thread};

use super::protocol::{Answer, Job, MARK, Message, WORKER_ARGUMENT};
use crate::failure::Failure;
use crate::terminal;

/// Opening a device may take this long, however short the time for a scene.
const STARTUP: Duration = Duration::from_secs(120);

/// It is killed when it is dropped.
pub struct Child {
    process: process::Child,
    input: ChildStdin,
    messages: Receiver<Message>,
    timeout: Duration,
}

/// Why a child gave no answer, and which stages the driver was working on.
pub struct Loss {
    pub cause: String,
    pub in_new: bool,
}

impl Child {
    /// Starts a child, and gives the name of its device.
    pub fn spawn(device: Option<&str>, timeout: Duration) -> Result<(Child, String), Failure> {
        let cannot_start = |error: io::Error| Failure::new(error).within("cannot start a process to verify in");
        let mut command = Command::new(env::current_exe().map_err(cannot_start)?);
        command.arg(WORKER_ARGUMENT).args(device);
        // Without threads of its own, lavapipe runs atomics in one order.
        command.env("LP_NUM_THREADS", env::var_os("LP_NUM_THREADS").unwrap_or("0".into()));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(cannot_start)?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || listen(output, &sender));
        let mut child = Child { process, input, messages, timeout };
        match child.receive(STARTUP).map_err(Failure::new)? {
            Message::Ready(device) => Ok((child, device)),
            _ => Err(Failure::new("the verifying process did not open a device")),
        }
    }

    pub fn ask(&mut self, job: &Job) -> Result<Answer, Loss> {
        let line = serde_json::to_string(job).expect("a job has only string keys") + "\n";
        // If the child has died, its silence says so.
        let _ = self.input.write_all(line.as_bytes());
        let mut in_new = false;
        loop {
            match self.receive(self.timeout).map_err(|cause| Loss { cause, in_new })? {
                Message::Answer(answer) => return Ok(answer),
                Message::Working { on_new } => in_new = on_new,
                Message::Ready(_) | Message::Broken(_) => {}
            }
        }
    }

    fn receive(&mut self, timeout: Duration) -> Result<Message, String> {
        match self.messages.recv_timeout(timeout) {
            Ok(Message::Broken(why)) => Err(why),
            Ok(message) => Ok(message),
            Err(RecvTimeoutError::Timeout) => Err(format!("the driver gave no answer in {} s", timeout.as_secs())),
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.process.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
                Err(format!("the driver crashed ({status})"))
            }
        }
    }
}

/// Passes on the child's messages. Whatever else it prints comes from the driver or a layer.
fn listen(output: ChildStdout, sender: &Sender<Message>) {
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let (printed, json) = line.split_once(MARK).unwrap_or((&line, ""));
        if !printed.trim().is_empty() {
            terminal::complain("driver", printed, "");
        }
        if serde_json::from_str(json).is_ok_and(|message| sender.send(message).is_err()) {
            return;
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
