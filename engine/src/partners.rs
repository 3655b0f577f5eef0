//! The way out, for an `invoke` that no process here answers.

use std::sync::Arc;
use std::time::Duration;

use pipelet_api::Text;

use crate::{Endpoint, Fault, Operation, Parcel, Port, Process};

/// How many calls one instance or pipeline call has under way. More wait their turn.
pub(crate) const MOST_CALLS_AT_ONCE: usize = 64;

/// What a host implements to reach other systems.
pub trait Partners: Send + Sync {
    /// Blocks until the partner has answered. A one-way operation gives an empty parcel.
    fn call(&self, call: PartnerCall) -> Result<Parcel, Fault>;
}

pub struct PartnerCall {
    pub(crate) caller: Arc<Process>,
    pub(crate) endpoint: Endpoint,
    pub(crate) reassigned: Option<Text>,
    pub parcel: Parcel,
    pub time_left: Duration,
    /// The same each time that a durable instance makes this call again.
    pub idempotency_key: Option<Text>,
}

impl PartnerCall {
    pub fn operation(&self) -> &Operation {
        self.caller.program.operation(self.endpoint)
    }

    /// The port whose binding applies, and the address to call.
    pub fn destination(&self) -> Result<(&Port, &str), Fault> {
        let port = self.caller.partner(self.endpoint).and_then(|partner| partner.port.as_ref()).ok_or_else(
            || {
                let link = &self.operation().partner_link;
                Fault::partner_failure(format_args!(
                    "the partner link `{link}` leads to no deployed process and no SOAP port"
                ))
            },
        )?;
        Ok((port, self.reassigned.as_deref().unwrap_or(&port.address)))
    }
}
