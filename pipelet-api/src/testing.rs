//! Runs a pipelet or a compound handler in an ordinary test, through the same boundary as a host.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::abi::{HandlerClass, HandlerInstance, Outcomes, PipeletClass, PipeletInstance};
use crate::json::{self, RecordWriter};
use crate::{
    Attachment, BatchPipelet, Bytes, CompoundHandler, DEFAULT_NESTING_LIMIT, Error, Host, Level, Members,
    Parts, Pipelet, RandomAccess, Record, Result, Services, Split, SplitOptions, Text,
};

const BARE_MANIFEST: &str = r#"{"class":"test"}"#;

/// A record from its JSON.
pub fn record(json: &str) -> Result<Record> {
    Ok(json::parse_record(&json.into(), DEFAULT_NESTING_LIMIT)?)
}

/// A compound handler, configured from JSON.
pub fn handler<H: CompoundHandler>(configuration: &str) -> Result<HandlerInstance> {
    HandlerClass::new::<H>(BARE_MANIFEST).instantiate(&*record(configuration)?, &host())
}

/// A host that logs to standard error, allows every program and path, and spools to memory.
/// It has no data folder, knows no MIME type and opens no compound.
pub fn host() -> Host {
    Host::new(StandIn)
}

/// A configured pipelet.
pub struct Harness(PipeletInstance);

impl Harness {
    /// Configures a pipelet from JSON. It has no manifest, so records' `_parameters` have no effect.
    pub fn new<P: Pipelet>(configuration: &str) -> Result<Self> {
        Self::of_class(PipeletClass::new::<P>(BARE_MANIFEST), configuration, &host())
    }

    /// Configures a batch pipelet from JSON.
    pub fn batched<P: BatchPipelet>(configuration: &str) -> Result<Self> {
        Self::of_class(PipeletClass::batched::<P>(BARE_MANIFEST), configuration, &host())
    }

    /// Configures a class with its manifest, which `_parameters` need, and a host of your choice.
    pub fn of_class(class: PipeletClass, configuration: &str, host: &Host) -> Result<Self> {
        class.instantiate(&*record(configuration)?, class.manifest(), host).map(Self)
    }

    /// The records that `record` becomes.
    pub fn process(&self, record: Record) -> Result<Vec<Record>> {
        self.process_batch(vec![record]).remove(0)
    }

    /// Like [`process`](Self::process), from JSON to JSON Lines.
    pub fn process_json(&self, json: &str) -> Result<String> {
        let mut lines = Vec::new();
        for result in self.process(record(json)?)? {
            RecordWriter::default().write(&result, &mut lines)?;
            lines.push(b'\n');
        }
        lines.pop();
        Ok(String::from_utf8(lines)?)
    }

    /// For each record of one call, the records that it becomes.
    pub fn process_batch(&self, records: Vec<Record>) -> Vec<Result<Vec<Record>>> {
        let size = if self.0.takes_batches() { records.len().max(1) } else { 1 };
        records.chunks(size).flat_map(|batch| self.call(batch.to_vec())).collect()
    }

    /// Flushes and closes the pipelet.
    pub fn finish(self) -> Result<()> {
        self.0.flush().and_then(|()| self.0.close())
    }

    fn call(&self, mut records: Vec<Record>) -> impl Iterator<Item = Result<Vec<Record>>> + use<> {
        let mut fates = Fates(vec![Fate::default(); records.len()]);
        self.0.process(&mut records, &mut fates);
        records.into_iter().zip(fates.0).map(|(record, fate)| match fate.error {
            Some(error) => Err(error),
            None => Ok((!fate.discarded).then_some(record).into_iter().chain(fate.emitted).collect()),
        })
    }
}

#[derive(Clone, Default)]
struct Fate {
    discarded: bool,
    emitted: Vec<Record>,
    error: Option<Error>,
}

struct Fates(Vec<Fate>);

impl Outcomes for Fates {
    fn discard(&mut self, index: usize) {
        self.0[index].discarded = true;
    }

    fn emit(&mut self, index: usize, record: Record) {
        self.0[index].emitted.push(record);
    }

    /// A harness has one outcome for each record, so a part that has failed fails the whole.
    fn emit_each(&mut self, index: usize, parts: Parts) {
        for Split { record, error } in parts {
            match error.into_option() {
                Some(error) => self.fail(index, error.context(record.id().unwrap_or_default())),
                None => self.emit(index, record),
            }
        }
    }

    fn fail(&mut self, index: usize, error: Error) {
        self.0[index].error.get_or_insert(error);
    }

    fn time_left(&self) -> Duration {
        Duration::from_secs(300)
    }
}

struct StandIn;

impl Services for StandIn {
    fn log(&self, level: Level, message: &str) {
        eprintln!("{level:?}: {message}");
    }

    fn data_folder(&self) -> Result<PathBuf> {
        Err(Error::new("the test host has no data folder; make a `Host` of your own"))
    }

    fn check_program(&self, _: &Path) -> Result<()> {
        Ok(())
    }

    fn check_path(&self, _: &Path) -> Result<()> {
        Ok(())
    }

    fn mime_type(&self, _: &str, _: Option<&Attachment>) -> Result<Option<Text>> {
        Ok(None)
    }

    fn open_compound(&self, _: &str, _: &str, _: &Attachment) -> Result<Option<Members>> {
        Ok(None)
    }

    fn split(&self, _: &Record, _: &SplitOptions) -> Result<Option<Vec<Split>>> {
        Ok(None)
    }

    fn spool(&self, stream: &mut dyn Read) -> Result<RandomAccess> {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes)?;
        Ok(Bytes::from(bytes).into())
    }
}
