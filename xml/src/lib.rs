//! The XML tree, XPath 1.0, XML Schema validation and XSLT 1.0 of Millrace.
//!
//! A [`Document`] is parsed or made by a [`Builder`], and never changes. [`xpath`], copying and
//! [`to_xml`] work on any [`Node`], so they also serve data that only looks like XML.
//!
//! ```
//! use millrace_xml::{Document, Node, to_xml};
//!
//! let order = Document::parse(b"<order><item sku='7'>Tea &amp; milk</item></order>")?;
//! let item = order.root().descendants().find(|node| node.name().is("", "item")).unwrap();
//! assert_eq!(item.attribute("sku"), Some("7"));
//! assert_eq!(item.string_value(), "Tea & milk");
//! assert_eq!(to_xml(item), r#"<item sku="7">Tea &amp; milk</item>"#);
//! # Ok::<(), millrace_xml::ParseError>(())
//! ```

mod lexical;
mod loader;
mod name;
mod node;
mod parse;
pub mod soap;
mod tree;
mod walk;
pub mod xpath;
pub mod xsd;
pub mod xslt;

pub use lexical::{is_ncname, is_xml_char};
pub use loader::{LoadError, Loader};
pub use name::{Name, QName, XML_NAMESPACE};
pub use node::{Node, NodeKind};
pub use parse::{Limits, ParseError, ParseErrorKind, decode, decode_stream};
pub use tree::{Builder, Document, NodeRef, to_xml};
