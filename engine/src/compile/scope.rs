//! Scopes: the process, `scope`, and those that an `invoke` with handlers or a handler itself stands for.

use millrace_xml::NodeRef;

use super::Compiler;
use super::declarations::Declarations;
use crate::element::Element;
use crate::program::{Kind, Scope};
use crate::{ActivityId, Violation};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Process,
    Scope,
    /// That of an `onEvent` or a parallel `forEach`, which has a default message exchange.
    Concurrent,
    Invoke,
    /// A fault or termination handler. What completes in it is never compensated.
    Handler,
    /// A compensation handler, which undoes its own work if it cannot finish.
    Compensation {
        is_isolated: bool,
    },
}

impl Purpose {
    fn is_compensable(self) -> bool {
        matches!(self, Self::Scope | Self::Concurrent | Self::Invoke)
    }
}

impl<'a> Compiler<'a> {
    /// `prelude` declares implicit variables. It sees the scope's other declarations, but not its variables.
    pub(super) fn scope<T>(
        &mut self,
        element: NodeRef<'a>,
        purpose: Purpose,
        prelude: impl FnOnce(&mut Self) -> T,
    ) -> (ActivityId, T) {
        let id = self.next_id();
        let has_default_exchange = matches!(purpose, Purpose::Process | Purpose::Concurrent);
        self.scopes.push(Declarations::new(id, has_default_exchange));
        self.declare_for_messages(element);
        let declared = prelude(self);
        self.add_activity(element, |compiler| {
            Ok(Kind::Scope(Box::new(compiler.scope_content(element, purpose))))
        });
        self.scopes.pop();
        if purpose.is_compensable() {
            self.register_scope(element, id);
        }
        (id, declared)
    }

    /// The scope of a loop or an event handler, at which no link can begin or end.
    pub(super) fn inner_scope<T>(
        &mut self,
        element: NodeRef<'a>,
        purpose: Purpose,
        prelude: impl FnOnce(&mut Self) -> T,
    ) -> (ActivityId, T) {
        self.link_ends(element, self.next_id());
        self.scope(element, purpose, prelude)
    }

    fn scope_content(&mut self, element: NodeRef<'a>, purpose: Purpose) -> Scope {
        let initialisers = self.declare_variables(element);
        let earlier_starts = self.survey.starts.len();
        let body = match purpose {
            Purpose::Invoke => self.add_activity(element, |compiler| compiler.invoke(element)),
            _ => self.only_activity(element),
        };
        let holds_start = self.survey.starts.len() > earlier_starts;
        let events = self.event_handlers(element);

        let is_isolated = element.flag("isolated") || purpose == Purpose::Compensation { is_isolated: true };
        let undoes = self.innermost().holds_compensable && purpose != Purpose::Handler;
        let catches = self.fault_handlers(element, undoes);
        let compensation = self.undoing_handler(
            element
                .child("compensationHandler")
                .map(|handler| (handler, Purpose::Compensation { is_isolated })),
            Some(element).filter(|_| undoes && purpose.is_compensable()),
        );
        let termination = self.undoing_handler(
            element.child("terminationHandler").map(|handler| (handler, Purpose::Handler)),
            Some(element).filter(|_| undoes && purpose != Purpose::Process),
        );
        let declarations = self.innermost();
        Scope {
            slot_count: declarations.slot_count,
            link_count: declarations.link_count,
            sets: declarations.sets.iter().map(|set| set.id).collect(),
            initialisers,
            body,
            events,
            catches,
            compensation,
            termination,
            exits_on_standard_fault: element.inherited_flag("exitOnStandardFault"),
            holds_start,
            is_isolated,
            prerequisites: Vec::new(),
            dependents: Vec::new(),
        }
    }

    /// Makes a scope known to the one around it.
    fn register_scope(&mut self, element: NodeRef<'a>, id: ActivityId) {
        let is_compensable = self.program.scope(id).compensation.is_some();
        let parent = self.innermost();
        parent.holds_compensable |= is_compensable;
        let Some(name) = element.optional("name") else { return };
        let has_handler = ["faultHandlers", "catch", "catchAll", "compensationHandler"]
            .into_iter()
            .any(|handler| element.child(handler).is_some());
        parent.named.push((name, Some(id).filter(|_| has_handler)));
        if !parent.scope_names.insert(name) {
            self.report(element, Violation::DuplicateScope(name.into()));
        }
    }
}
