//! Windows help files, through 7-Zip.

use pipelet_api::{Attachment, CompoundHandler, Host, Members, Result};

use super::{INPUT, ProgramHandler, Settings};

/// The exclusions are the format's own streams, such as `#SYSTEM` and `$FIftiMain`.
const ARGUMENTS: [&str; 7] = ["x", "-y", "-tchm", "-x!#*", "-x!$*", "-x!_#_*", INPUT];

/// The compound handler for CHM.
pub struct HelpHandler(ProgramHandler);

impl CompoundHandler for HelpHandler {
    type Settings = Settings;

    fn configure(mut settings: Settings, host: &Host) -> Result<Self> {
        let is_older = || which::which("7zz").is_err() && which::which("7z").is_ok();
        settings.program.get_or_insert_with(|| if is_older() { "7z" } else { "7zz" }.into());
        settings.arguments = ARGUMENTS.map(Into::into).into();
        ProgramHandler::configure(settings, host).map(Self)
    }

    fn open(&self, name: &str, content: &Attachment) -> Result<Members> {
        self.0.open(name, content)
    }
}
