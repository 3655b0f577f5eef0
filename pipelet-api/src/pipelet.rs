//! What a pipelet implements, and what it can do during a call.

use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::abi::guard;
use crate::abi::objects::RawOutcomes;
use crate::{Error, Host, Parts, Record, Result, Split};

/// A step of a pipeline, which works on one record at a time.
///
/// Each `invokePipelet` gets its own instance at deployment, which many threads then call at once.
/// An error or a panic fails only the record in hand.
pub trait Pipelet: Send + Sync + Sized + 'static {
    /// The parameters, read from `proc:configuration`. Text is converted to the numbers and
    /// Booleans that the fields ask for, and one value will do for a list.
    type Settings: DeserializeOwned + Send + Sync + 'static;

    /// Runs once, at deployment. An error refuses the pipeline.
    fn configure(settings: &Self::Settings, host: &Host) -> Result<Self>;

    /// Changes `record` in place. `settings` include what the record's `_parameters` override.
    fn process(&self, settings: &Self::Settings, record: &mut Record, call: &mut Call) -> Result<()>;

    /// Makes everything that `process` has accepted durable. Other threads may be in `process` meanwhile.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// Runs once, after the last call and a `flush`.
    fn close(&self) -> Result<()> {
        Ok(())
    }
}

/// A pipelet that sees the records of a call together, to send them in one request, say.
///
/// Records whose `_parameters` give different settings come in separate batches. An error or a
/// panic fails the whole batch, so keep that for what would fail each record anyway, such as a lost
/// connection. Do each record's own work in [`Batch::for_each`], or report it with [`Batch::fail`].
pub trait BatchPipelet: Send + Sync + Sized + 'static {
    /// See [`Pipelet::Settings`].
    type Settings: DeserializeOwned + Send + Sync + 'static;

    /// See [`Pipelet::configure`].
    fn configure(settings: &Self::Settings, host: &Host) -> Result<Self>;

    /// Changes the records of `batch`, of which there is at least one, in place.
    fn process(&self, settings: &Self::Settings, batch: &mut Batch) -> Result<()>;

    /// See [`Pipelet::flush`].
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// See [`Pipelet::close`].
    fn close(&self) -> Result<()> {
        Ok(())
    }
}

/// What a [`Pipelet`] can do beside changing its record.
pub struct Call<'a> {
    pub(crate) outcomes: &'a mut dyn RawOutcomes,
    pub(crate) index: usize,
}

impl Call<'_> {
    /// Leaves the record out of the result.
    pub fn discard(&mut self) {
        self.outcomes.discard(self.index);
    }

    /// Adds a new record to the result, after this one. If this one fails, the new one goes too.
    pub fn emit(&mut self, record: Record) {
        self.outcomes.emit(self.index, record);
    }

    /// Like [`emit`](Self::emit), for parts that are made on demand, and that may each fail alone.
    ///
    /// Where it cannot change the result, the host takes them through the rest of the pipeline a few at a
    /// time, after `process` has returned. Otherwise it collects them all, for as long as there is time.
    pub fn emit_each(&mut self, parts: impl Iterator<Item = Split> + Send + 'static) {
        self.outcomes.emit_each(self.index, Parts::new(parts));
    }

    /// The time until the pipeline's timeout.
    pub fn time_left(&self) -> Duration {
        self.outcomes.time_left().into()
    }

    /// Whether the result is no longer wanted. Nothing interrupts a pipelet, so long work should ask.
    /// It may then return anything: its records fail with a timeout.
    pub fn is_cancelled(&self) -> bool {
        self.time_left().is_zero()
    }
}

/// The records that a [`BatchPipelet`] works on.
pub struct Batch<'a> {
    pub(crate) records: &'a mut [Record],
    pub(crate) outcomes: &'a mut dyn RawOutcomes,
    pub(crate) first_index: usize,
}

impl Batch<'_> {
    pub fn records(&mut self) -> &mut [Record] {
        self.records
    }

    /// Does `work` on each record. An error or a panic fails only that record.
    pub fn for_each(&mut self, mut work: impl FnMut(&mut Record, &mut Call) -> Result<()>) {
        for (record, index) in self.records.iter_mut().zip(self.first_index..) {
            if let Err(error) = guard(|| work(record, &mut Call { outcomes: self.outcomes, index })) {
                self.outcomes.fail(index, error);
            }
        }
    }

    /// The [`Call`] for the record at `index`: to discard it, add records after it, or ask the time.
    ///
    /// # Panics
    /// If the batch has no such record.
    pub fn call(&mut self, index: usize) -> Call<'_> {
        assert!(index < self.records.len(), "the batch has no record {index}");
        Call { outcomes: self.outcomes, index: self.first_index + index }
    }

    /// Fails the record at `index` alone.
    ///
    /// # Panics
    /// If the batch has no such record.
    pub fn fail(&mut self, index: usize, error: impl Into<Error>) {
        let call = self.call(index);
        call.outcomes.fail(call.index, error.into());
    }
}
