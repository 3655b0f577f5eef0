use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use pipelet_api::{Call, Host, Pipelet, Record, Result, TOKEN_VARIABLE, Text, Value};
use serde::Deserialize;

pipelet_api::register!(Pipelet: Exec, "ExecPipelet.json");

const MESSAGE_BYTES: u64 = 500;

struct Exec {
    host: Host,
    program: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    command: PathBuf,
    directory: Option<PathBuf>,
    #[serde(default)]
    parameters: Vec<String>,
    parameters_attribute: Option<Text>,
    #[serde(default)]
    allow_options: bool,
    input_attachment: Option<Text>,
    output_attachment: Option<Text>,
    error_attachment: Option<Text>,
    exit_code_attribute: Option<Text>,
    fail_on_error: Option<bool>,
}

#[derive(Debug, thiserror::Error)]
enum ExecError {
    #[error("{} cannot be started: {cause}; check `command` and `directory`", program.display())]
    Start { program: PathBuf, cause: io::Error },
    #[error("{} has failed ({status}): {message}", program.display())]
    Failed { program: PathBuf, status: ExitStatus, message: String },
    #[error(
        "the record's argument `{0}` would be taken for an option; end `parameters` with `--`, or set allowOptions"
    )]
    Option(String),
    #[error("the record's arguments must be plain values, and one is a {0}")]
    NotScalar(&'static str),
    #[error("the record has no attachment `{0}` for the program's input")]
    NoInput(Text),
}

impl Pipelet for Exec {
    type Settings = Settings;

    fn configure(Settings { command, directory, .. }: &Settings, host: &Host) -> Result<Self> {
        host.check_program(command)?;
        directory.iter().try_for_each(|directory| host.check_path(directory))?;
        // A relative path must mean the program that was checked, and not one below `directory`.
        let program =
            if command.components().count() == 1 { command.clone() } else { std::path::absolute(command)? };
        Ok(Self { host: host.clone(), program })
    }

    /// Files stand in for pipes, so that neither side can block the other.
    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let (mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = Command::new(&self.program);
        command
            .args(&settings.parameters)
            .args(settings.arguments_of(record)?)
            .stdin(settings.input_of(record)?);
        command.env_remove(TOKEN_VARIABLE).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        if let Some(directory) = &settings.directory {
            command.current_dir(directory);
        }
        let child =
            command.spawn().map_err(|cause| ExecError::Start { program: self.program.clone(), cause })?;
        let status = wait(child, call)?;
        output.rewind().and(errors.rewind())?;
        if !status.success() && settings.fail_on_error.unwrap_or(settings.exit_code_attribute.is_none()) {
            let mut message = Vec::new();
            errors.take(MESSAGE_BYTES).read_to_end(&mut message)?;
            let message = String::from_utf8_lossy(&message).trim().into();
            return Err(ExecError::Failed { program: self.program.clone(), status, message }.into());
        }
        for (name, file) in
            [(&settings.output_attachment, &mut output), (&settings.error_attachment, &mut errors)]
        {
            if let Some(name) = name {
                record.set_attachment(name, self.host.spool(file)?);
            }
        }
        if let Some(name) = &settings.exit_code_attribute {
            record.set(name, i64::from(status.code().unwrap_or(-1)));
        }
        Ok(())
    }
}

impl Settings {
    fn arguments_of(&self, record: &Record) -> Result<Vec<String>, ExecError> {
        let values = self
            .parameters_attribute
            .as_ref()
            .and_then(|name| record.get(name))
            .map_or(&[][..], Value::items);
        let takes_dashes = self.allow_options || self.parameters.iter().any(|parameter| parameter == "--");
        let argument = |value: &Value| match value.to_str().ok_or(ExecError::NotScalar(value.type_name()))? {
            text if text.starts_with('-') && !takes_dashes => Err(ExecError::Option(text.into())),
            text => Ok(text.into()),
        };
        values.iter().map(argument).collect()
    }

    fn input_of(&self, record: &Record) -> Result<Stdio> {
        let Some(name) = &self.input_attachment else { return Ok(Stdio::null()) };
        let (content, mut file) =
            (record.attachment(name).ok_or_else(|| ExecError::NoInput(name.clone()))?, tempfile::tempfile()?);
        io::copy(&mut content.reader()?, &mut file)?;
        file.rewind()?;
        Ok(file.into())
    }
}

/// It is killed at the pipeline's timeout.
fn wait(mut child: Child, call: &Call) -> io::Result<ExitStatus> {
    let start = Instant::now();
    while !call.is_cancelled() {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(
            (start.elapsed() / 16).clamp(Duration::from_micros(100), Duration::from_millis(20)),
        );
    }
    child.kill().and_then(|()| child.wait())
}
