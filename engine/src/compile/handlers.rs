//! Fault, compensation, termination and event handlers, and the activities that belong in them.

use std::collections::HashSet;

use millrace_xml::{Node, NodeRef};

use super::Compiler;
use super::scope::Purpose;
use super::variables::data_type;
use crate::element::{Element, Read};
use crate::fault::is_exiting;
use crate::program::{Catch, EventAlarm, Kind, Throw};
use crate::{ActivityId, Shape, Violation};

impl<'a> Compiler<'a> {
    /// With `undoes`, a fault that no handler takes first compensates what has completed.
    pub(super) fn fault_handlers(&mut self, scope: NodeRef<'a>, undoes: bool) -> Vec<Catch> {
        let list = if scope.local() == "invoke" { Some(scope) } else { scope.child("faultHandlers") };
        let elements =
            list.into_iter().flat_map(|list| list.bpel_children("catch").chain(list.child("catchAll")));
        let (mut catches, mut taken) = (Vec::new(), HashSet::new());
        for element in elements {
            let faults =
                ["faultName", "faultMessageType", "faultElement"].map(|name| element.qname(name).ok());
            if !taken.insert((element.local(), faults)) {
                self.report(element, Violation::DuplicateCatch);
            }
            let catch = self.catch(element);
            catches.extend(self.attempt(catch));
        }
        if undoes && !catches.iter().any(|catch| catch.name.is_none() && catch.variable.is_none()) {
            let owner = self.current;
            let handler = self.add_activity(scope, |compiler| {
                let steps = [Kind::Compensate { owner, target: None }, Kind::Rethrow(owner)];
                let steps = steps.map(|step| compiler.add_activity(scope, |_| Ok(step)));
                Ok(compiler.chain(steps.into()))
            });
            catches.push(Catch { name: None, variable: None, handler });
        }
        catches
    }

    fn catch(&mut self, element: NodeRef<'a>) -> Read<Catch> {
        let declared =
            || data_type(element, ["faultMessageType", "faultElement", ""], Violation::FaultVariable);
        let (handler, variable) = self.handler(element, Purpose::Handler, |compiler| {
            let Some(name) = element.optional("faultVariable") else {
                let has_type = element.has("faultMessageType") || element.has("faultElement");
                return if has_type { Err(element.mistake(Violation::FaultVariable)) } else { Ok(None) };
            };
            let variable =
                compiler.declare_implicit(element, name, declared(), Violation::DuplicateVariable)?;
            Ok(Some((variable.declared.clone(), variable.slots())))
        });
        let variable = self.noted(variable);
        let name = element.optional_qname("faultName")?;
        if let Some(name) = name.as_ref().filter(|name| is_exiting(name))
            && element.inherited_flag("exitOnStandardFault")
        {
            self.report(element, Violation::CatchesExitingFault(name.local.clone()));
        }
        Ok(Catch { name, variable: variable?, handler })
    }

    /// A compensation or termination handler: the one that is written, or else the default one of a scope.
    pub(super) fn undoing_handler(
        &mut self,
        written: Option<(NodeRef<'a>, Purpose)>,
        default_of: Option<NodeRef<'a>>,
    ) -> Option<ActivityId> {
        let owner = self.current;
        match written {
            Some((element, purpose)) => Some(self.handler(element, purpose, |_| ()).0),
            None => default_of
                .map(|scope| self.add_activity(scope, |_| Ok(Kind::Compensate { owner, target: None }))),
        }
    }

    fn handler<T>(
        &mut self,
        element: NodeRef<'a>,
        purpose: Purpose,
        prelude: impl FnOnce(&mut Self) -> T,
    ) -> (ActivityId, T) {
        self.handler_owners.push((self.scopes.len() - 1, element.local().starts_with("catch")));
        let handler = self.scope(element, purpose, prelude);
        self.handler_owners.pop();
        handler
    }

    pub(super) fn event_handlers(&mut self, scope: NodeRef<'a>) -> Vec<ActivityId> {
        let events = scope.items("eventHandlers", "onEvent").chain(scope.items("eventHandlers", "onAlarm"));
        let compile = |compiler: &mut Self, event: NodeRef<'a>| match event.local() {
            "onEvent" => compiler.on_event(event),
            _ => compiler.event_alarm(event),
        };
        events.map(|event| self.add_activity(event, |compiler| compile(compiler, event))).collect()
    }

    fn on_event(&mut self, element: NodeRef<'a>) -> Read<Kind> {
        let body = element.only_child("scope")?;
        let (scope, inbound) =
            self.inner_scope(body, Purpose::Concurrent, |compiler| compiler.event(element));
        Ok(Kind::OnEvent(inbound?, scope))
    }

    fn event_alarm(&mut self, element: NodeRef<'a>) -> Read<Kind> {
        let every = element.child("repeatEvery").map(|every| self.value(every)).transpose();
        let every = self.noted(every);
        let has_first = element.child("for").or(element.child("until")).is_some();
        let first =
            (has_first || element.child("repeatEvery").is_none()).then(|| self.timer(element)).transpose();
        let first = self.noted(first);
        let (scope, ()) = self.inner_scope(element.only_child("scope")?, Purpose::Scope, |_| ());
        let every = every?.map(|every| (every, self.add_slot("repeatEvery".into(), Shape::String, None)));
        Ok(Kind::EventAlarm(Box::new(EventAlarm { first: first?, every, scope })))
    }

    pub(super) fn throw(&mut self, element: NodeRef<'a>) -> Read<Kind> {
        let name = self.noted(element.qname("faultName"));
        let variable =
            element.optional("faultVariable").map(|name| self.variable(element, name)).transpose()?;
        let data = variable.map(|variable| (variable.declared.clone(), variable.slots()));
        Ok(Kind::Throw(Box::new(Throw { name: name?, data })))
    }

    pub(super) fn rethrow(&self, element: NodeRef<'a>) -> Read<Kind> {
        match self.handler_owners.iter().rfind(|(_, is_catch)| *is_catch) {
            Some((owner, _)) => Ok(Kind::Rethrow(self.scopes[*owner].scope)),
            None => Err(element.mistake(Violation::MisplacedRethrow)),
        }
    }

    pub(super) fn compensate(&self, element: NodeRef<'a>) -> Read<Kind> {
        let owner = self.handler_owners.last().map(|(owner, _)| &self.scopes[*owner]);
        if element.local() == "compensate" {
            let owner = owner.ok_or_else(|| element.mistake(Violation::MisplacedCompensate))?;
            return Ok(Kind::Compensate { owner: owner.scope, target: None });
        }
        let owner = owner.ok_or_else(|| element.mistake(Violation::MisplacedCompensateScope))?;
        let name = element.required("target")?;
        let found = owner.named.iter().filter(|(known, _)| *known == name).max();
        if let Some(&(_, target @ Some(_))) = found {
            return Ok(Kind::Compensate { owner: owner.scope, target });
        }
        let is_target =
            |node: NodeRef| matches!(node.local(), "scope" | "invoke") && node.optional("name") == Some(name);
        if found.is_none() && self.program.source.root().descendants().any(is_target) {
            return Err(element.mistake(Violation::DistantTarget(name.into())));
        }
        let others = owner.scope_names.iter().copied().filter(|known| *known != name);
        Err(element.mistake(Violation::TargetWithoutHandler(name.into())).suggesting(name, others))
    }
}
