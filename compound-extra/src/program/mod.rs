//! Compounds that an external program unpacks.

mod confinement;
mod execution;
mod help;
mod scratch;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use pipelet_api::{Attachment, CompoundHandler, Host, Member, MemberContent, Members, Result};
use walkdir::{DirEntry, WalkDir};

pub use help::HelpHandler;

use execution::{Bounds, Failure};
use scratch::Scratch;

const INPUT: &str = "{input}";
const OUTPUT: &str = "{output}";

/// The compound handler that runs a configured program.
pub struct ProgramHandler {
    program: PathBuf,
    settings: Settings,
    working_directory: PathBuf,
    host: Host,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    program: Option<PathBuf>,
    #[serde(default, rename = "argument")]
    arguments: Vec<String>,
    timeout: Option<u64>,
    working_directory: Option<PathBuf>,
    max_expansion: Option<u64>,
    free_expansion: Option<u64>,
}

impl CompoundHandler for ProgramHandler {
    type Settings = Settings;

    fn configure(settings: Settings, host: &Host) -> Result<Self> {
        let program = settings.program.clone().ok_or(Failure::NoProgram)?;
        let folder =
            std::path::absolute(settings.working_directory.clone().unwrap_or_else(std::env::temp_dir))?;
        Scratch::clear_leftovers(&folder);
        Ok(Self { program, settings, working_directory: folder, host: host.clone() })
    }

    fn open(&self, name: &str, content: &Attachment) -> Result<Members> {
        self.host.check_program(&self.program)?;
        let no_room = |cause| Failure::Scratch { folder: self.working_directory.clone(), cause };
        let (scratch, start) = (Scratch::new(&self.working_directory).map_err(no_room)?, SystemTime::now());
        let input = scratch.input(name);
        let size = io::copy(&mut content.reader()?, &mut File::create_new(&input).map_err(no_room)?)?;
        execution::run(self.command(&input, &scratch)?, &scratch, self.bounds(size))?;
        let entries =
            WalkDir::new(scratch.output()).follow_root_links(false).min_depth(1).sort_by_file_name();
        let files =
            entries.into_iter().filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()));
        Ok(Members::new(files.map(move |entry| member(&entry?, &scratch.output(), start))))
    }
}

impl ProgramHandler {
    fn command(&self, input: &Path, scratch: &Scratch) -> io::Result<Command> {
        let (program, arguments, output) = (&self.program, &self.settings.arguments, scratch.output());
        let filled = |argument: &String| {
            argument.replace(INPUT, &input.to_string_lossy()).replace(OUTPUT, &output.to_string_lossy())
        };
        let takes_file = arguments.iter().any(|argument| argument.contains(INPUT));
        // A relative path would start from the program's own folder.
        let is_bare = program.components().count() == 1;
        let mut command = Command::new(if is_bare { program.into() } else { std::path::absolute(program)? });
        command.args(arguments.iter().map(filled)).current_dir(&output).env("TMPDIR", scratch.path());
        command.env_remove(pipelet_api::TOKEN_VARIABLE).stdin(if takes_file {
            Stdio::null()
        } else {
            File::open(input)?.into()
        });
        Ok(command)
    }

    fn bounds(&self, size: u64) -> Bounds {
        let Settings { timeout, max_expansion, free_expansion, .. } = self.settings;
        let bytes = size
            .saturating_mul(max_expansion.unwrap_or(1000))
            .saturating_add(free_expansion.unwrap_or(1 << 30));
        Bounds { time: Duration::from_secs(timeout.unwrap_or(300)), bytes: bytes.saturating_add(size) }
    }
}

/// A time after `start` is only that of the unpacking.
fn member(entry: &DirEntry, folder: &Path, start: SystemTime) -> Result<Member> {
    const CLOCK_STEP: Duration = Duration::from_secs(2);
    let path = entry.path().strip_prefix(folder)?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if !entry.file_type().is_file() {
        return Ok(Member::new(path, MemberContent::Skipped));
    }
    let metadata = entry.metadata()?;
    let content = match File::open(entry.path()) {
        Ok(file) => MemberContent::Streamed(Attachment::read_once(file, Some(metadata.len()))),
        Err(cause) => MemberContent::Unreadable(cause.into()),
    };
    let modified = metadata.modified().ok().filter(|time| *time < start - CLOCK_STEP);
    let milliseconds = modified
        .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis().try_into().ok());
    Ok(Member::new(path, content).with_modified(milliseconds))
}
