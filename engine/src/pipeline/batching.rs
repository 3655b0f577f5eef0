use super::Pipeline;
use crate::program::{Copy, Kind, Payload, Position};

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
        self.processes.iter().enumerate().all(|(place, process)| {
            process.program.activities().all(|(id, activity)| match &activity.kind {
                Kind::Empty | Kind::Exit | Kind::Sequence(_) => true,
                Kind::Receive(receive) => receive.starts && is_whole(&receive.payload),
                Kind::Reply(reply) => reply.fault.is_none() && is_whole(&reply.payload),
                Kind::Invoke(invoke) => {
                    self.route(place, invoke.endpoint).is_some()
                        && is_whole(&invoke.request)
                        && is_whole(&invoke.response)
                }
                Kind::Scope(scope) => {
                    copies_only_messages(&scope.initialisers)
                        && scope.catches.is_empty()
                        && scope.termination.or(scope.compensation).is_none()
                }
                Kind::Assign(assign) => copies_only_messages(&assign.copies),
                Kind::Pipelet(call) => {
                    call.index.is_none() && process.pipelet(id).is_some_and(|pipelet| pipelet.per_record)
                }
                _ => false,
            })
        })
    }
}

fn is_whole(payload: &Payload) -> bool {
    payload.copies.is_empty() && payload.correlations.is_empty()
}

fn copies_only_messages(copies: &[Copy]) -> bool {
    copies.iter().all(|copy| matches!(copy, Copy::Message(_)))
}
