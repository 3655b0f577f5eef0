//! Apache ODE's `deploy.xml`: which process provides a service, and which service a partner link calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use millrace_xml::{Node, NodeRef, QName};
use serde::{Deserialize, Serialize};

use super::policy::{Policy, bad_value};
use super::process::Callee;
use crate::element::{Element, Mistake, Read, lists};
use crate::source::Source;
use crate::{Diagnostic, Port, Problem, Role};

const FILE_NAME: &str = "deploy.xml";
pub(super) const NAMESPACE: &str = "http://www.apache.org/ode/schemas/dd/2007/03";
const ELEMENTS: &str = "deploy process active retired in-memory provide invoke service type property cleanup category \
    schedule filter process-events enable-event scope-events mex-interceptor class-name";

#[derive(Default)]
pub(super) struct Descriptor {
    source: Option<Arc<Source>>,
    entries: Vec<Entry>,
}

pub(super) struct Entry {
    process: String,
    offset: usize,
    /// It is neither inactive nor retired.
    pub(super) is_active: bool,
    pub(super) takes_messages: bool,
    pub(super) terms: Terms,
}

/// What stays true of a version for good.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Terms {
    pub(super) is_in_memory: bool,
    pub(super) bindings: Vec<Binding>,
    pub(super) policy: Policy,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Binding {
    pub(super) partner_link: String,
    pub(super) role: Role,
    pub(super) service: QName,
    pub(super) port: String,
    /// A process here that provides the service is called without SOAP.
    pub(super) is_direct: bool,
    #[serde(skip)]
    pub(super) offset: usize,
}

impl Terms {
    /// The process of this name, if these terms make it provide what `invoked` names.
    pub(super) fn provider_of(&self, invoked: &Binding, name: &str) -> Option<Callee> {
        let provides = |own: &&Binding| own.role == Role::Mine && own.service == invoked.service;
        let links: Vec<_> =
            self.bindings.iter().filter(provides).map(|own| own.partner_link.clone()).collect();
        (!links.is_empty()).then(|| Callee { name: name.into(), links })
    }
}

impl Binding {
    pub(super) fn names(&self, port: &Port) -> bool {
        port.service.as_ref() == Some(&self.service) && (self.port.is_empty() || self.port == port.name)
    }
}

impl Descriptor {
    /// In any letter case.
    pub(super) fn file_in(folder: &Path) -> Option<PathBuf> {
        let is_named =
            |path: &PathBuf| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(FILE_NAME));
        super::entries(folder).ok()?.into_iter().rfind(|path| is_named(path) && path.is_file())
    }

    /// Empty if the folder has none.
    pub(super) fn in_folder(folder: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let Some(path) = Self::file_in(folder) else { return Ok(Self::default()) };
        let source = Source::read(&path)?;
        let root = source.root();
        for element in root.descendants().filter(|node| node.name().namespace == NAMESPACE) {
            match element.local() {
                "enableSharing" => {
                    return Err(source.report(element.offset(), Problem::Broadcast("enableSharing")));
                }
                ignored @ ("mex-interceptors" | "binding") => {
                    warnings
                        .push(source.report(element.offset(), Problem::IgnoredByDescriptor(ignored.into())));
                }
                flag @ ("active" | "retired" | "in-memory")
                    if boolean(element.text()).is_none() && !element.text().trim().is_empty() =>
                {
                    return Err(
                        bad_value(element, flag, element.text().trim(), "true or false").in_source(&source)
                    );
                }
                unknown if !lists(ELEMENTS, unknown) => {
                    let warning = source.report(element.offset(), Problem::UnknownSetting(unknown.into()));
                    warnings.push(warning.suggesting(unknown, ELEMENTS.split(' ')));
                }
                _ => {}
            }
        }
        let mut doubts = Vec::new();
        let entries = root.expect_root(NAMESPACE, "deploy").and_then(|()| {
            root.elements(NAMESPACE, "process").map(|process| read_entry(process, &mut doubts)).collect()
        });
        warnings.extend(doubts.into_iter().map(|doubt| doubt.in_source(&source)));
        let entries = entries.map_err(|mistake| mistake.in_source(&source))?;
        Ok(Self { source: Some(source), entries })
    }

    pub(super) fn of(process: &str, terms: Terms) -> Self {
        let entry =
            Entry { process: process.into(), offset: 0, is_active: true, takes_messages: true, terms };
        Self { source: None, entries: vec![entry] }
    }

    pub(super) fn entry(&self, process: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.process == process)
    }

    /// A warning for each entry that is about none of these processes.
    pub(super) fn strays(&self, names: &[&str]) -> Vec<Diagnostic> {
        let strays = self.entries.iter().filter(|entry| !names.contains(&entry.process.as_str()));
        let warning = |entry: &Entry| {
            self.report(entry.offset, Problem::NotInDeployment("process", entry.process.clone()))
        };
        strays.map(|entry| warning(entry).suggesting(&entry.process, names.iter().copied())).collect()
    }

    /// The process that provides what `invoked` names, among the active or else the retired ones.
    pub(super) fn provider_of(&self, invoked: &Binding, is_active: bool) -> Option<Callee> {
        let mut entries =
            self.entries.iter().filter(|entry| entry.takes_messages && entry.is_active == is_active);
        entries.find_map(|entry| entry.terms.provider_of(invoked, &entry.process))
    }

    pub(super) fn report(&self, offset: usize, problem: Problem) -> Diagnostic {
        match &self.source {
            Some(source) => source.report(offset, problem),
            None => Diagnostic::in_file(FILE_NAME.as_ref(), problem),
        }
    }
}

fn read_entry(process: NodeRef<'_>, warnings: &mut Vec<Mistake>) -> Read<Entry> {
    let says =
        |name, truth| process.elements(NAMESPACE, name).any(|flag| boolean(flag.text()) == Some(truth));
    let mut bindings = Vec::new();
    for (name, role) in [("provide", Role::Mine), ("invoke", Role::Partner)] {
        for link in process.elements(NAMESPACE, name) {
            let Some(service) = link.elements(NAMESPACE, "service").next() else { continue };
            bindings.push(Binding {
                partner_link: link.required("partnerLink")?.into(),
                role,
                service: service.qname("name")?,
                port: service.optional("port").unwrap_or_default().into(),
                is_direct: link.optional("usePeer2Peer").and_then(boolean) != Some(false),
                offset: service.offset(),
            });
        }
    }
    Ok(Entry {
        offset: process.offset(),
        process: process.qname("name")?.local,
        is_active: !says("active", false) && !says("retired", true),
        takes_messages: !says("active", false),
        terms: Terms {
            is_in_memory: says("in-memory", true),
            bindings,
            policy: Policy::read(process, warnings)?,
        },
    })
}

fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" => Some(true),
        "false" | "0" | "no" => Some(false),
        _ => None,
    }
}
