//! Trees are immutable, so that variables can share them. A copy builds a new one.

use std::borrow::Cow;

use millrace_xml::{Builder, Document, Node, NodeKind};

use crate::data::View;

/// What takes the place of a target's content.
pub(super) enum Replacement<'a> {
    /// Its attributes and children replace those of an element.
    Element { element: View<'a>, keep_its_name: bool },
    /// It replaces an element's children, or the value of an attribute or text node.
    Text(Cow<'a, str>),
}

/// A copy of the element `root`, with `target` replaced.
pub(super) fn rewrite<'a>(root: View<'a>, target: View<'a>, replacement: Replacement<'a>) -> Document {
    let mut lineage = vec![target];
    while let Some(parent) = lineage.last().filter(|last| **last != root).and_then(|last| last.parent()) {
        lineage.push(parent);
    }
    let text = match &replacement {
        Replacement::Text(text) => text,
        Replacement::Element { .. } => "",
    };
    let open = |builder: &mut Builder, named: View<'a>, element: View<'a>| {
        builder.start_element(named.name());
        builder.copy_namespaces(element);
        for attribute in element.attributes() {
            let is_target = attribute == target;
            builder
                .attribute(attribute.name(), &if is_target { text.into() } else { attribute.string_value() });
        }
    };

    let mut builder = Builder::new();
    for pair in lineage.windows(2).rev() {
        let (child, parent) = (pair[0], pair[1]);
        open(&mut builder, parent, parent);
        parent.children().take_while(|sibling| *sibling != child).for_each(|sibling| builder.copy(sibling));
    }
    match (target.kind(), &replacement) {
        (NodeKind::Element, &Replacement::Element { element, keep_its_name }) => {
            open(&mut builder, if keep_its_name { element } else { target }, element);
            element.children().for_each(|child| builder.copy(child));
            builder.end_element();
        }
        (NodeKind::Element, Replacement::Text(_)) => {
            open(&mut builder, target, target);
            builder.text(text);
            builder.end_element();
        }
        (NodeKind::Text, _) => builder.text(text),
        _ => {}
    }
    for pair in lineage.windows(2) {
        let (child, parent) = (pair[0], pair[1]);
        parent
            .children()
            .skip_while(|sibling| *sibling != child)
            .skip(1)
            .for_each(|sibling| builder.copy(sibling));
        builder.end_element();
    }
    builder.finish()
}
