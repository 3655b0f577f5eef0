use super::Pipeline;
use super::instances::MAIN;
use crate::ActivityId;
use crate::program::{Copy, Kind, Payload, Position, Scope};

impl Pipeline {
    /// Whether some pipelet would see the records of a call together. If none would, batching gains nothing.
    pub fn takes_batches(&self) -> bool {
        self.processes
            .iter()
            .flat_map(|process| process.pipelets.iter().flatten())
            .any(|pipelet| pipelet.instance.takes_batches())
    }

    /// Whether an expression reads the record at a fixed position of the received list, as `rec:Record[1]` does.
    pub fn reads_a_fixed_record(&self) -> bool {
        let main = &self.processes[0].program;
        let is_received = |list| main.inbounds().any(|(_, inbound)| inbound.payload.parts.contains(list));
        main.shortcuts
            .iter()
            .any(|shortcut| matches!(shortcut.position, Position::Constant(_)) && is_received(&shortcut.list))
    }

    /// Whether it tests the first record that it receives, and has no way to look at another.
    pub fn is_written_for_one_record(&self) -> bool {
        let main = &self.processes[0].program;
        let loops = |kind: &Kind| matches!(kind, Kind::ForEach(_) | Kind::While(_) | Kind::Until(_));
        self.reads_a_fixed_record()
            && main.shortcuts.iter().all(|shortcut| matches!(shortcut.position, Position::Constant(1.0)))
            && !main.activities.iter().any(|activity| loops(&activity.kind))
    }

    /// Whether a call with many records gives just what one call for each would. That holds when no
    /// expression can look at a record, and every pipelet's manifest says `perRecord`.
    pub fn treats_records_independently(&self) -> bool {
        (0..self.processes.len()).all(|place| self.is_independent(place))
    }

    fn is_independent(&self, place: usize) -> bool {
        self.processes[place].program.activities().all(|(id, _)| self.treats_independently(place, id))
    }

    fn treats_independently(&self, place: usize, id: ActivityId) -> bool {
        let process = &self.processes[place];
        match &process.program.activity(id).kind {
            Kind::Empty | Kind::Exit | Kind::Sequence(_) => true,
            Kind::Receive(receive) => receive.starts && is_whole(&receive.payload),
            Kind::Reply(reply) => reply.fault.is_none() && is_whole(&reply.payload),
            Kind::Invoke(invoke) => {
                self.route(place, invoke.endpoint).is_some()
                    && is_whole(&invoke.request)
                    && is_whole(&invoke.response)
            }
            Kind::Scope(scope) => copies_only_messages(&scope.initialisers) && has_no_handlers(scope),
            Kind::Assign(assign) => copies_only_messages(&assign.copies),
            Kind::Pipelet(call) => {
                call.index.is_none() && process.pipelet(id).is_some_and(|pipelet| pipelet.per_record)
            }
            _ => false,
        }
    }

    /// Whether the results of this pipelet can go through the rest of the pipeline in slices, with the same
    /// outcome: all that follows treats records independently, and works on nothing but those.
    pub(super) fn goes_on_independently(&self, pipelet: ActivityId) -> bool {
        let program = &self.processes[MAIN].program;
        let Kind::Pipelet(call) = &program.activity(pipelet).kind else { return false };
        let Some(results) = call.output.filter(|_| call.index.is_none()) else { return false };
        let has_results = |payload: &Payload| payload.parts.contains(&results.records);
        let works_on_results = |id| match &program.activity(id).kind {
            Kind::Empty | Kind::Exit | Kind::Sequence(_) => true,
            Kind::Pipelet(next) => {
                next.input == results && next.output.is_none_or(|output| output == results)
            }
            Kind::Reply(reply) => has_results(&reply.payload),
            Kind::Invoke(invoke) => {
                has_results(&invoke.request)
                    && has_results(&invoke.response)
                    && self
                        .routes
                        .iter()
                        .flatten()
                        .all(|route| route.process != MAIN && self.is_independent(route.process))
            }
            _ => false,
        };
        let (mut inner, mut rest) = (pipelet, Vec::new());
        while let Some(outer) = program.activity(inner).parent {
            match &program.activity(outer).kind {
                Kind::Sequence(_) => {
                    let later = program.activity(inner).end..program.activity(outer).end;
                    rest.extend(program.activities().filter(|(id, _)| later.contains(id)));
                }
                Kind::If { .. } => {}
                Kind::Scope(scope) if has_no_handlers(scope) => {}
                _ => return false,
            }
            inner = outer;
        }
        // Without a reply, the first slice would end in a fault, and keep the others from their pipelets.
        let end = rest.iter().find(|(_, activity)| matches!(activity.kind, Kind::Reply(_) | Kind::Exit));
        end.is_some_and(|(_, activity)| matches!(activity.kind, Kind::Reply(_)))
            && rest.iter().all(|&(id, _)| works_on_results(id) && self.treats_independently(MAIN, id))
    }
}

fn has_no_handlers(scope: &Scope) -> bool {
    scope.catches.is_empty() && scope.events.is_empty() && scope.termination.or(scope.compensation).is_none()
}

fn is_whole(payload: &Payload) -> bool {
    payload.copies.is_empty() && payload.correlations.is_empty()
}

fn copies_only_messages(copies: &[Copy]) -> bool {
    copies.iter().all(|copy| matches!(copy, Copy::Message(_)))
}
