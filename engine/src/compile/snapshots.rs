//! Works out, for each activity, which attributes can still be read after it.
//! A pipelet after the last condition then takes no snapshot at all.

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
    // A compensation handler may run after anything.
    let mut last = Demand::default();
    for activity in activities.iter() {
        if let Kind::Scope(scope) = &activity.kind {
            scope.compensation.iter().for_each(|handler| last.add(&within[handler.index()]));
        }
    }
    let mut after = vec![last; activities.len()];
    for (index, activity) in activities.iter().enumerate() {
        let mut later = after[index].clone();
        let first_child = Some(index + 1).filter(|child| *child < activity.end.index());
        let next_child =
            |child: &usize| Some(activities[*child].end.index()).filter(|next| *next < activity.end.index());
        let children: Vec<_> = std::iter::successors(first_child, next_child).collect();
        for &child in children.iter().rev() {
            after[child] = later.clone();
            match &activity.kind {
                Kind::Sequence(_) => later.add(&within[child]),
                Kind::If { .. } => {}
                Kind::Scope(_) if children.len() == 1 => {}
                // Its children may repeat, or run side by side.
                _ => after[child].add(&within[index]),
            }
        }
        // Its `fromParts` read the message after it has come.
        if matches!(
            activity.kind,
            Kind::Receive(_) | Kind::OnMessage(..) | Kind::OnEvent(..) | Kind::Invoke(_)
        ) {
            after[index].add(&within[index]);
        }
    }
    for (activity, demand) in activities.iter_mut().zip(after) {
        activity.demand_after = demand.limited_to(filter);
    }
}
