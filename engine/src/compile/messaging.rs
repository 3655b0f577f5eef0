//! `receive`, `reply`, `invoke`, and the messages of `pick` and event handlers.

use millrace_xml::NodeRef;

use super::Compiler;
use super::correlation::Direction;
use super::payload::Use;
use crate::element::{Element, Mistake, Read};
use crate::program::{Channel, Inbound, Invoke, Kind, Operation, PartnerLinkId, Payload, Reply};
use crate::{Endpoint, Problem, Role, Signature, Violation};

impl<'a> Compiler<'a> {
    pub(super) fn receive(&mut self, element: NodeRef<'a>) -> Read<Kind> {
        let starts = element.flag("createInstance");
        if starts {
            self.note_start();
        }
        self.inbound(element, starts).map(Kind::Receive)
    }

    pub(super) fn inbound(&mut self, element: NodeRef<'a>, starts: bool) -> Read<Box<Inbound>> {
        let (channel, signature) = self.channel(element)?;
        let correlations = self.correlations(element, &signature.input, Direction::Inbound);
        let payload = self.payload(element, Use::RECEIVED, &signature.input)?;
        Ok(self.add_inbound(element, channel?, Payload { correlations: correlations?, ..payload }, starts))
    }

    /// It is compiled inside its own scope, where its names are looked up first.
    pub(super) fn event(&mut self, element: NodeRef<'a>) -> Read<Box<Inbound>> {
        let channel = self.channel(element).map_err(|mistake| {
            let is_about_link = matches!(
                &*mistake.problem,
                Problem::Rule(
                    Violation::Unknown(..) | Violation::UnknownOperation(..) | Violation::MissingRole(..)
                )
            );
            let name = element.optional("partnerLink").unwrap_or_default();
            self.mistakes
                .extend(is_about_link.then(|| element.mistake(Violation::EventPartnerLink(name.into()))));
            mistake
        });
        let parts =
            self.event_variables(element, channel.as_ref().ok().map(|(_, signature)| &signature.input));
        let parts = self.noted(parts);
        let (channel, signature) = channel?;
        let correlations = self.correlations(element, &signature.input, Direction::Inbound)?;
        Ok(self.add_inbound(
            element,
            channel?,
            Payload { parts: parts?, copies: Vec::new(), correlations },
            false,
        ))
    }

    fn add_inbound(
        &mut self,
        element: NodeRef<'a>,
        channel: Channel,
        payload: Payload,
        starts: bool,
    ) -> Box<Inbound> {
        if !starts && payload.correlations.is_empty() {
            self.report(element, Problem::Uncorrelated);
        }
        payload.correlations.iter().for_each(|used| self.program.sets[used.set.0 as usize].is_key = true);
        self.program.inbounds.push(self.current);
        Box::new(Inbound { channel, payload, starts })
    }

    pub(super) fn reply(&mut self, element: NodeRef<'a>) -> Read<Kind> {
        let found = self.channel(element);
        self.survey.replies.push((
            self.current,
            found.as_ref().ok().and_then(|(channel, _)| channel.as_ref().ok().copied()),
        ));
        let (channel, Signature { name, output, faults, .. }) = found?;
        let output = output.ok_or_else(|| element.mistake(Violation::ReplyToOneWay(name)))?;
        let (fault, message) = match element.optional_qname("faultName")? {
            None => (None, output),
            Some(named) => {
                // The namespace of a WSDL's fault is easily missed, and its local name leaves no doubt.
                let (name, message) =
                    faults.iter().find(|(known, _)| known.local == named.local).ok_or_else(|| {
                        let unknown = element.mistake(Violation::Unknown("fault", named.local.clone()));
                        unknown.suggesting(&named.local, faults.iter().map(|(known, _)| known.local.as_str()))
                    })?;
                (Some((name.clone(), message.name.clone())), message.clone())
            }
        };
        let correlations = self.correlations(element, &message, Direction::Reply);
        let payload = self.payload(element, Use::REPLIED, &message)?;
        let payload = Payload { correlations: correlations?, ..payload };
        Ok(Kind::Reply(Box::new(Reply { channel: channel?, payload, fault })))
    }

