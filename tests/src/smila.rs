//! The pipelets that SMILA's own engine tests call, rebuilt from their described behaviour.

use pipelet_api::{Call, Host, Map, Pipelet, Record, Result};

pipelet_api::register!(Pipelet: Simple, "SimpleTestPipelet.json");
pipelet_api::register!(Pipelet: Splitter, "SplitterPipelet.json");

struct Simple;

impl Pipelet for Simple {
    type Settings = Map;

    fn configure(_: &Map, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, configuration: &Map, record: &mut Record, _: &mut Call) -> Result<()> {
        record.extend(configuration.clone());
        Ok(())
    }
}

struct Splitter;

impl Pipelet for Splitter {
    type Settings = ();

    fn configure((): &(), _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, (): &(), record: &mut Record, call: &mut Call) -> Result<()> {
        for number in 0..3 {
            let mut fragment = record.clone();
            fragment.set(Record::ID, format!("{}#fragment{number}", record.id().unwrap_or_default()));
            call.emit(fragment);
        }
        call.discard();
        Ok(())
    }
}
