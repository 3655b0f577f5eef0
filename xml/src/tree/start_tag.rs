//! The builder's start tag, held back until all its names are known and can be given prefixes.

use smallvec::SmallVec;

use super::{Arena, Binding, Span};
use crate::name::XMLNS_NAMESPACE;
use crate::{Name, NodeKind, XML_NAMESPACE};

#[derive(Default)]
pub(super) struct StartTag {
    /// What the spans below point into. It is reused, so a tag costs no allocation.
    buffer: String,
    element: Option<HeldName>,
    /// Prefixes and their namespaces.
    declarations: Vec<(Span, Span)>,
    attributes: Vec<(HeldName, Span)>,
}

#[derive(Clone, Copy)]
struct HeldName {
    namespace: Span,
    prefix: Span,
    local: Span,
}

impl StartTag {
    pub fn start(&mut self, name: Name<'_>) {
        self.buffer.clear();
        self.declarations.clear();
        self.attributes.clear();
        self.element = Some(self.hold(name));
    }

    pub fn declare(&mut self, prefix: &str, namespace: &str) {
        if may_declare(prefix, namespace) {
            let buffer = &mut self.buffer;
            self.declarations.retain(|(earlier, _)| !earlier.holds(buffer, prefix));
            self.declarations.push((Span::append(buffer, prefix), Span::append(buffer, namespace)));
        }
    }

    pub fn set_attribute(&mut self, name: Name<'_>, value: &str) {
        if name.is("", "xmlns") {
            self.declare("", value);
        } else if name.namespace == XMLNS_NAMESPACE {
            self.declare(name.local, value);
        } else {
            let attribute = (self.hold(name), Span::append(&mut self.buffer, value));
            self.attributes.push(attribute);
        }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.buffer.len() + size_of_val(&*self.attributes)
    }

    /// Opens the element in `arena`, unless that has been done.
    #[inline]
    pub fn write(&mut self, arena: &mut Arena) {
        if let Some(element) = self.element.take() {
            self.write_held(element, arena);
        }
    }

    fn write_held(&mut self, element: HeldName, arena: &mut Arena) {
        self.drop_replaced_attributes();
        let element = self.name(element);
        arena.open_element(0);

        let may_rebind = self.write_declarations(element, arena);
        let binding = bind(arena, NodeKind::Element, element, may_rebind);
        let label = arena.label(NodeKind::Element, binding, element.local);
        arena.label_element(label);

        // Binding may declare, and all declarations must come before the first attribute.
        let mut labels = SmallVec::<[u32; 8]>::new();
        for &(name, _) in &self.attributes {
            let name = self.name(name);
            let binding = bind(arena, NodeKind::Attribute, name, false);
            labels.push(arena.label(NodeKind::Attribute, binding, name.local));
        }
        for (label, (_, value)) in labels.into_iter().zip(&self.attributes) {
            arena.attribute(label, value.of(&self.buffer), false);
        }
    }

    /// Tells whether they leave the element's own prefix free. A declaration wins over that prefix,
    /// because values may hold QNames that depend on it.
    fn write_declarations(&self, element: Name<'_>, arena: &mut Arena) -> bool {
        let mut is_free = true;
        for (prefix, namespace) in &self.declarations {
            let (prefix, namespace) = (prefix.of(&self.buffer), namespace.of(&self.buffer));
            let decides_default =
                element.namespace.is_empty() || (element.prefix.is_empty() && namespace.is_empty());
            if prefix.is_empty() && decides_default {
                continue;
            }
            is_free &= prefix != element.prefix;
            if bound(arena, NodeKind::Element, prefix, namespace).is_none() {
                arena.declare(prefix, namespace);
            }
        }
        is_free
    }

    fn drop_replaced_attributes(&mut self) {
        // Names that differ in this one bit of 64 are different, which spares most tags the sorting.
        let bit = |local: &[u8]| 1u64 << ((local.len() + 7 * usize::from(*local.last().unwrap_or(&0))) % 64);
        let locals =
            self.attributes.iter().map(|(name, _)| &self.buffer.as_bytes()[name.local.start..name.local.end]);
        if locals.fold(0, |bits, local| bits | bit(local)).count_ones() as usize == self.attributes.len() {
            return;
        }
        let key = |name: HeldName| (name.local.of(&self.buffer), name.namespace.of(&self.buffer));
        // Spans grow with time, so they tell the order in which the attributes were set.
        self.attributes.sort_unstable_by_key(|&(name, value)| (key(name), std::cmp::Reverse(value.start)));
        self.attributes.dedup_by_key(|&mut (name, _)| key(name));
        self.attributes.sort_unstable_by_key(|(_, value)| value.start);
    }

    #[inline]
    fn hold(&mut self, name: Name<'_>) -> HeldName {
        HeldName {
            namespace: Span::append(&mut self.buffer, name.namespace),
            prefix: Span::append(&mut self.buffer, name.prefix),
            local: Span::append(&mut self.buffer, name.local),
        }
    }

    #[inline]
    fn name(&self, held: HeldName) -> Name<'_> {
        Name {
            namespace: held.namespace.of(&self.buffer),
            prefix: held.prefix.of(&self.buffer),
            local: held.local.of(&self.buffer),
        }
    }
}

pub(crate) fn may_declare(prefix: &str, namespace: &str) -> bool {
    !matches!(prefix, "xml" | "xmlns")
        && !matches!(namespace, XML_NAMESPACE | XMLNS_NAMESPACE)
        && (prefix.is_empty() || !namespace.is_empty())
}

#[inline]
fn bound(arena: &Arena, kind: NodeKind, prefix: &str, namespace: &str) -> Option<Binding> {
    let binding = arena.binding(kind, prefix);
    binding.filter(|&binding| arena.binds(binding, namespace))
}

/// Binds the name's own prefix if it can, else one in scope, else a new one.
#[inline]
fn bind(arena: &mut Arena, kind: NodeKind, name: Name<'_>, may_rebind: bool) -> Binding {
    match name.namespace {
        "" => bound(arena, kind, "", "").unwrap_or_else(|| arena.declare("", "")),
        _ => bind_namespace(arena, kind, name, may_rebind),
    }
}

fn bind_namespace(arena: &mut Arena, kind: NodeKind, name: Name<'_>, may_rebind: bool) -> Binding {
    let namespace = name.namespace;
    if let Some(binding) = bound(arena, kind, name.prefix, namespace) {
        return binding;
    }
    let is_free = may_rebind || arena.binding(kind, name.prefix).is_none();
    if is_free && may_declare(name.prefix, namespace) {
        return arena.declare(name.prefix, namespace);
    }
    if let Some(binding) = arena.binding_for(kind, namespace) {
        return binding;
    }
    let mut number = arena.bindings().len();
    while arena.binding(kind, &format!("ns{number}")).is_some() {
        number += 1;
    }
    arena.declare(&format!("ns{number}"), namespace)
}
