//! The one interpreter. A step takes an [`Instance`] and one [`Event`], and gives [`Effect`]s.
//! It reads no clock and does no I/O; a driver carries the effects out.

mod arena;
mod assign;
mod assign_records;
mod for_each;
mod instance;
mod machine;
mod messaging;
mod pipelet;
mod rewrite;
mod scope;
#[cfg(test)]
mod tests;
mod variables;

use serde::{Deserialize, Serialize};

pub use instance::{Ending, Instance, Ticket};
pub use machine::{Observer, Step};

use crate::{ActivityId, Endpoint, Fault, Handle, Handles, Message};

/// Names a request that waits for a reply. The driver chooses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestId(pub u64);

/// Something that happens to an instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// The message of the program's start activity. It begins the instance anew.
    Start { request: RequestId, message: Message },
    /// The answer to [`Effect::CallPipelet`]: the resulting records, with failed ones still in place.
    PipeletReturned { ticket: Ticket, records: Handles, failures: Vec<(Handle, Fault)> },
    /// The answer to [`Effect::Invoke`]. A one-way operation is answered with an empty message.
    PartnerAnswered { ticket: Ticket, answer: Result<Message, Fault> },
    /// Lets an instance that [has yielded](Instance::has_yielded) go on.
    Resume,
}

/// Something that the driver must do for an instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Effect {
    /// Run the pipelet of `activity` on those of `records` that have not failed.
    CallPipelet {
        ticket: Ticket,
        activity: ActivityId,
        records: Handles,
    },
    Invoke {
        ticket: Ticket,
        endpoint: Endpoint,
        message: Message,
    },
    /// With `is_last`, the instance will do nothing more but end.
    Reply {
        request: RequestId,
        message: Message,
        is_last: bool,
    },
}
