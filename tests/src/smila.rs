//! The pipelets that SMILA's own engine tests call, rebuilt from their described behaviour.

use std::time::Duration;

use pipelet_api::{Batch, BatchPipelet, Call, Error, Host, Map, Pipelet, Record, Result, Value};

pipelet_api::register!(Pipelet: Simple, "SimpleTestPipelet.json");
pipelet_api::register!(Pipelet: Splitter, "SplitterPipelet.json");
pipelet_api::register!(BatchPipelet: Search, "SearchTestPipelet.json");
pipelet_api::register!(BatchPipelet: AddLiteral, "AddLiteralPipelet.json");
pipelet_api::register!(Pipelet: Failing, "ErrorPipelet.json");

const PACKAGE: &str = "org.eclipse.smila.processing.bpel.pipelet";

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

struct Search;

impl BatchPipelet for Search {
    type Settings = ();

    fn configure((): &(), _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, (): &(), batch: &mut Batch) -> Result<()> {
        let mut titles = (0..3).map(|number| format!("Result #{number}"));
        batch.for_each(|query, call| {
            for title in titles.by_ref() {
                let mut result = query.clone();
                result.set(Record::ID, format!("{}#result{title}", query.id().unwrap_or_default()));
                result.set("title", title);
                call.emit(result);
            }
            call.discard();
            Ok(())
        });
        Ok(())
    }
}

struct AddLiteral;

impl BatchPipelet for AddLiteral {
    type Settings = ();

    fn configure((): &(), _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, (): &(), batch: &mut Batch) -> Result<()> {
        let (key, mut position) = (format!("{PACKAGE}.AddLiteralPipelet"), 0..);
        batch.for_each(|record, _| {
            let literal = Value::from(format!("SMILA #{}", position.next().unwrap_or_default()));
            let values = record
                .remove(&key)
                .map_or(literal.clone(), |old| Value::Seq([old, literal].into_iter().collect()));
            record.set(key.as_str(), values);
            Ok(())
        });
        Ok(())
    }
}

struct Failing;

impl Pipelet for Failing {
    type Settings = ();

    fn configure((): &(), _: &Host) -> Result<Self> {
        Ok(Self)
    }

    /// The plugin API has no way to return a null result, or a null or unknown ID, so those modes are errors.
    fn process(&self, (): &(), record: &mut Record, _: &mut Call) -> Result<()> {
        let settings = record.get(&format!("{PACKAGE}.ErrorPipelet")).and_then(Value::as_map);
        match settings.and_then(|settings| settings.get("mode")?.as_str()) {
            None => {}
            Some("TIMEOUT") => std::thread::sleep(Duration::from_secs(15)),
            Some("RUNTIME") => panic!("mode RUNTIME"),
            Some(mode) => return Err(Error::new(format_args!("mode {mode}"))),
        }
        Ok(())
    }
}
