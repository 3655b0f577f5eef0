//! The engine's own time for SMILA's loop: a condition and a pipelet on each record of a call.
//! The pipelet does nothing, and the records are made and dropped outside the timing.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use millrace_engine::{
    Catalogue, Configuration, Cores, Deployer, Fault, Grouping, Parcel, PartnerCall, Partners, Runner,
};
use pipelet_api::abi::{PipeletClass, PipeletInstance};
use pipelet_api::{Call, Error, Host, Manifest, Map, Pipelet, Record, Result, testing};

const RECORDS: usize = 100_000;
const ROUNDS: usize = 15;
const MANIFEST: &str = r#"{"class":"any"}"#;

struct Nothing;

impl Pipelet for Nothing {
    type Settings = ();

    fn configure((): &(), _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, (): &(), _: &mut Record, _: &mut Call) -> Result<()> {
        Ok(())
    }
}

impl Partners for Nothing {
    fn call(&self, _: PartnerCall) -> Result<Parcel, Fault> {
        Err(Fault::partner_failure("the loop has no partner"))
    }
}

/// Every class is [`Nothing`].
struct StandIns(Manifest);

impl Catalogue for StandIns {
    fn manifest(&self, _: &str) -> Option<&Manifest> {
        Some(&self.0)
    }

    fn classes(&self) -> Vec<&str> {
        Vec::new()
    }

    fn instantiate(&self, _: &str, configuration: &Map) -> Result<PipeletInstance> {
        PipeletClass::new::<Nothing>(MANIFEST).instantiate(configuration, MANIFEST, &testing::host())
    }
}

fn main() -> Result<()> {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../bench/pipelines/loop.bpel");
    let (configuration, catalogue) = (Configuration::around_file(&file)?, StandIns(MANIFEST.parse()?));
    let mut deployer = Deployer::new(&configuration, &catalogue);
    let pipeline = deployer.pipeline_in(&file, Arc::new(Nothing));
    let pipeline = pipeline.ok_or_else(|| Error::new(format!("{:?}", deployer.diagnostics)))?;
    let cores = Cores::new(NonZeroUsize::MIN);
    let _busy = cores.occupy();
    let mut runner = Runner::new(&pipeline, &cores, Grouping::Together);
    let record = testing::record(r#"{"_recordid":"r","Title":"t","Size":1,"MimeType":"text/html"}"#)?;

    println!("| records per call | ns per record |");
    for size in [1, 10, 100, 1000, 10_000, RECORDS] {
        let mut times: Vec<Duration> = (0..ROUNDS).map(|_| round(&mut runner, &record, size)).collect();
        times.sort();
        println!("| {size} | {} |", times[ROUNDS / 2].as_nanos() / RECORDS as u128);
    }
    Ok(())
}

fn round(runner: &mut Runner<'_>, record: &Record, size: usize) -> Duration {
    let (mut input, mut results) = (vec![record.clone(); RECORDS].into_iter(), Vec::with_capacity(RECORDS));
    let start = Instant::now();
    while input.len() > 0 {
        runner.call(input.by_ref().take(size), &mut |_, result| results.push(result));
    }
    let time = start.elapsed();
    assert_eq!(results.len(), RECORDS);
    time
}
