//! Binds each role of each partner link: by `deploy.xml` if it says, and else by name and port type.

use std::collections::BTreeMap;
use std::sync::Arc;

use millrace_xml::{Node, QName};

use super::descriptor::Binding;
use super::process::{Callee, Offer, Partner};
use super::{Configuration, Definition, Located, has_extension};
use crate::element::Element;
use crate::files::Files;
use crate::names::{BPEL, PROC, is_web_address};
use crate::program::{Kind, PartnerLink, PartnerLinkId};
use crate::{Diagnostic, Port, Problem, Program, Role};

pub(super) struct Binder<'a> {
    pub(super) configuration: &'a Configuration,
    pub(super) located: &'a Located<'a>,
    pub(super) files: &'a Files,
    /// Processes that are in no file of the configuration.
    pub(super) others: &'a [Arc<Definition>],
    /// Where the partner links led when the process was first deployed.
    pub(super) callees: Option<&'a BTreeMap<String, Callee>>,
    pub(super) diagnostics: &'a mut Vec<Diagnostic>,
}

impl Binder<'_> {
    /// It also tells the program the address of each role.
    pub(super) fn bind(&mut self, program: &mut Program) -> (Vec<Partner>, Vec<Offer>) {
        let ports = self.ports(program);
        let (mut partners, mut offers) = (Vec::new(), Vec::<Offer>::new());
        for id in (0..program.partner_links.len() as u32).map(PartnerLinkId) {
            let link = program.partner_link(id);
            let provided = self.ports_for(program, link, Role::Mine, &ports).unwrap_or_else(|error| {
                self.diagnostics.push(error);
                Vec::new()
            });
            let provided: Vec<_> = provided.into_iter().filter(|port| port.service.is_some()).collect();
            let partner = self
                .partner(program, id, &ports)
                .map_err(|error| self.diagnostics.push(error))
                .ok()
                .flatten();
            let used = provided.iter().copied().chain(partner.iter().flat_map(|partner| &partner.port));
            self.diagnostics.extend(used.filter_map(|port| program.definitions.check_is_literal(port).err()));
            for port in &provided {
                match offers
                    .iter_mut()
                    .find(|offer| (&offer.port.service, &offer.port.name) == (&port.service, &port.name))
                {
                    Some(offer) => offer.links.push(link.name.clone()),
                    None => offers.push(Offer { port: (*port).clone(), links: vec![link.name.clone()] }),
                }
            }

            let own = provided
                .first()
                .map_or_else(|| address_of_process(&program.name.local), |port| port.address.clone());
            let link = &mut program.partner_links[id.0 as usize];
            link.mine.iter_mut().for_each(|side| side.address = Some(own.clone()));
            link.partner
                .iter_mut()
                .for_each(|side| side.address = partner.as_ref().and_then(Partner::address));
            partners.extend(partner);
        }
        self.warn_of_unused_bindings(program);
        partners.iter().for_each(|partner| self.warn_of_bad_port(program, partner));
        (partners, offers)
    }

    fn warn_of_unused_bindings(&mut self, program: &Program) {
        let declared =
            || program.source.root().descendants().filter(|node| node.name().is(BPEL, "partnerLink"));
        for binding in self.located.bindings() {
            let names = || {
                declared()
                    .filter(|link| link.has(binding.role.attribute()))
                    .filter_map(|link| link.optional("name"))
            };
            if names().all(|name| name != binding.partner_link) {
                let kind =
                    if binding.role == Role::Mine { "provided partner link" } else { "invoked partner link" };
                let unused = self
                    .located
                    .unit
                    .descriptor
                    .report(binding.offset, Problem::NotInDeployment(kind, binding.partner_link.clone()));
                self.diagnostics.push(unused.suggesting(&binding.partner_link, names()));
            }
        }
    }

    fn warn_of_bad_port(&mut self, program: &Program, partner: &Partner) {
        let Some(port) = partner.port.as_ref().filter(|_| partner.process.is_none()) else { return };
        let is_assigned = is_assigned(program, &partner.link);
        for activity in &program.activities {
            let Kind::Invoke(invoke) = &activity.kind else { continue };
            let operation = program.operation(invoke.endpoint);
            let problem = match &operation.signature.name {
                _ if !partner.takes(operation) => continue,
                _ if !is_assigned && !is_web_address(&port.address) => {
                    Problem::NoWebAddress(port.name.clone())
                }
                name if !port.operations.contains_key(name) => {
                    Problem::UnboundOperation(port.name.clone(), name.clone())
                }
                _ => continue,
            };
            self.diagnostics.push(program.source.report(activity.offset, problem));
        }
    }

    /// Like ODE, it looks in all WSDL files of the deployment for a port that `deploy.xml` names.
    fn ports(&self, program: &mut Program) -> Vec<Port> {
        let ports = program.definitions.ports();
        let mut named = self.located.bindings().filter(|binding| binding.service.namespace != PROC);
        if named.all(|binding| ports.iter().any(|port| binding.names(port))) {
            return ports;
        }
        let (unit, mut files) = (self.located.unit, self.files.kept());
        files.retain(|file| has_extension(file, "wsdl"));
        files.extend(unit.files_named("wsdl", unit.depth));
        files.sort();
        files.iter().for_each(|file| program.definitions.add_file(file, self.files));
        program.definitions.ports()
    }

    /// The one that `deploy.xml` names, or else all of the role's port type.
    fn ports_for<'p>(
        &self,
        program: &Program,
        link: &PartnerLink,
        role: Role,
        ports: &'p [Port],
    ) -> Result<Vec<&'p Port>, Diagnostic> {
        let Some(side) = link.side(role) else { return Ok(Vec::new()) };
        let Some(binding) = self.located.binding(&link.name, role) else {
            return Ok(ports.iter().filter(|port| port.port_type == side.port_type).collect());
        };
        let report = |problem| self.located.unit.descriptor.report(binding.offset, problem);
        match ports.iter().find(|port| binding.names(port)) {
            Some(port) if port.port_type == side.port_type => Ok(vec![port]),
            Some(port) => Err(report(Problem::WrongPort(port.name.clone(), side.port_type.clone()))),
            // SMILA's descriptors name services that no WSDL has.
            None if side.port_type == QName::new(PROC, "ProcessorPortType") => Ok(Vec::new()),
            None if program.definitions.are_incomplete => Ok(Vec::new()),
            None => Err(report(Problem::UnknownPort(binding.service.clone(), binding.port.clone()))),
        }
    }

    fn partner(
        &mut self,
        program: &Program,
        id: PartnerLinkId,
        ports: &[Port],
    ) -> Result<Option<Partner>, Diagnostic> {
        let link = program.partner_link(id);
        let Some(side) = &link.partner else { return Ok(None) };
        let mut partner =
            Partner { link: link.name.clone(), port_type: side.port_type.clone(), process: None, port: None };
        let invokes = |kind: &Kind| matches!(kind, Kind::Invoke(invoke) if partner.takes(program.operation(invoke.endpoint)));
        let invoke = program.activities.iter().find(|activity| invokes(&activity.kind));
        let binding = self.located.binding(&link.name, Role::Partner);
        if let Some(invoke) = invoke {
            partner.process = self.callee(&link.name, binding).map_err(|problem| {
                self.diagnostics.extend(self.configuration.unreadable_files());
                program.source.report(invoke.offset, problem)
            })?;
        }
        partner.port = match self.ports_for(program, link, Role::Partner, ports) {
            Ok(ports) => ports.first().copied().cloned(),
            Err(error) if invoke.is_some() && partner.process.is_none() => return Err(error),
            Err(_) => None,
        };
        let can_be_assigned = partner.port.is_some() && is_assigned(program, &link.name);
        match invoke.filter(|_| {
            partner.address().is_none() && !can_be_assigned && !program.definitions.are_incomplete
        }) {
            None => Ok(Some(partner)),
            Some(invoke) => {
                self.diagnostics.extend(self.configuration.unreadable_files());
                let unbound =
                    program.source.report(invoke.offset, Problem::UnboundPartner(link.name.clone()));
                let wanted = binding.map_or(&link.name, |binding| &binding.service.local);
                Err(unbound.suggesting(wanted, self.names()))
            }
        }
    }

    /// A process that is merely broken must not make the link lead to a SOAP port instead.
    fn callee(&self, link: &str, binding: Option<&Binding>) -> Result<Option<Callee>, Problem> {
        if let Some(known) = self.callees {
            return Ok(known.get(link).cloned());
        }
        if binding.is_some_and(|binding| !binding.is_direct) {
            return Ok(None);
        }
        let provider = binding.and_then(|binding| {
            let elsewhere =
                || self.others.iter().find_map(|other| other.terms.provider_of(binding, &other.name));
            self.configuration.provider_of(binding, self.located.unit).or_else(elsewhere)
        });
        let is_by_name = binding.is_none_or(|binding| binding.service.namespace == PROC);
        let named = binding.map_or(link, |binding| &binding.service.local);
        match provider.or(is_by_name.then(|| Callee { name: named.into(), links: Vec::new() })) {
            Some(callee) if self.names().all(|name| name != callee.name) => {
                let hidden = self.configuration.hiding_place(&callee.name);
                hidden.map_or(Ok(None), |file| Err(Problem::BrokenPartner(callee.name, file.into())))
            }
            found => Ok(found),
        }
    }

    /// Those of the processes that can be invoked.
    fn names(&self) -> impl Iterator<Item = &str> {
        let others = self.others.iter().map(|other| other.name());
        self.configuration.names().chain(others).chain([self.located.process.name.as_str()])
    }
}

fn is_assigned(program: &Program, link: &str) -> bool {
    program.partner_links.iter().any(|other| other.name == link && other.slot.is_some())
}

impl Partner {
    fn address(&self) -> Option<String> {
        let of_port =
            self.port.as_ref().filter(|port| port.service.is_some()).map(|port| port.address.clone());
        of_port.or_else(|| Some(address_of_process(&self.process.as_ref()?.name)))
    }
}

/// For the endpoint reference of a role that has no port.
fn address_of_process(name: &str) -> String {
    format!("urn:millrace:process:{name}")
}
