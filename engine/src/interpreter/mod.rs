//! The one interpreter. A step takes an [`Instance`] and one [`Event`], and gives [`Effect`]s.
//! It reads no clock and does no I/O; a driver carries the effects out.

mod alarms;
mod arena;
mod assign;
mod assign_records;
mod compensation;
mod correlation;
mod endpoints;
mod faults;
mod flow;
mod for_each;
mod frames;
mod functions;
mod inbound;
mod inspection;
mod instance;
mod machine;
mod outbound;
mod pipelet;
mod prospects;
mod rewrite;
mod scope;
mod termination;
pub(crate) mod time;
mod variables;

use jiff::Timestamp;
use pipelet_api::Text;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use correlation::Key;
pub use instance::{Ending, Instance, Ticket};
pub use machine::{Observer, Step};
pub(crate) use prospects::{
    Destination, MOST_BUFFERED, Prospect, not_found, route, too_many_waiting, unknown_event,
};
pub use time::Due;

use crate::program::Initiate;
use crate::{ActivityId, Blackboard, Endpoint, Fault, Handle, Handles, Message};

/// Names a message that was sent to an instance, for its reply. The driver chooses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId(pub u64);

/// The endpoints that a message is for: one operation, on each partner link that its port serves.
pub type Address = SmallVec<[Endpoint; 4]>;

/// What routing needs to know of a message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub request: RequestId,
    pub address: Address,
    /// Its value for each correlation set that an inbound activity at that address uses.
    pub keys: Vec<Key>,
}

/// A message for an instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub label: Label,
    pub message: Message,
}

/// Something that happens to an instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// A message for one of the program's start activities. It begins the instance anew.
    Start(Delivery),
    /// A later message. The instance keeps it until an activity takes it.
    Deliver(Delivery),
    /// The answer to [`Effect::CallPipelet`]: the resulting records, with failed ones still in place.
    PipeletReturned { ticket: Ticket, records: Handles, failures: Vec<(Handle, Fault)> },
    /// The answer to [`Effect::Invoke`]. A one-way operation is answered with an empty message.
    PartnerAnswered { ticket: Ticket, answer: Result<Message, Fault> },
    /// The answer to [`Effect::SetTimer`], with the time that it was due.
    TimerFired { ticket: Ticket, due: Timestamp },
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
    /// `address` is one that an `assign` has put in the place of the deployed one.
    Invoke {
        ticket: Ticket,
        endpoint: Endpoint,
        address: Option<Text>,
        message: Message,
    },
    /// With `is_last`, the instance will do nothing more but end.
    Reply {
        request: RequestId,
        answer: Result<Message, Fault>,
        is_last: bool,
    },
    SetTimer {
        ticket: Ticket,
        due: Due,
    },
    /// The answer to an earlier effect is no longer wanted. An instance that ends wants none.
    Cancel(Ticket),
}

/// The few things that a step must ask or tell as it runs. The defaults suit an instance that is alone.
pub(crate) trait Surroundings {
    /// The error is the instance that holds the key. This one holds those of its [keys](Instance::keys)
    /// that are left after the step.
    fn claim(&self, _: &Key, _: Initiate) -> Result<(), u64> {
        Ok(())
    }

    /// Completes a buffered message that an activity is about to take, if the driver has kept it apart.
    /// Tells whether it could.
    fn fetch(&self, _: &mut Delivery, _: &mut Blackboard) -> bool {
        true
    }

    /// Whether a style sheet may go on.
    fn has_time(&self) -> bool {
        true
    }

    fn notice(&self, _: ActivityId, _: Notice<'_>) {}
}

/// What has happened to an activity, beside its start.
pub(crate) enum Notice<'a> {
    Received,
    Faulted(&'a Fault),
    Terminated,
}

/// The surroundings of an instance that is alone, and has until then.
pub(crate) struct Deadline(pub(crate) Option<std::time::Instant>);

impl Surroundings for Deadline {
    fn has_time(&self) -> bool {
        self.0.is_none_or(|deadline| std::time::Instant::now() < deadline)
    }
}
