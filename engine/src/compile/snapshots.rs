//! Works out, for each activity, which attributes can still be read after it.
//! A pipelet after the last condition then takes no snapshot at all.

use crate::ActivityId;
use crate::data::Demand;
use crate::program::{Activity, Kind};

/// `reads` has, for each activity, what its own expressions read.
pub(super) fn plan(activities: &mut [Activity], reads: &[Demand], filter: &Demand) {
    let mut within = reads.to_vec();
    // Children are numbered after their parents.
    for (index, activity) in activities.iter().enumerate().rev() {
        if let Some(parent) = activity.parent {
            let inner = within[index].clone();
            within[parent.index()].add(&inner);
        }
    }
    let mut after = vec![Demand::default(); activities.len()];
    for (index, activity) in activities.iter().enumerate() {
        let mut later = after[index].clone();
        let mut set = |child: &ActivityId, later: &Demand| after[child.index()] = later.clone();
        match &activity.kind {
            Kind::Sequence(children) => {
                for child in children.iter().rev() {
                    set(child, &later);
                    later.add(&within[child.index()]);
                }
            }
            Kind::If { branches, otherwise } => {
                branches
                    .iter()
                    .map(|(_, branch)| branch)
                    .chain(otherwise)
                    .for_each(|branch| set(branch, &later));
            }
            Kind::Scope(scope) => set(&scope.body, &later),
            Kind::ForEach(for_each) => {
                later.add(&within[for_each.scope.index()]);
                set(&for_each.scope, &later);
            }
            Kind::Empty
            | Kind::Exit
            | Kind::Assign(_)
            | Kind::Receive { .. }
            | Kind::Reply { .. }
            | Kind::Invoke { .. }
            | Kind::Pipelet(_) => {}
        }
    }
    for (activity, demand) in activities.iter_mut().zip(after) {
        activity.demand_after = demand.limited_to(filter);
    }
}
