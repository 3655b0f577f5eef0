//! Apache ODE's `deploy.xml`: which process provides a service, and which service a partner link calls.

use std::path::Path;

use millrace_xml::{Node, NodeRef, QName};

use crate::Diagnostic;
use crate::compile::{Element, Mistake};
use crate::source::Source;

pub(super) const FILE_NAME: &str = "deploy.xml";
const NAMESPACE: &str = "http://www.apache.org/ode/schemas/dd/2007/03";

#[derive(Default)]
pub(super) struct Descriptor(Vec<Entry>);

struct Entry {
    process: String,
    active: bool,
    provides: Vec<Binding>,
    invokes: Vec<Binding>,
}

struct Binding {
    partner_link: String,
    service: QName,
}

impl Descriptor {
    /// Empty if the folder has none.
    pub(super) fn in_folder(folder: &Path) -> Result<Self, Diagnostic> {
        let path = folder.join(FILE_NAME);
        if !path.is_file() {
            return Ok(Self::default());
        }
        let source = Source::read(&path)?;
        let root = source.root();
        let entries = root
            .expect_root(NAMESPACE, "deploy")
            .and_then(|()| root.elements(NAMESPACE, "process").map(read_entry).collect());
        entries.map(Self).map_err(|mistake| mistake.in_source(&source))
    }

    pub(super) fn is_active(&self, process: &str) -> bool {
        self.entry(process).is_none_or(|entry| entry.active)
    }

    pub(super) fn invoked_service(&self, process: &str, partner_link: &str) -> Option<&QName> {
        let binding =
            self.entry(process)?.invokes.iter().find(|binding| binding.partner_link == partner_link);
        binding.map(|binding| &binding.service)
    }

    pub(super) fn provider_of(&self, service: &QName) -> Option<&str> {
        let provides =
            |entry: &&Entry| entry.active && entry.provides.iter().any(|binding| binding.service == *service);
        self.0.iter().find(provides).map(|entry| entry.process.as_str())
    }

    fn entry(&self, process: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.process == process)
    }
}

fn read_entry(process: NodeRef<'_>) -> Result<Entry, Mistake> {
    let says = |name, words: [&str; 2]| {
        process
            .elements(NAMESPACE, name)
            .any(|flag| words.iter().any(|word| flag.string_value().trim().eq_ignore_ascii_case(word)))
    };
    let bindings = |name| {
        let services = process
            .elements(NAMESPACE, name)
            .flat_map(|link| link.elements(NAMESPACE, "service").map(move |service| (link, service)));
        let read = |(link, service): (NodeRef, NodeRef)| {
            Ok(Binding {
                partner_link: link.required("partnerLink")?.into(),
                service: service.qname("name")?,
            })
        };
        services.map(read).collect::<Result<_, Mistake>>()
    };
    Ok(Entry {
        process: process.qname("name")?.local,
        active: !says("active", ["false", "0"]) && !says("retired", ["true", "1"]),
        provides: bindings("provide")?,
        invokes: bindings("invoke")?,
    })
}
