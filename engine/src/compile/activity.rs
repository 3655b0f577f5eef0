//! Tells the activities apart, and compiles the structured ones.

use millrace_xml::{Node, NodeRef};

use super::grammar::{ACTIVITIES, lists};
use super::{Compiled, Compiler, Element};
use crate::names::BPEL;
use crate::program::{ForEach, Kind};
use crate::{ActivityId, Problem};

impl Compiler<'_> {
    pub(super) fn only_activity(&mut self, parent: NodeRef<'_>) -> Compiled<ActivityId> {
        if let Some(second) = activities_in(parent).nth(1) {
            return Err(second.mistake(Problem::SeveralActivities(parent.name().local.into())));
        }
        Ok(self.activity(parent.only("activity", activities_in(parent))?))
    }

    fn activity(&mut self, element: NodeRef<'_>) -> ActivityId {
        self.add_activity(element, |compiler| match element.name().local {
            "empty" => Ok(Kind::Empty),
            "exit" => Ok(Kind::Exit),
            "sequence" => compiler.sequence(element),
            "if" => compiler.branches(element),
            "scope" => compiler.scope(element, None),
            "forEach" => compiler.for_each(element),
            "assign" => Ok(compiler.assign(element)),
            "receive" => compiler.receive(element),
            "reply" => compiler.reply(element),
            "invoke" => compiler.invoke(element),
            "extensionActivity" => compiler.invoke_pipelet(element),
            other => Err(element.unsupported(format!("`{other}`"))),
        })
    }

    fn sequence(&mut self, element: NodeRef<'_>) -> Compiled<Kind> {
        let children: Vec<_> = activities_in(element).map(|child| self.activity(child)).collect();
        for pair in children.windows(2) {
            self.activities[pair[0].index()].next = Some(pair[1]);
        }
        if children.is_empty() {
            Err(element.mistake(Problem::EmptySequence))
        } else {
            Ok(Kind::Sequence(children))
        }
    }

    fn branches(&mut self, element: NodeRef<'_>) -> Compiled<Kind> {
        let mut branches = Vec::new();
        for branch in std::iter::once(element).chain(element.bpel_children("elseif")) {
            let condition = branch.only_child("condition").and_then(|condition| self.condition(condition));
            let activity = self.only_activity(branch);
            branches.extend(self.attempt(condition).zip(self.attempt(activity)));
        }
        let otherwise =
            element.bpel_children("else").next().map(|_| self.only_activity(element.only_child("else")?));
        Ok(Kind::If { branches, otherwise: otherwise.transpose()? })
    }

    fn for_each(&mut self, element: NodeRef<'_>) -> Compiled<Kind> {
        let (counter, body) = (element.required("counterName")?, element.only_child("scope")?);
        let first = element.only_child("startCounterValue").and_then(|first| self.number(first));
        let last = element.only_child("finalCounterValue").and_then(|last| self.number(last));
        let scope = self.add_activity(body, |compiler| compiler.scope(body, Some(counter)));
        Ok(Kind::ForEach(Box::new(ForEach {
            first: first?,
            last: last?,
            parallel: element.flag("parallel")?,
            scope,
        })))
    }
}

fn activities_in(parent: NodeRef<'_>) -> impl Iterator<Item = NodeRef<'_>> {
    parent
        .child_elements()
        .filter(|child| child.name().namespace == BPEL && lists(ACTIVITIES, child.name().local))
}
