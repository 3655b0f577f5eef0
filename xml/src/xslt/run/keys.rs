//! `key()`. A key is indexed for a tree when it is first asked for there.

use std::ops::ControlFlow;
use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::functions::Arguments;
use super::scope::{Frame, Item};
use super::{Failure, Ran, Run};
use crate::xpath::Value;
use crate::xslt::TransformErrorKind as Kind;
use crate::xslt::pattern::PathPattern;
use crate::xslt::program::{Key, Place};
use crate::{Document, Node, NodeRef, QName};

/// From a value to the indices of its nodes, in ascending order.
pub(super) type KeyIndex = HashMap<String, SmallVec<[u32; 4]>>;

impl Run<'_> {
    pub(super) fn key<'s>(
        &self,
        place: Place,
        arguments: Vec<Item<'s>>,
        sink: &mut dyn FnMut(NodeRef<'s>) -> ControlFlow<()>,
    ) -> Ran {
        let mut arguments = Arguments::from(arguments);
        let (name, key) = self.declared(&self.program.keys, "key", &arguments.string(), place)?;
        let wanted = arguments.value();
        let Some(document) = arguments.first_node()?.map(NodeRef::document) else {
            return Ok(());
        };
        let index = self.key_index(name, key, document)?;
        let find = |value: &str| index.get(value).map_or(&[][..], SmallVec::as_slice);
        let mut merged;
        let found = match wanted {
            Value::Nodes(nodes) if nodes.len() != 1 => {
                let mut values = Vec::from_iter(nodes.into_iter().map(NodeRef::text));
                values.sort_unstable();
                values.dedup();
                merged = Vec::from_iter(values.into_iter().flat_map(find).copied());
                merged.sort_unstable();
                merged.dedup();
                &merged
            }
            one => find(&one.into_string()),
        };
        let _ = found.iter().try_for_each(|&index| sink(document.node(index)));
        Ok(())
    }

    fn key_index(&self, name: &QName, key: &Key, document: &Document) -> Ran<Rc<KeyIndex>> {
        if let Some(known) = self.trees.of(document).keys.get(&key.number) {
            return known
                .clone()
                .ok_or_else(|| Failure::new(Kind::Circular { what: "the key", name: name.clone() }));
        }
        self.trees.of(document).keys.insert(key.number, None);
        let index = self.nested(|| self.build_index(key, document)).map(Rc::new);
        match &index {
            Ok(index) => self.trees.of(document).keys.insert(key.number, Some(Rc::clone(index))),
            Err(_) => self.trees.of(document).keys.remove(&key.number),
        };
        index
    }

    fn build_index(&self, key: &Key, document: &Document) -> Ran<KeyIndex> {
        let mut paths = key.definitions.iter().flat_map(|(pattern, _)| &pattern.alternatives);
        let has_attributes = paths.any(PathPattern::may_match_attributes);
        let mut index = KeyIndex::new();
        self.index_node(key, document.root(), &mut index)?;
        for node in document.root().descendants() {
            self.tick()?;
            self.index_node(key, node, &mut index)?;
            if has_attributes {
                node.attributes().try_for_each(|attribute| self.index_node(key, attribute, &mut index))?;
            }
        }
        Ok(index)
    }

    fn index_node(&self, key: &Key, node: NodeRef<'_>, index: &mut KeyIndex) -> Ran {
        let mut add = |value: &str| {
            let nodes = index.entry_ref(value).or_default();
            if nodes.last() != Some(&node.ordinal()) {
                nodes.push(node.ordinal());
            }
        };
        let frame = Frame::at(node);
        for (pattern, values) in &key.definitions {
            if self.matches(pattern, node, &frame)? {
                match self.value(values, &frame)? {
                    Value::Nodes(nodes) => nodes.into_iter().for_each(|value| add(value.text())),
                    one => add(&one.into_string()),
                }
            }
        }
        Ok(())
    }
}
