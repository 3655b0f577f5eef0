//! One batch pipelet under two manifests: one that says `perRecord`, and one that does not.

use std::time::Duration;

use pipelet_api::{Batch, BatchPipelet, Error, Host, Result, Text};
use serde::Deserialize;

pipelet_api::register!(BatchPipelet: Batches, "Batches.json");
pipelet_api::register!(BatchPipelet: Batches, "PerRecordBatches.json");

struct Batches;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    /// The attribute that gets the size of the batch.
    size_attribute: Option<Text>,
    /// Fails the records whose ID contains this.
    fail_on: Option<Text>,
    panic_on: Option<Text>,
    /// Waits, on these records, until the call is cancelled.
    stall_on: Option<Text>,
}

impl BatchPipelet for Batches {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, batch: &mut Batch) -> Result<()> {
        let size = batch.records().len();
        batch.for_each(|record, call| {
            let has_id_with = |part: &Option<Text>| {
                record.id().zip(part.as_deref()).is_some_and(|(id, part)| id.contains(part))
            };
            assert!(!has_id_with(&settings.panic_on), "asked to");
            if has_id_with(&settings.fail_on) {
                return Err(Error::new("rejected"));
            }
            while has_id_with(&settings.stall_on) && !call.is_cancelled() {
                std::thread::sleep(Duration::from_millis(1));
            }
            if let Some(attribute) = &settings.size_attribute {
                record.set(attribute, size);
            }
            Ok(())
        });
        Ok(())
    }
}
