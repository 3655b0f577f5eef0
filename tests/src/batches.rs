//! One batch pipelet under two manifests: one that says `perRecord`, and one that does not.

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
}

impl BatchPipelet for Batches {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, batch: &mut Batch) -> Result<()> {
        let size = batch.records().len();
        for index in 0..size {
            let record = &mut batch.records()[index];
            if let Some(attribute) = &settings.size_attribute {
                record.set(attribute, size);
            }
            if record.id().zip(settings.fail_on.as_deref()).is_some_and(|(id, part)| id.contains(part)) {
                batch.fail(index, Error::new("rejected"));
            }
        }
        Ok(())
    }
}