    pub(super) fn invoke(&mut self, element: NodeRef<'a>) -> Read<Kind> {
        let (partner_link, endpoint) = self.endpoint(element, Role::Partner)?;
        let signature = self.program.operation(endpoint).signature.clone();
        self.check_patterns(element, signature.output.is_some());
        let mut message = |message, used, direction| {
            let correlations = self.correlations(element, message, direction);
            let payload = self.payload(element, used, message);
            Ok::<_, Mistake>(Payload {
                correlations: correlations.unwrap_or_default(),
                ..self.noted(payload)?
            })
        };
        let request = message(&signature.input, Use::REQUESTED, Direction::Request);
        let response = match &signature.output {
            Some(output) => message(output, Use::ANSWERED, Direction::Response)?,
            None if element.has("outputVariable") => {
                return Err(element.mistake(Violation::OutputOfOneWay(signature.name)));
            }
            None if let Some(parts) = element.child("fromParts") => {
                return Err(parts.mistake(Violation::PartsOfOneWay(signature.name)));
            }
            None => Payload::default(),
        };
        Ok(Kind::Invoke(Box::new(Invoke { endpoint, partner_link, request: request?, response })))
    }

    /// The inner error is that of the message exchange, which has been reported.
    fn channel(&mut self, element: NodeRef<'a>) -> Read<(Read<Channel>, Signature)> {
        let exchange = self.exchange(element);
        match (&exchange, element.optional("messageExchange")) {
            (Ok(exchange), Some(_)) => self.survey.exchanges.push((element, *exchange)),
            (Err(_), Some(name)) if element.local() == "onEvent" => {
                self.report(element, Violation::EventExchange(name.into()));
            }
            _ => {}
        }
        let exchange = self.noted(exchange);
        let (partner_link, endpoint) = self.endpoint(element, Role::Mine)?;
        let channel = exchange.map(|exchange| Channel { endpoint, partner_link, exchange });
        Ok((channel, self.program.operation(endpoint).signature.clone()))
    }

    /// Without it the activity's messages are unknown, but its other names can still be checked.
    fn endpoint(&mut self, element: NodeRef<'a>, role: Role) -> Read<(PartnerLinkId, Endpoint)> {
        self.find_endpoint(element, role).inspect_err(|_| {
            let names =
                ["variable", "inputVariable", "outputVariable"].map(|attribute| element.optional(attribute));
            for name in names.into_iter().flatten().filter(|_| element.local() != "onEvent") {
                self.attempt(self.variable(element, name));
            }
            element
                .items("correlations", "correlation")
                .for_each(|used| _ = self.attempt(self.correlation_set(used)));
        })
    }

    fn find_endpoint(&mut self, element: NodeRef<'a>, role: Role) -> Read<(PartnerLinkId, Endpoint)> {
        let named = element.optional_qname("portType")?;
        let definitions = &self.program.definitions;
        if let Some(named) = named.as_ref().filter(|named| !definitions.has_port_type(named)) {
            self.mistakes.push(self.not_found(element, Violation::Undefined("port type", named.clone())));
        }
        let id = self.partner_link(element)?;
        let link = self.program.partner_link(id);
        let missing = || element.mistake(Violation::MissingRole(link.name.clone(), role.attribute()));
        let port_type = link.side(role).ok_or_else(missing)?.port_type.clone();
        if named.is_some_and(|named| named != port_type) {
            self.mistakes.push(element.mistake(Violation::PortType(port_type.clone())));
        }
        let name = element.required("operation")?;
        let (signature, violations) = definitions.signature(&port_type, name).map_err(|violation| {
            self.not_found(element, violation).suggesting(name, definitions.operation_names(&port_type))
        })?;
        for violation in violations {
            self.mistakes.push(self.not_found(element, violation));
        }
        let is_same = |known: &Operation| {
            (&known.partner_link, known.role, &known.port_type, &*known.signature.name)
                == (&link.name, role, &port_type, name)
        };
        let place = self.program.operations.iter().position(is_same).unwrap_or(self.program.operations.len());
        if place == self.program.operations.len() {
            let partner_link = link.name.clone();
            self.program.operations.push(Operation { partner_link, role, port_type, signature });
        }
        Ok((id, Endpoint(place as u32)))
    }
}
