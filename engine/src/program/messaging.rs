//! Partner links, operations, and the activities that send and take messages.

use std::sync::Arc;

use millrace_xml::QName;
use serde::{Deserialize, Serialize};

use super::data::Copy;
use super::{ActivityId, Kind, Program, SlotId};
use crate::wsdl::{Alias, Comparison, Signature};

/// One operation of one role of a partner link, by its place in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Endpoint(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Mine,
    Partner,
}

/// Partner links of one name and type count as one here, since `deploy.xml` cannot tell them apart.
#[derive(Debug)]
pub struct Operation {
    pub partner_link: String,
    pub role: Role,
    pub port_type: QName,
    pub signature: Signature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PartnerLinkId(pub(crate) u32);

pub(crate) struct PartnerLink {
    pub(crate) name: String,
    pub(crate) scope: ActivityId,
    pub(crate) mine: Option<Side>,
    pub(crate) partner: Option<Side>,
    /// For the partner's endpoint reference, if an `assign` can set it.
    pub(crate) slot: Option<SlotId>,
}

pub(crate) struct Side {
    pub(crate) port_type: QName,
    /// Deployment fills it in.
    pub(crate) address: Option<String>,
}

/// A message exchange. Number 0 is the default one of its scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Exchange {
    pub(crate) scope: ActivityId,
    pub(crate) number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct SetId(pub(crate) u32);

pub(crate) struct CorrelationSet {
    pub(crate) name: String,
    /// What all versions of the process call it: its name, behind those of the scopes around it.
    pub(crate) path: pipelet_api::Text,
    pub(crate) slot: SlotId,
    /// An inbound activity uses it, so its value belongs to one instance.
    pub(crate) is_key: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Initiate {
    No,
    Yes,
    Join,
}

pub(crate) struct Correlation {
    pub(crate) set: SetId,
    pub(crate) initiate: Initiate,
    pub(crate) properties: Vec<Property>,
}

/// Where a message has one property of a correlation set.
pub(crate) struct Property {
    pub(crate) name: QName,
    pub(crate) part: usize,
    pub(crate) alias: Arc<Alias>,
    pub(crate) comparison: Comparison,
}

/// How an activity holds one message.
#[derive(Default)]
pub(crate) struct Payload {
    /// In the order of the message's parts.
    pub(crate) parts: Vec<SlotId>,
    /// What `toParts` or `fromParts` copy between variables and those slots.
    pub(crate) copies: Vec<Copy>,
    pub(crate) correlations: Vec<Correlation>,
}

/// What ties a request to its reply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Channel {
    pub(crate) endpoint: Endpoint,
    pub(crate) partner_link: PartnerLinkId,
    pub(crate) exchange: Exchange,
}

pub(crate) struct Inbound {
    pub(crate) channel: Channel,
    pub(crate) payload: Payload,
    pub(crate) starts: bool,
}

pub(crate) struct Reply {
    pub(crate) channel: Channel,
    pub(crate) payload: Payload,
    /// The name of the fault that it is, and of that fault's message.
    pub(crate) fault: Option<(QName, QName)>,
}

pub(crate) struct Invoke {
    pub(crate) endpoint: Endpoint,
    pub(crate) partner_link: PartnerLinkId,
    pub(crate) request: Payload,
    /// Empty for a one-way operation.
    pub(crate) response: Payload,
}

impl Kind {
    #[inline]
    pub(crate) fn as_inbound(&self) -> Option<&Inbound> {
        match self {
            Self::Receive(inbound) | Self::OnMessage(inbound, _) | Self::OnEvent(inbound, _) => Some(inbound),
            _ => None,
        }
    }
}

impl PartnerLink {
    pub(crate) fn side(&self, role: Role) -> Option<&Side> {
        if role == Role::Mine { self.mine.as_ref() } else { self.partner.as_ref() }
    }
}

impl Role {
    pub(crate) fn attribute(self) -> &'static str {
        if self == Self::Mine { "myRole" } else { "partnerRole" }
    }
}

impl Program {
    #[inline]
    pub fn operation(&self, endpoint: Endpoint) -> &Operation {
        &self.operations[endpoint.0 as usize]
    }

    pub fn operations(&self) -> impl Iterator<Item = (Endpoint, &Operation)> {
        (0..).map(Endpoint).zip(&self.operations)
    }

    #[inline]
    pub(crate) fn partner_link(&self, id: PartnerLinkId) -> &PartnerLink {
        &self.partner_links[id.0 as usize]
    }

    pub(crate) fn set(&self, id: SetId) -> &CorrelationSet {
        &self.sets[id.0 as usize]
    }

    pub(crate) fn inbounds(&self) -> impl Iterator<Item = (ActivityId, &Inbound)> {
        self.inbounds.iter().filter_map(|id| Some((*id, self.activity(*id).kind.as_inbound()?)))
    }

    pub(crate) fn takes_several_messages_or_keys(&self) -> bool {
        let starts = self.inbounds().filter(|(_, inbound)| inbound.starts);
        // The branches of one `pick` exclude each other.
        let mut start_activities: Vec<_> = starts
            .map(|(id, _)| match self.activity(id) {
                super::Activity { kind: Kind::OnMessage(..), parent: Some(pick), .. } => *pick,
                _ => id,
            })
            .collect();
        start_activities.dedup();
        start_activities.len() > 1
            || self.inbounds().any(|(_, inbound)| !inbound.starts || !inbound.payload.correlations.is_empty())
    }
}
