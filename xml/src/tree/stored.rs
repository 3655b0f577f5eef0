//! A document's serde form: a flat list of events.
//!
//! XML text would lose source offsets, IDs and the characters that XML cannot hold. The arena itself
//! would tie stored data to its layout, and would let damaged data point anywhere.

use std::borrow::Cow;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Arena, Document, NodeRef};
use crate::walk::{Edge, walk};
use crate::{Node, NodeKind};

type Text<'a> = Cow<'a, str>;

/// The prefix and the local name.
#[derive(Serialize, Deserialize)]
struct StoredName<'a>(Text<'a>, Text<'a>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Event<'a> {
    Start {
        name: StoredName<'a>,
        offset: u32,
        namespaces: Vec<(Text<'a>, Text<'a>)>,
        /// The name, the value, and whether it is an ID.
        attributes: Vec<(StoredName<'a>, Text<'a>, bool)>,
    },
    End,
    Text(Text<'a>),
    Comment(Text<'a>),
    Instruction(Text<'a>, Text<'a>),
    /// An unparsed entity's name and system identifier.
    Entity(Text<'a>, Text<'a>),
}

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entities =
            self.unparsed_entities.iter().map(|(name, uri)| Event::Entity(name.into(), uri.into()));
        // Binary formats need the length first.
        Vec::from_iter(entities.chain(walk(self.root()).filter_map(Event::of))).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut arena = Arena::with_capacity(0);
        for event in Vec::<Event<'_>>::deserialize(deserializer)? {
            event.replay(&mut arena)?;
        }
        if arena.is_in_element() {
            return Err(Error::custom("an element of the document never ends"));
        }
        Ok(arena.finish())
    }
}

impl<'a> Event<'a> {
    fn of(edge: Edge<NodeRef<'a>>) -> Option<Self> {
        let node = match edge {
            Edge::Enter(node) => node,
            Edge::Leave(node) => return (node.kind() == NodeKind::Element).then_some(Self::End),
        };
        Some(match node.kind() {
            NodeKind::Element => Self::Start {
                name: StoredName::of(node),
                offset: node.offset() as u32,
                namespaces: node
                    .declarations()
                    .map(|node| (node.name().local.into(), node.string_value()))
                    .collect(),
                attributes: node
                    .attributes()
                    .map(|node| (StoredName::of(node), node.string_value(), node.is_id()))
                    .collect(),
            },
            NodeKind::Text => Self::Text(node.string_value()),
            NodeKind::Comment => Self::Comment(node.string_value()),
            NodeKind::ProcessingInstruction => {
                Self::Instruction(node.name().local.into(), node.string_value())
            }
            NodeKind::Root | NodeKind::Attribute | NodeKind::Namespace => return None,
        })
    }

    fn replay<E: Error>(self, arena: &mut Arena) -> Result<(), E> {
        match self {
            Self::Start { name, offset, namespaces, attributes } => {
                arena.open_element(offset);
                for (prefix, namespace) in namespaces {
                    arena.declare(&prefix, &namespace);
                }
                let label = name.label(NodeKind::Element, arena)?;
                arena.label_element(label);
                for (name, value, is_id) in attributes {
                    let label = name.label(NodeKind::Attribute, arena)?;
                    arena.attribute(label, &value, is_id);
                }
            }
            Self::End if arena.is_in_element() => arena.close_element(),
            Self::End => return Err(E::custom("the document ends an element that is not open")),
            Self::Text(text) => arena.text(&text),
            Self::Entity(name, uri) => arena.unparsed_entity(name.into(), uri.into()),
            Self::Comment(text) => arena.comment(&text),
            Self::Instruction(target, data) => arena.processing_instruction(&target, &data),
        }
        Ok(())
    }
}

impl<'a> StoredName<'a> {
    fn of(node: NodeRef<'a>) -> Self {
        Self(node.name().prefix.into(), node.name().local.into())
    }

    fn label<E: Error>(self, kind: NodeKind, arena: &mut Arena) -> Result<u32, E> {
        let Self(prefix, local) = self;
        match arena.binding(kind, &prefix) {
            Some(binding) => Ok(arena.label(kind, binding, &local)),
            None => Err(E::custom(format_args!("the document does not declare its prefix `{prefix}`"))),
        }
    }
}
