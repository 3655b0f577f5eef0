//! Carries pipelets across the boundary.

use std::ops::Range;
use std::time::Duration;

use abi_stable::StableAbi;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::sabi_types::RMut;
use abi_stable::std_types::{RBox, RDuration, RResult, RSliceMut, RStr};

use super::objects::{RawOutcomes, RawOutcomes_TO, RawPipelet, RawPipelet_TO};
use super::overrides::Overridable;
use super::{Guarded, guard};
use crate::{Batch, BatchPipelet, Call, Error, Host, Map, Parts, Pipelet, Record, Result};

/// Where a host learns what became of the records of a call, by their index.
pub trait Outcomes {
    fn discard(&mut self, index: usize);
    /// A new record, to follow the one at `index`.
    fn emit(&mut self, index: usize, record: Record);
    /// The same for any number, which may be taken after the call has returned.
    fn emit_each(&mut self, index: usize, parts: Parts);
    fn fail(&mut self, index: usize, error: Error);
    fn time_left(&self) -> Duration;
}

struct HostSide<'a, O>(&'a mut O);

impl<O: Outcomes> RawOutcomes for HostSide<'_, O> {
    fn discard(&mut self, index: usize) {
        self.0.discard(index);
    }

    fn emit(&mut self, index: usize, record: Record) {
        self.0.emit(index, record);
    }

    fn emit_each(&mut self, index: usize, parts: Parts) {
        self.0.emit_each(index, parts);
    }

    fn fail(&mut self, index: usize, error: Error) {
        self.0.fail(index, error);
    }

    fn time_left(&self) -> RDuration {
        self.0.time_left().into()
    }
}

type PipeletObject = RawPipelet_TO<'static, RBox<()>>;

/// A pipelet's manifest, and the way to make instances of it.
#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct PipeletClass {
    manifest: RStr<'static>,
    takes_batches: bool,
    create: extern "C" fn(&Map, RStr<'_>, &Host) -> RResult<PipeletObject, Error>,
}

impl PipeletClass {
    pub const fn new<P: Pipelet>(manifest: &'static str) -> Self {
        Self { takes_batches: false, ..Self::batched::<OneByOne<P>>(manifest) }
    }

    pub const fn batched<P: BatchPipelet>(manifest: &'static str) -> Self {
        Self { manifest: RStr::from_str(manifest), takes_batches: true, create: create::<P> }
    }

    /// The JSON of the manifest that the bundle was built with.
    pub fn manifest(&self) -> &'static str {
        self.manifest.as_str()
    }

    /// `manifest` says which parameters a record may override.
    pub fn instantiate(&self, configuration: &Map, manifest: &str, host: &Host) -> Result<PipeletInstance> {
        let object = (self.create)(configuration, manifest.into(), host).into_result()?;
        Ok(PipeletInstance { object, takes_batches: self.takes_batches })
    }
}

/// A configured pipelet.
pub struct PipeletInstance {
    object: PipeletObject,
    takes_batches: bool,
}

impl PipeletInstance {
    /// If not, [`process`](Self::process) must be given one record at a time.
    #[inline]
    pub fn takes_batches(&self) -> bool {
        self.takes_batches
    }

    #[inline]
    pub fn process(&self, records: &mut [Record], outcomes: &mut impl Outcomes) {
        debug_assert!(self.takes_batches || records.len() == 1);
        let mut outcomes = HostSide(outcomes);
        self.object.process(records.into(), RawOutcomes_TO::from_ptr(&mut outcomes, TD_Opaque));
    }

    pub fn flush(&self) -> Result<()> {
        self.object.flush().into()
    }

    pub fn close(&self) -> Result<()> {
        self.object.close().into()
    }
}

extern "C" fn create<P: BatchPipelet>(
    configuration: &Map,
    manifest: RStr<'_>,
    host: &Host,
) -> RResult<PipeletObject, Error> {
    guard(|| {
        let settings = Overridable::new(configuration, manifest.parse()?)?;
        let pipelet = P::configure(settings.configured(), host)?;
        Ok(PipeletObject::from_value(Guarded::new(Configured { pipelet, settings }), TD_Opaque))
    })
    .into()
}

struct Configured<P: BatchPipelet> {
    pipelet: P,
    settings: Overridable<P::Settings>,
}

impl<P: BatchPipelet> Configured<P> {
    #[inline]
    fn process(
        &self,
        records: &mut [Record],
        first_index: usize,
        outcomes: &mut dyn RawOutcomes,
        overridden: Option<&P::Settings>,
    ) {
        let (settings, count) = (overridden.unwrap_or(self.settings.configured()), records.len());
        if let Err(error) =
            guard(|| self.pipelet.process(settings, &mut Batch { records, outcomes, first_index }))
        {
            fail_all(first_index..first_index + count, outcomes, error);
        }
    }
}

#[cold]
fn fail_all(indices: Range<usize>, outcomes: &mut dyn RawOutcomes, error: Error) {
    indices.for_each(|index| outcomes.fail(index, error.clone()));
}

impl<P: BatchPipelet> RawPipelet for Guarded<Configured<P>> {
    fn process(&self, mut records: RSliceMut<'_, Record>, mut outcomes: RawOutcomes_TO<'_, RMut<'_, ()>>) {
        let configured = self.get();
        if !records.iter().any(|record| record.contains(Record::PARAMETERS)) {
            return configured.process(&mut records, 0, &mut outcomes, None);
        }
        let mut first_index = 0;
        for alike in records.chunk_by_mut(|left, right| configured.settings.agree(left, right)) {
            let processed = guard(|| {
                let settings = configured.settings.overridden_by(&alike[0])?;
                configured.process(alike, first_index, &mut outcomes, settings.as_deref());
                Ok(())
            });
            if let Err(error) = processed {
                fail_all(first_index..first_index + alike.len(), &mut outcomes, error);
            }
            first_index += alike.len();
        }
    }

    fn flush(&self) -> RResult<(), Error> {
        guard(|| self.get().pipelet.flush()).into()
    }

    fn close(&self) -> RResult<(), Error> {
        guard(|| self.get().pipelet.close()).into()
    }
}

/// A [`Pipelet`] as a [`BatchPipelet`] whose batches hold one record.
struct OneByOne<P>(P);

impl<P: Pipelet> BatchPipelet for OneByOne<P> {
    type Settings = P::Settings;

    fn configure(settings: &P::Settings, host: &Host) -> Result<Self> {
        P::configure(settings, host).map(Self)
    }

    #[inline]
    fn process(&self, settings: &P::Settings, batch: &mut Batch) -> Result<()> {
        let mut call = Call { outcomes: batch.outcomes, index: batch.first_index };
        self.0.process(settings, &mut batch.records[0], &mut call)
    }

    fn flush(&self) -> Result<()> {
        self.0.flush()
    }

    fn close(&self) -> Result<()> {
        self.0.close()
    }
}
