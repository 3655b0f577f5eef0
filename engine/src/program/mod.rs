//! A compiled process: immutable, with every name resolved to an index.

mod control;
mod data;
mod messaging;

use std::fmt;
use std::sync::Arc;

use millrace_xml::QName;
use millrace_xml::xsd::Schemas;
use serde::{Deserialize, Serialize};

pub(crate) use control::*;
pub(crate) use data::*;
pub(crate) use messaging::*;
pub use messaging::{Endpoint, Operation, Role};

use crate::data::Demand;
use crate::source::Source;
use crate::wsdl::Definitions;

/// An activity's place in its program. The process is the first, and each is followed by all that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ActivityId(pub(crate) u32);

impl ActivityId {
    pub(crate) const PROCESS: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A compiled process.
pub struct Program {
    pub(crate) name: QName,
    pub(crate) source: Arc<Source>,
    pub(crate) definitions: Definitions,
    pub(crate) activities: Vec<Activity>,
    pub(crate) slots: Vec<Slot>,
    /// The slots of the variables that it declares.
    pub(crate) variables: Vec<SlotId>,
    pub(crate) shortcuts: Vec<Shortcut>,
    pub(crate) functions: Vec<Function>,
    pub(crate) links: Vec<Link>,
    pub(crate) partner_links: Vec<PartnerLink>,
    pub(crate) operations: Vec<Operation>,
    pub(crate) sets: Vec<CorrelationSet>,
    /// The activities that take messages.
    pub(crate) inbounds: Vec<ActivityId>,
    /// Its instances must be known to each other, or to a second message.
    pub(crate) converses: bool,
    /// Present if something validates.
    pub(crate) schemas: Option<Schemas>,
}

/// An activity as it is written, or one that stands for a handler, a branch or an activity's links.
pub(crate) struct Activity {
    /// Its `name`, or else that of its element.
    pub(crate) name: String,
    /// Where its element starts in the source.
    pub(crate) offset: usize,
    pub(crate) parent: Option<ActivityId>,
    /// The first activity after it that it does not hold.
    pub(crate) end: ActivityId,
    /// What its frame runs once it has completed. `None` where the frame ends.
    pub(crate) next: Option<ActivityId>,
    pub(crate) kind: Kind,
    /// The links that lead out of it, which become false if it never runs or finishes.
    pub(crate) leaving: Vec<LinkId>,
    /// The attributes that any expression can still read once this has run.
    pub(crate) demand_after: Demand,
}

impl Program {
    pub(crate) fn new(name: QName, source: Arc<Source>, definitions: Definitions) -> Self {
        Self {
            name,
            source,
            definitions,
            activities: Vec::new(),
            slots: Vec::new(),
            variables: Vec::new(),
            shortcuts: Vec::new(),
            functions: Vec::new(),
            links: Vec::new(),
            partner_links: Vec::new(),
            operations: Vec::new(),
            sets: Vec::new(),
            inbounds: Vec::new(),
            converses: false,
            schemas: None,
        }
    }

    /// The process's name.
    pub fn name(&self) -> &QName {
        &self.name
    }

    #[inline]
    pub(crate) fn activity(&self, id: ActivityId) -> &Activity {
        &self.activities[id.index()]
    }

    pub(crate) fn activities(&self) -> impl Iterator<Item = (ActivityId, &Activity)> {
        (0..).map(ActivityId).zip(&self.activities)
    }

    /// Whether `inner` is `outer`, or lies in it.
    pub(crate) fn holds(&self, outer: ActivityId, inner: ActivityId) -> bool {
        (outer..self.activity(outer).end).contains(&inner)
    }

    /// The activities around one, the nearest first.
    pub(crate) fn enclosing(&self, id: ActivityId) -> impl Iterator<Item = ActivityId> {
        std::iter::successors(self.activity(id).parent, |id| self.activity(*id).parent)
    }

    /// # Panics
    /// If the activity is no scope.
    #[inline]
    pub(crate) fn scope(&self, id: ActivityId) -> &Scope {
        match &self.activity(id).kind {
            Kind::Scope(scope) => scope,
            _ => unreachable!("only a scope has runs"),
        }
    }

    #[inline]
    pub(crate) fn slot(&self, id: SlotId) -> &Slot {
        &self.slots[id.0 as usize]
    }

    pub(crate) fn link(&self, id: LinkId) -> &Link {
        &self.links[id.0 as usize]
    }

    /// All the numbering that a stored instance relies on.
    pub(crate) fn layout(&self) -> Vec<u8> {
        let activities = Vec::from_iter(self.activities.iter().map(|it| (it.offset, it.end, it.next)));
        let slots = Vec::from_iter(self.slots.iter().map(|slot| (&slot.name, slot.scope, slot.offset)));
        let links = Vec::from_iter(self.links.iter().map(|link| (link.scope, link.offset)));
        let operations =
            Vec::from_iter(self.operations.iter().map(|it| (&it.partner_link, &it.signature.name)));
        crate::store::encode(&(
            activities,
            slots,
            links,
            operations,
            Vec::from_iter(self.sets.iter().map(|set| &set.path)),
        ))
    }

    /// Whether it stands for an element of the process, and is no helper of another that does.
    pub(crate) fn is_written(&self, id: ActivityId) -> bool {
        !matches!(self.activity(id).kind, Kind::Linked(_) | Kind::Until(_))
    }

    pub(crate) fn name_and_line(&self, id: ActivityId) -> (String, usize) {
        (self.activity(id).name.clone(), self.source.line(self.activity(id).offset))
    }

    /// `Process/activity@line`, as SMILA names a place.
    pub fn describe(&self, id: ActivityId) -> impl fmt::Display {
        let activity = self.activity(id);
        fmt::from_fn(|f| {
            write!(f, "{}/{}@{}", self.name.local, activity.name, self.source.line(activity.offset))
        })
    }
}
