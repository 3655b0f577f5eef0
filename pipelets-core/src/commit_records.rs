use pipelet_api::{Call, Host, Pipelet, Record, Result};

pipelet_api::register!(Pipelet: CommitRecords, "CommitRecordsPipelet.json");

/// Records lie on the blackboard whole, so there is no store to commit them to.
struct CommitRecords;

impl Pipelet for CommitRecords {
    type Settings = ();

    fn configure((): &(), _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, (): &(), _: &mut Record, _: &mut Call) -> Result<()> {
        Ok(())
    }
}
