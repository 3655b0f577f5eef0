use super::Pipeline;
use crate::program::{Copy, Kind};

impl Pipeline {
    /// Whether a call with many records gives just what one call for each would. That holds when no
    /// expression can look at a record, and every pipelet's manifest says `perRecord`.
    pub fn treats_records_independently(&self) -> bool {
        self.processes.iter().all(|process| {
            process.program.activities().all(|(id, activity)| match &activity.kind {
                Kind::Empty | Kind::Exit | Kind::Sequence(_) => true,
                Kind::Receive { .. } | Kind::Reply { .. } | Kind::Invoke { .. } => true,
                Kind::Scope(scope) => copies_only_messages(&scope.initialisers),
                Kind::Assign(copies) => copies_only_messages(copies),
                Kind::Pipelet(call) => {
                    call.index.is_none() && process.pipelet(id).is_some_and(|pipelet| pipelet.per_record)
                }
                Kind::If { .. } | Kind::ForEach(_) => false,
            })
        })
    }
}

fn copies_only_messages(copies: &[Copy]) -> bool {
    copies.iter().all(|copy| matches!(copy, Copy::Message(_)))
}
