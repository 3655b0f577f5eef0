//! Copying a document without some of its text.

use super::{Document, Entry, NodeRef, Serial, Span};
use crate::{Node, NodeKind};

impl Document {
    /// A copy that keeps IDs and source offsets. `is_dropped` is asked about each text node.
    pub(crate) fn without_text(&self, mut is_dropped: impl FnMut(NodeRef<'_>) -> bool) -> Self {
        let mut text = String::with_capacity(self.text.len());
        let mut entries = Vec::with_capacity(self.entries.len());
        // For each entry and for the end: how many entries, and how much text, are kept before it.
        let mut kept_before = Vec::with_capacity(self.entries.len() + 1);
        for (index, &entry) in (0..).zip(&self.entries) {
            kept_before.push((entries.len() as u32, text.len()));
            let node = self.node(index);
            match node.kind() {
                NodeKind::Text if is_dropped(node) => {}
                NodeKind::Text => {
                    entries.push(Entry { value: Span::append(&mut text, node.text()), ..entry })
                }
                NodeKind::Root | NodeKind::Element => {
                    entries.push(Entry { value: Span { start: text.len(), end: 0 }, ..entry });
                }
                _ => entries.push(entry),
            }
        }
        kept_before.push((entries.len() as u32, text.len()));

        for entry in &mut entries {
            let (end, text_end) = kept_before[entry.end as usize];
            (entry.parent, entry.end) = (kept_before[entry.parent as usize].0, end);
            if matches!(self.labels[entry.label as usize].kind, NodeKind::Root | NodeKind::Element) {
                entry.value.end = text_end;
            }
        }
        Self {
            entries,
            text,
            labels: self.labels.clone(),
            strings: self.strings.clone(),
            ids: self.ids.iter().map(|&id| kept_before[id as usize].0).collect(),
            unparsed_entities: self.unparsed_entities.clone(),
            serial: Serial::next(),
        }
    }
}
