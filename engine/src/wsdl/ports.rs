//! Where a port type is offered over SOAP, and in which form. Speaking SOAP is the host's work.

use std::collections::HashMap;
use std::sync::Arc;

use millrace_xml::soap::Version;
use millrace_xml::{Document, Node, NodeRef, QName};

use super::Definitions;
use crate::element::Element;
use crate::names::{WSDL, WSDL_SOAP};
use crate::{Diagnostic, Problem};

const BINDINGS: [(&str, Version); 2] =
    [(WSDL_SOAP, Version::Soap11), ("http://schemas.xmlsoap.org/wsdl/soap12/", Version::Soap12)];

/// A SOAP port of a WSDL service.
#[derive(Clone, Debug)]
pub struct Port {
    /// `None` for a binding that no service uses, which takes its address from an `assign`.
    pub service: Option<QName>,
    pub name: String,
    pub address: String,
    pub version: Version,
    pub port_type: QName,
    pub operations: HashMap<String, OperationBinding>,
    /// The place of its WSDL among the process's [files](WsdlFile).
    pub file: usize,
    /// Where it has `use="encoded"`, if anywhere: the place of the file, and the offset there.
    encoded_at: Option<(usize, usize)>,
}

#[derive(Clone, Debug, Default)]
pub struct OperationBinding {
    pub action: String,
    pub is_rpc: bool,
    pub input: BodyBinding,
    pub output: BodyBinding,
}

#[derive(Clone, Debug, Default)]
pub struct BodyBinding {
    /// That of the wrapper in rpc style.
    pub namespace: String,
    /// The parts that travel in the header, each with the name of its message.
    pub headers: Vec<(QName, String)>,
}

/// A WSDL or schema file that a process uses.
#[derive(Clone, Debug)]
pub struct WsdlFile {
    pub document: Arc<Document>,
    /// For each element that imports another file, by its offset, the place of that file.
    pub references: HashMap<usize, usize>,
}

impl Definitions {
    /// Those of services, and then one for each SOAP binding.
    pub(crate) fn ports(&self) -> Vec<Port> {
        let bindings: Vec<_> = self.all("binding").filter_map(read_binding).collect();
        let mut ports = Vec::new();
        for (file, service_name, service) in self.all("service") {
            ports.extend(service.elements(WSDL, "port").filter_map(|port| {
                let named = port.qname("binding").ok()?;
                let address = port.child_elements().find(|child| child.local() == "address")?;
                Some(Port {
                    service: Some(service_name.clone()),
                    name: port.optional("name")?.into(),
                    address: address.optional("location")?.into(),
                    file,
                    ..bindings.iter().find(|(name, _)| *name == named)?.1.clone()
                })
            }));
        }
        ports.extend(bindings.into_iter().map(|(_, port)| port));
        ports
    }

    pub(crate) fn check_is_literal(&self, port: &Port) -> Result<(), Diagnostic> {
        let problem = || Problem::Unsupported("SOAP encoding; the binding must have use=\"literal\"".into());
        port.encoded_at.map_or(Ok(()), |(file, offset)| Err(self.files[file].report(offset, problem())))
    }

    pub(crate) fn wsdl_files(&self) -> Vec<WsdlFile> {
        let file = |document| WsdlFile { document, references: HashMap::new() };
        let mut files: Vec<_> = self.files.iter().map(|source| file(Arc::clone(&source.document))).collect();
        for (&(from, offset), &to) in &self.references {
            files[from].references.insert(offset, to);
        }
        files
    }

    /// The WSDL definitions of one kind, each with the place of its file and its name.
    fn all(&self, kind: &'static str) -> impl Iterator<Item = (usize, QName, NodeRef<'_>)> {
        self.files.iter().enumerate().flat_map(move |(place, file)| {
            let namespace = file.root().optional("targetNamespace").unwrap_or_default();
            let found = file.root().elements(WSDL, kind);
            found
                .filter_map(move |found| Some((place, QName::new(namespace, found.optional("name")?), found)))
        })
    }
}

fn read_binding((file, name, binding): (usize, QName, NodeRef<'_>)) -> Option<(QName, Port)> {
    let (soap, version, style) = BINDINGS.into_iter().find_map(|(soap, version)| {
        Some((soap, version, binding.elements(soap, "binding").next()?.optional("style")))
    })?;
    let port_type = binding.qname("type").ok()?;
    let operations = binding.elements(WSDL, "operation").filter_map(|operation| {
        let setting = |name| operation.elements(soap, "operation").next()?.optional(name);
        let body = |direction| {
            let extensions =
                |local| operation.elements(WSDL, direction).flat_map(move |of| of.elements(soap, local));
            let header =
                |header: NodeRef| Some((header.qname("message").ok()?, header.optional("part")?.into()));
            let namespace = extensions("body").find_map(|body| body.optional("namespace"));
            BodyBinding {
                namespace: namespace.unwrap_or(&port_type.namespace).into(),
                headers: extensions("header").filter_map(header).collect(),
            }
        };
        let (action, is_rpc) =
            (setting("soapAction").unwrap_or_default(), setting("style").or(style) == Some("rpc"));
        let bound =
            OperationBinding { action: action.into(), is_rpc, input: body("input"), output: body("output") };
        Some((operation.optional("name")?.into(), bound))
    });
    let operations = operations.collect();
    let encoded = binding.descendants().find(|inner| inner.optional("use") == Some("encoded"));
    let port = Port {
        service: None,
        name: name.local.clone(),
        address: String::new(),
        version,
        port_type,
        operations,
        file,
        encoded_at: encoded.map(|encoded| (file, encoded.offset())),
    };
    Some((name, port))
}
