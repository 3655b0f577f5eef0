//! Where the parts of a message lie in an envelope, in document and in rpc style.

use std::sync::Arc;

use millrace_engine::{
    BodyBinding, Content, Fault, Item, MessageType, OperationBinding, Parcel, PartType, Shape,
};
use millrace_xml::soap::{self, Envelope, Version};
use millrace_xml::{Builder, Document, Name, Node, NodeRef, QName};

/// One message of one operation, as a port carries it.
#[derive(Clone)]
pub struct Layout {
    message: MessageType,
    /// The element around the parts, in rpc style.
    wrapper: Option<QName>,
    /// For each part, whether it travels in the header.
    in_header: Vec<bool>,
}

#[derive(Debug, thiserror::Error)]
pub enum LayoutError {
    #[error("the message lacks its part `{part}`, which is the element `{element}`")]
    MissingPart { part: String, element: QName },
    #[error("the element `{0}` is no part of the message")]
    Surplus(QName),
    #[error("the part `{0}` is of a simple type, and must hold only text")]
    NotText(String),
    #[error("the records cannot be read: {}", .0.cause())]
    Records(Fault),
}

impl Layout {
    pub fn of_request(operation: &str, message: &MessageType, binding: &OperationBinding) -> Self {
        Self::new(message, binding.is_rpc.then(|| operation.into()), &binding.input)
    }

    pub fn of_response(operation: &str, message: &MessageType, binding: &OperationBinding) -> Self {
        Self::new(message, binding.is_rpc.then(|| format!("{operation}Response")), &binding.output)
    }

    /// The detail of a fault is always in document style.
    pub fn of_fault(message: &MessageType) -> Self {
        Self::new(message, None, &BodyBinding::default())
    }

    fn new(message: &MessageType, wrapper: Option<String>, body: &BodyBinding) -> Self {
        let is_header =
            |part: &PartType| body.headers.iter().any(|(of, name)| *of == message.name && *name == part.name);
        let wrapper = wrapper.map(|local| QName::new(&body.namespace, local));
        Self { message: message.clone(), wrapper, in_header: message.parts.iter().map(is_header).collect() }
    }

    fn parts(&self, in_header: bool) -> impl Iterator<Item = (usize, &PartType)> {
        self.message.parts.iter().enumerate().filter(move |(place, _)| self.in_header[*place] == in_header)
    }

    /// The name of the first element in a body with this message.
    pub fn first_element(&self) -> Option<QName> {
        self.wrapper.clone().or_else(|| self.parts(false).next().map(|(_, part)| own_name(part)))
    }

    /// Whether a body, or the detail of a fault, begins as one with this message does.
    pub fn opens(&self, body: NodeRef<'_>) -> bool {
        match (body.child_elements().next(), &self.wrapper, self.parts(false).next()) {
            // Clients disagree on the wrapper's namespace, and its name leaves no doubt.
            (Some(first), Some(wrapper), _) => first.name().local == wrapper.local,
            (Some(first), None, Some((_, part))) => is_part(first, part, false),
            (first, wrapper, part) => first.is_none() && wrapper.is_none() && part.is_none(),
        }
    }

    pub fn understands(&self, header: NodeRef<'_>) -> bool {
        self.parts(true).any(|(_, part)| is_part(header, part, false))
    }

    pub fn read(&self, envelope: Envelope<'_>) -> Result<Parcel, LayoutError> {
        let holder = envelope.body.child_elements().next().filter(|_| self.wrapper.is_some());
        if let Some(surplus) = holder.and_then(|_| envelope.body.child_elements().nth(1)) {
            return Err(LayoutError::Surplus(surplus.name().to_qname()));
        }
        self.read_from(holder.unwrap_or(envelope.body), envelope.headers().collect())
    }

