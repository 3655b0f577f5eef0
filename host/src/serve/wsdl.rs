//! `?wsdl`: a port's own files, with their imports and the addresses of its process pointing at this server.

use std::collections::BTreeSet;

use axum::http::header;
use axum::response::IntoResponse;
use millrace_engine::{Offer, Process, WsdlFile};
use millrace_xml::soap::Version;
use millrace_xml::{Builder, Node, NodeKind, NodeRef};

use super::endpoints::path_of;
use super::refusal::Refusal;
use super::routes::Outcome;

pub struct Description {
    files: Vec<WsdlFile>,
    /// The place of the file with the service.
    main: usize,
    /// The places of the files that it leads to. The process's other files are nobody's business.
    published: BTreeSet<usize>,
    /// The names of each service and port of the process, with its path.
    ports: Vec<(String, String, String)>,
}

impl Description {
    pub fn of(process: &Process, offer: &Offer) -> Self {
        let (files, main) = (process.wsdl_files(), offer.port.file);
        let (mut published, mut unvisited) = (BTreeSet::new(), vec![main]);
        while let Some(place) = unvisited.pop() {
            if published.insert(place) {
                unvisited.extend(files[place].references.values());
            }
        }
        let port = |offer: &Offer| {
            Some((offer.port.service.clone()?.local, offer.port.name.clone(), path_of(offer)?))
        };
        Self { files, main, published, ports: process.offers().iter().filter_map(port).collect() }
    }

    pub fn answer(&self, query: &str, base: &str, path: &str) -> Outcome {
        let place = match query.to_ascii_lowercase().strip_prefix("wsdl") {
            Some("" | "=") => Some(self.main),
            Some(rest) => rest.strip_prefix('=').and_then(|place| place.parse().ok()),
            None => None,
        };
        let place = place.filter(|place| self.published.contains(place));
        let file = &self.files[place.ok_or_else(|| Refusal::not_found("query", query, ["wsdl"]))?];
        let mut builder = Builder::new();
        let location = |element: NodeRef<'_>| match file.references.get(&element.offset()) {
            Some(imported) => Some(format!("{base}{path}?wsdl={imported}")),
            None => self.served_path(element).map(|path| format!("{base}{path}")),
        };
        self.copy_with_locations(file.document.root(), &mut builder, &location);
        let body = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}", builder.finish().to_xml());
        Ok(([(header::CONTENT_TYPE, Version::Soap11.content_type())], body).into_response())
    }

    /// For the `address` element of a port that is served here.
    fn served_path(&self, address: NodeRef<'_>) -> Option<&str> {
        let port = address.parent().filter(|_| address.name().local == "address")?;
        let names = (port.parent()?.attribute("name")?.trim(), port.attribute("name")?.trim());
        self.ports
            .iter()
            .find(|(service, port, _)| (service.as_str(), port.as_str()) == names)
            .map(|(.., path)| path.as_str())
    }

    /// Whether it is a port that the process does not serve, beside one that it does.
    fn is_unserved(&self, element: NodeRef<'_>) -> bool {
        let service = element
            .parent()
            .filter(|parent| parent.name().local == "service")
            .and_then(|it| it.attribute("name"));
        element.name().local == "port"
            && self.ports.iter().any(|(served, ..)| Some(served.as_str()) == service)
            && element.child_elements().all(|address| self.served_path(address).is_none())
    }

    fn copy_with_locations(
        &self,
        node: NodeRef<'_>,
        builder: &mut Builder,
        location: &impl Fn(NodeRef<'_>) -> Option<String>,
    ) {
        for child in node.children().filter(|child| !self.is_unserved(*child)) {
            if child.kind() != NodeKind::Element {
                builder.copy(child);
                continue;
            }
            builder.start_element(child.name());
            builder.namespace("", "");
            builder.copy_namespaces(child);
            for attribute in child.attributes() {
                let moved = matches!(attribute.name().local, "location" | "schemaLocation")
                    .then(|| location(child))
                    .flatten();
                builder.attribute(attribute.name(), moved.as_deref().unwrap_or(attribute.text()));
            }
            self.copy_with_locations(child, builder, location);
            builder.end_element();
        }
    }
}
