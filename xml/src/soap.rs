//! SOAP 1.1 and 1.2 envelopes. What their bodies mean is for a WSDL binding to say.

use crate::{Builder, Document, Name, Node, NodeRef, QName, XML_NAMESPACE};

const PREFIX: &str = "soap";
/// The roles that the last receiver of a message plays, beside the unnamed one.
const OWN_ROLES: [&str; 3] = [
    "http://schemas.xmlsoap.org/soap/actor/next",
    "http://www.w3.org/2003/05/soap-envelope/role/next",
    "http://www.w3.org/2003/05/soap-envelope/role/ultimateReceiver",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Soap11,
    Soap12,
}

impl Version {
    pub fn namespace(self) -> &'static str {
        match self {
            Self::Soap11 => "http://schemas.xmlsoap.org/soap/envelope/",
            Self::Soap12 => "http://www.w3.org/2003/05/soap-envelope",
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Soap11 => "text/xml; charset=utf-8",
            Self::Soap12 => "application/soap+xml; charset=utf-8",
        }
    }

    fn name(self, local: &str) -> Name<'_> {
        Name { namespace: self.namespace(), prefix: PREFIX, local }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum EnvelopeError {
    #[error("the root element must be a SOAP 1.1 or 1.2 `Envelope`, but is `{0}`")]
    NoEnvelope(QName),
    #[error("the SOAP envelope has no `Body`")]
    NoBody,
}

/// An envelope that has been read.
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    pub version: Version,
    header: Option<NodeRef<'a>>,
    pub body: NodeRef<'a>,
}

/// A fault that has been read.
#[derive(Clone, Debug)]
pub struct ReceivedFault<'a> {
    /// The most specific code that it gives.
    pub code: Option<QName>,
    pub reason: &'a str,
    /// The element that holds its details.
    pub detail: Option<NodeRef<'a>>,
}

impl<'a> Envelope<'a> {
    pub fn read(document: &'a Document) -> Result<Self, EnvelopeError> {
        let root = document.root_element().unwrap_or(document.root());
        let version = [Version::Soap11, Version::Soap12]
            .into_iter()
            .find(|version| root.name().is(version.namespace(), "Envelope"));
        let version = version.ok_or_else(|| EnvelopeError::NoEnvelope(root.name().to_qname()))?;
        let part = |local| root.child_elements().find(|child| child.name().is(version.namespace(), local));
        Ok(Self { version, header: part("Header"), body: part("Body").ok_or(EnvelopeError::NoBody)? })
    }

    pub fn headers(self) -> impl Iterator<Item = NodeRef<'a>> {
        self.header.into_iter().flat_map(NodeRef::child_elements)
    }

    /// The headers that the receiver must understand, or else refuse the message.
    pub fn mandatory_headers(self) -> impl Iterator<Item = NodeRef<'a>> {
        self.headers().filter(move |header| {
            let attribute = |local| {
                let found = header
                    .attributes()
                    .find(|attribute| attribute.name().is(self.version.namespace(), local));
                found.map(|attribute| attribute.text().trim())
            };
            matches!(attribute("mustUnderstand"), Some("1" | "true"))
                && attribute("actor").or(attribute("role")).is_none_or(|role| OWN_ROLES.contains(&role))
        })
    }

    pub fn fault(self) -> Option<ReceivedFault<'a>> {
        let fault =
            self.body.child_elements().find(|child| child.name().is(self.version.namespace(), "Fault"))?;
        let child = |parent: NodeRef<'a>, local: &str| {
            parent.child_elements().find(|child| child.name().local == local)
        };
        let (code, reason, detail) = match self.version {
            Version::Soap11 => {
                (child(fault, "faultcode"), child(fault, "faultstring"), child(fault, "detail"))
            }
            Version::Soap12 => {
                let codes = std::iter::successors(child(fault, "Code"), |code| child(*code, "Subcode"));
                let text = child(fault, "Reason").and_then(|reason| child(reason, "Text"));
                (codes.filter_map(|code| child(code, "Value")).last(), text, child(fault, "Detail"))
            }
        };
        let code = code.and_then(|code| code.resolve_qname(code.text()));
        Some(ReceivedFault { code, reason: reason.map_or("", |reason| reason.text().trim()), detail })
    }
}

/// Whose fault it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    Sender,
    Receiver,
    MustUnderstand,
    VersionMismatch,
}

/// An envelope with these headers, and the body that `fill` adds to the builder.
pub fn write(version: Version, headers: &[NodeRef<'_>], fill: impl FnOnce(&mut Builder)) -> String {
    let mut builder = Builder::new();
    builder.start_element(version.name("Envelope"));
    if !headers.is_empty() {
        builder.start_element(version.name("Header"));
        headers.iter().for_each(|header| builder.copy(*header));
        builder.end_element();
    }
    builder.start_element(version.name("Body"));
    fill(&mut builder);
    builder.finish().to_xml()
}

/// An envelope with a fault. `name` is its subcode in SOAP 1.2, and in 1.1 the code of a receiver's fault.
pub fn write_fault(
    version: Version,
    blame: Blame,
    name: &QName,
    reason: &str,
    detail: &[NodeRef<'_>],
) -> String {
    let standard = QName::new(
        version.namespace(),
        match (blame, version) {
            (Blame::Sender, Version::Soap11) => "Client",
            (Blame::Sender, Version::Soap12) => "Sender",
            (Blame::Receiver, Version::Soap11) => "Server",
            (Blame::Receiver, Version::Soap12) => "Receiver",
            (Blame::MustUnderstand, _) => "MustUnderstand",
            (Blame::VersionMismatch, _) => "VersionMismatch",
        },
    );
    let plain = |local| Name { local, ..Name::default() };
    write(version, &[], |builder| {
        builder.start_element(version.name("Fault"));
        if version == Version::Soap11 {
            let is_named = blame == Blame::Receiver && !name.namespace.is_empty();
            code(builder, plain("faultcode"), if is_named { name } else { &standard }, version);
            builder.start_element(plain("faultstring"));
        } else {
            builder.start_element(version.name("Code"));
            code(builder, version.name("Value"), &standard, version);
            builder.start_element(version.name("Subcode"));
            code(builder, version.name("Value"), name, version);
            (0..2).for_each(|_| builder.end_element());
            builder.start_element(version.name("Reason"));
            builder.start_element(version.name("Text"));
            builder.attribute(Name { namespace: XML_NAMESPACE, prefix: "xml", local: "lang" }, "en");
        }
        builder.text(reason);
        builder.end_element();
        if version == Version::Soap12 {
            builder.end_element();
        }
        if !detail.is_empty() {
            builder.start_element(if version == Version::Soap11 {
                plain("detail")
            } else {
                version.name("Detail")
            });
            detail.iter().for_each(|element| builder.copy(*element));
        }
    })
}

fn code(builder: &mut Builder, element: Name<'_>, code: &QName, version: Version) {
    builder.start_element(element);
    match code.namespace.as_str() {
        "" => builder.text(&code.local),
        own if own == version.namespace() => builder.text(&format!("{PREFIX}:{}", code.local)),
        other => {
            builder.namespace("fault", other);
            builder.text(&format!("fault:{}", code.local));
        }
    }
    builder.end_element();
}