    /// Parts may come in any order.
    pub fn read_from<'a>(
        &self,
        holder: NodeRef<'a>,
        mut headers: Vec<NodeRef<'a>>,
    ) -> Result<Parcel, LayoutError> {
        let mut body: Vec<_> = holder.child_elements().collect();
        let items = self.message.parts.iter().zip(&self.in_header).map(|(part, in_header)| {
            let (elements, is_wrapped) =
                if *in_header { (&mut headers, false) } else { (&mut body, self.wrapper.is_some()) };
            let found = elements.iter().position(|element| is_part(*element, part, is_wrapped));
            let found = found.map(|place| elements.remove(place));
            let found = match (&part.content, found) {
                (Content::Element(_), Some(accessor)) if is_wrapped => {
                    accessor.child_elements().find(|inner| part.admits(inner.name()))
                }
                _ => found,
            };
            let missing = || LayoutError::MissingPart { part: part.name.clone(), element: own_name(part) };
            item(found.ok_or_else(missing)?, part)
        });
        let items = items.collect::<Result<_, _>>()?;
        body.first().map_or(Ok(Parcel(items)), |surplus| Err(LayoutError::Surplus(surplus.name().to_qname())))
    }

    pub fn write(&self, version: Version, parcel: &Parcel) -> String {
        let headers: Vec<_> =
            self.parts(true).map(|(place, part)| element_of(&parcel.0[place], part)).collect();
        let headers: Vec<_> = headers.iter().filter_map(|header| header.root_element()).collect();
        soap::write(version, &headers, |builder| {
            if let Some(wrapper) = &self.wrapper {
                // With a prefix, so that the parts in it have no namespace.
                builder.start_element(Name { prefix: "m", ..wrapper.as_name() });
            }
            self.parts(false).for_each(|(place, part)| {
                write_part(builder, &parcel.0[place], part, self.wrapper.is_some())
            });
        })
    }
}

/// Each part as an element of its own, as the detail of a fault holds them.
pub fn elements_of(parcel: &Parcel, message: Option<&MessageType>) -> Vec<Arc<Document>> {
    let unnamed = |item: &Item| {
        item.to_element().unwrap_or_else(|| document(|builder| write_accessor(builder, item, "value")))
    };
    match message {
        Some(message) => {
            parcel.0.iter().zip(&message.parts).map(|(item, part)| element_of(item, part)).collect()
        }
        None => parcel.0.iter().map(unnamed).collect(),
    }
}

fn element_of(item: &Item, part: &PartType) -> Arc<Document> {
    document(|builder| write_part(builder, item, part, false))
}

fn document(fill: impl FnOnce(&mut Builder)) -> Arc<Document> {
    let mut builder = Builder::new();
    fill(&mut builder);
    Arc::new(builder.finish())
}

/// A part that is declared by a type has no element, and goes by its own name.
fn own_name(part: &PartType) -> QName {
    match &part.content {
        Content::Element(name) => name.clone(),
        Content::Type(_) => QName::new("", &part.name),
    }
}

fn is_part(element: NodeRef<'_>, part: &PartType, is_wrapped: bool) -> bool {
    match part.content {
        Content::Element(_) if !is_wrapped => part.admits(element.name()),
        _ => element.name().local == part.name,
    }
}

fn item(element: NodeRef<'_>, part: &PartType) -> Result<Item, LayoutError> {
    match part.shape {
        Shape::Records => Item::records(element).map_err(LayoutError::Records),
        Shape::Element(_) => Ok(Item::element(element)),
        _ if element.child_elements().next().is_some() => Err(LayoutError::NotText(part.name.clone())),
        _ => Ok(Item::Simple(element.text().into())),
    }
}

fn write_part(builder: &mut Builder, item: &Item, part: &PartType, is_wrapped: bool) {
    let (Content::Element(_), Some(element)) = (&part.content, item.to_element()) else {
        return write_accessor(builder, item, &part.name);
    };
    if is_wrapped {
        builder.start_element(Name { local: &part.name, ..Name::default() });
    }
    builder.copy(element.root());
    if is_wrapped {
        builder.end_element();
    }
}

/// An element of this name, with the item's content.
fn write_accessor(builder: &mut Builder, item: &Item, local: &str) {
    builder.start_element(Name { local, ..Name::default() });
    if let Item::Simple(text) = item {
        builder.text(text);
    } else if let Some(document) = item.to_element()
        && let Some(element) = document.root_element()
    {
        let prefixed = element.namespaces().filter(|namespace| !namespace.name().local.is_empty());
        prefixed.chain(element.attributes()).chain(element.children()).for_each(|node| builder.copy(node));
    }
    builder.end_element();
}
