//! Runs a program within bounds of time and disk space.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::confinement;
use super::scratch::Scratch;

const LONGEST_PAUSE: Duration = Duration::from_millis(50);
const MESSAGE_BYTES: u64 = 500;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub time: Duration,
    pub bytes: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("the parameter `program` is missing")]
    NoProgram,
    #[error("nothing can be written in {}: {cause}; make room there, or set another WorkingDirectory", folder.display())]
    Scratch { folder: PathBuf, cause: io::Error },
    #[error("{program} cannot be started: {cause}; install it, or set the handler's `program`")]
    Start { program: String, cause: io::Error },
    #[error("{program} has failed ({status}): {message}")]
    Status { program: String, status: ExitStatus, message: String },
    #[error(
        "its program has taken more than {0} s; if that is as it should be, raise the handler's `timeout`"
    )]
    Timeout(u64),
    #[error(
        "it would unpack to more than {0} bytes, beyond the expansion limit; if you trust it, raise the handler's `maxExpansion`"
    )]
    TooLarge(u64),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub fn run(mut command: Command, scratch: &Scratch, bounds: Bounds) -> Result<(), Failure> {
    let program = command.get_program().to_string_lossy().into_owned();
    command.stdout(Stdio::null()).stderr(File::create_new(scratch.messages())?);
    let mut child = match confinement::spawn(&mut command, scratch.path()) {
        Ok(child) => child,
        Err(cause) => return Err(Failure::Start { program, cause }),
    };
    let status = supervise(&mut child, scratch, bounds)
        .inspect_err(|_| drop(child.kill().and_then(|()| child.wait())))?;
    if status.success() {
        return Ok(());
    }
    let mut message = Vec::new();
    File::open(scratch.messages())?.take(MESSAGE_BYTES).read_to_end(&mut message)?;
    let message = String::from_utf8_lossy(&message).split_whitespace().collect::<Vec<_>>().join(" ");
    Err(Failure::Status { program, status, message })
}

fn supervise(child: &mut Child, scratch: &Scratch, bounds: Bounds) -> Result<ExitStatus, Failure> {
    let (start, mut next_measure) = (Instant::now(), LONGEST_PAUSE);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let elapsed = start.elapsed();
        if elapsed > bounds.time {
            return Err(Failure::Timeout(bounds.time.as_secs()));
        }
        if elapsed >= next_measure {
            if scratch.size() > bounds.bytes {
                return Err(Failure::TooLarge(bounds.bytes));
            }
            // A folder of many files takes long to measure.
            next_measure = elapsed + (start.elapsed() - elapsed) * 4 + LONGEST_PAUSE;
        }
        thread::sleep((elapsed / 8).clamp(Duration::from_millis(1), LONGEST_PAUSE));
    }
}
