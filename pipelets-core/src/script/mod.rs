//! JavaScript on each record, in QuickJS. A script reaches no file, program or network.

mod engine;
mod values;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pipelet_api::{Call, Error, Host, Pipelet, Record, Result, Text};
use serde::Deserialize;

use engine::Engine;

pipelet_api::register!(Pipelet: Script, "ScriptPipelet.json");

/// The built-in objects need a part of this.
const LEAST_MEMORY: usize = 1 << 20;
const DEFAULT_MEMORY: usize = 256 << 20;
/// The host's clock is coarse, and must have seen the timeout when a script is stopped.
const CLOCK_STEP: Duration = Duration::from_millis(100);

struct Script {
    source: String,
    memory: usize,
    /// An engine serves one thread at a time, so there are as many as have been in use at once.
    idle: Mutex<Vec<Engine>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    script: Option<String>,
    script_file: Option<PathBuf>,
    result_attribute: Option<Text>,
    max_memory: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
enum ScriptError {
    #[error("give either `script` or `scriptFile`")]
    NoSource,
    #[error("the script has failed: {0}")]
    Thrown(String),
    #[error("the script needs more than {0} bytes; if that is as it should be, raise maxMemory")]
    Memory(usize),
    #[error("the script has left work to a promise, which nothing waits for; do without `async` and `then`")]
    Waits,
    #[error("the script has made a value that contains itself, or is nested too deep")]
    TooDeep,
    #[error("the script has made {0}, which no record can hold")]
    Unfit(&'static str),
    #[error(transparent)]
    Engine(#[from] rquickjs::Error),
}

impl Pipelet for Script {
    type Settings = Settings;

    fn configure(settings: &Settings, host: &Host) -> Result<Self> {
        let source = match (&settings.script, &settings.script_file) {
            (Some(source), None) => source.clone(),
            (None, Some(file)) => {
                host.check_path(file)?;
                let bytes =
                    std::fs::read(file).map_err(|cause| Error::from(cause).context(file.display()))?;
                encoding_rs::UTF_8.decode(&bytes).0.into()
            }
            _ => return Err(ScriptError::NoSource.into()),
        };
        let memory = settings.max_memory.unwrap_or(DEFAULT_MEMORY).max(LEAST_MEMORY);
        let first = Engine::new(memory)?;
        first.check(&source)?;
        Ok(Self { source, memory, idle: vec![first].into() })
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = idle().pop();
        let engine = taken.map_or_else(|| Engine::new(self.memory), Ok)?;
        // An engine whose script has failed may be in any state, and is not used again.
        let outcome = engine.run(
            &self.source,
            record,
            settings.result_attribute.as_ref(),
            call.time_left().saturating_add(CLOCK_STEP),
        )?;
        idle().push(engine);
        **record = outcome.attributes;
        if outcome.is_discarded {
            call.discard();
        }
        outcome.emitted.into_iter().for_each(|attributes| call.emit(attributes.into()));
        Ok(())
    }
}
