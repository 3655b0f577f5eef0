//! Tells the activities apart, and compiles the structured ones.

use millrace_xml::xpath::ast::Expr;
use millrace_xml::{Node, NodeRef};

use super::Compiler;
use super::grammar::ACTIVITIES;
use super::scope::Purpose;
use crate::element::{Element, Read, lists};
use crate::interpreter::time;
use crate::names::BPEL;
use crate::program::{ForEach, Kind, Loop, Timer};
use crate::{ActivityId, Problem, Violation};

impl<'a> Compiler<'a> {
    pub(super) fn only_activity(&mut self, parent: NodeRef<'a>) -> ActivityId {
        if let Some(second) = activities_in(parent).nth(1) {
            self.report(second, Problem::SeveralActivities(parent.local().into()));
        }
        self.activities(parent, "activity")[0]
    }

    /// Those in `parent`, and at least one.
    pub(super) fn activities(&mut self, parent: NodeRef<'a>, what: &'static str) -> Vec<ActivityId> {
        let mut children: Vec<_> = activities_in(parent).map(|child| self.activity(child)).collect();
        if children.is_empty() {
            let is_misspelt = parent.child_elements().any(|child| !super::grammar::is_known(child));
            let missing = parent.mistake(Problem::Childless(parent.local().into(), what));
            children.push(self.add_activity(parent, |_| Err(missing.consequence_if(is_misspelt))));
        }
        children
    }

    fn activity(&mut self, element: NodeRef<'a>) -> ActivityId {
        let has_handlers = ["catch", "catchAll", "compensationHandler"]
            .into_iter()
            .any(|name| element.child(name).is_some());
        self.with_links(element, |compiler| match element.local() {
            "scope" => compiler.scope(element, Purpose::Scope, |_| ()).0,
            "invoke" if has_handlers => compiler.scope(element, Purpose::Invoke, |_| ()).0,
            _ => compiler.add_activity(element, |compiler| compiler.kind(element)),
        })
    }

    fn kind(&mut self, element: NodeRef<'a>) -> Read<Kind> {
        self.innermost().named.extend(element.optional("name").map(|name| (name, None)));
        match element.local() {
            "empty" => Ok(Kind::Empty),
            "exit" => Ok(Kind::Exit),
            "sequence" => Ok(self.sequence(element)),
            "if" => Ok(self.branches(element)),
            "while" => self.while_loop(element),
            "repeatUntil" => Ok(self.repeat_until(element)),
            "forEach" => self.for_each(element),
            "flow" => Ok(self.flow(element)),
            "pick" => Ok(self.pick(element)),
            "wait" => Ok(Kind::Wait(Box::new(self.timer(element)?))),
            "assign" => Ok(self.assign(element)),
            "validate" => self.validate(element),
            "receive" => self.receive(element),
            "reply" => self.reply(element),
            "invoke" => self.invoke(element),
            "throw" => self.throw(element),
            "rethrow" => self.rethrow(element),
            "compensate" | "compensateScope" => self.compensate(element),
            _ => self.invoke_pipelet(element),
        }
    }

    pub(super) fn chain(&mut self, children: Vec<ActivityId>) -> Kind {
        children.windows(2).for_each(|pair| self.activity_mut(pair[0]).next = Some(pair[1]));
        Kind::Sequence(children)
    }

    fn sequence(&mut self, element: NodeRef<'a>) -> Kind {
        let children = self.activities(element, "activity");
        self.chain(children)
    }

    fn branches(&mut self, element: NodeRef<'a>) -> Kind {
        let mut branches = Vec::new();
        for branch in std::iter::once(element).chain(element.bpel_children("elseif")) {
            let condition = branch.only_child("condition").and_then(|condition| self.condition(condition));
            let activity = self.only_activity(branch);
            branches.extend(self.attempt(condition).map(|condition| (condition, activity)));
        }
        Kind::If { branches, otherwise: element.child("else").map(|branch| self.only_activity(branch)) }
    }

    fn while_loop(&mut self, element: NodeRef<'a>) -> Read<Kind> {
        let body = self.only_activity(element);
        self.activity_mut(body).next = Some(self.current);
        Ok(Kind::While(Box::new(Loop { condition: self.condition(element.only_child("condition")?)?, body })))
    }

    fn repeat_until(&mut self, element: NodeRef<'a>) -> Kind {
        let body = self.only_activity(element);
        let test = self.add_activity(element.child("condition").unwrap_or(element), |compiler| {
            let condition = compiler.condition(element.only_child("condition")?)?;
            Ok(Kind::Until(Box::new(Loop { condition, body })))
        });
        self.activity_mut(body).next = Some(test);
        Kind::RepeatUntil(body)
    }

    fn for_each(&mut self, element: NodeRef<'a>) -> Read<Kind> {
        let [first, last] = ["startCounterValue", "finalCounterValue"].map(|name| {
            let value = element.only_child(name).and_then(|value| self.value(value));
            self.noted(value)
        });
        let condition = element.items("completionCondition", "branches").next();
        let branches = condition.map(|branches| self.value(branches)).transpose();
        let branches = self.noted(branches);
        let name = self.attempt(element.required("counterName")).unwrap_or_default();
        let (body, parallel) = (element.only_child("scope")?, element.flag("parallel"));
        let purpose = if parallel { Purpose::Concurrent } else { Purpose::Scope };
        let (scope, counter) =
            self.inner_scope(body, purpose, |compiler| compiler.declare_counter(element, name));
        let successful_only = condition.is_some_and(|branches| branches.flag("successfulBranchesOnly"));
        let (first, last, branches) = (first?, last?, branches?);
        Ok(Kind::ForEach(Box::new(ForEach {
            first,
            last,
            branches,
            successful_only,
            parallel,
            scope,
            counter,
        })))
    }

    fn pick(&mut self, element: NodeRef<'a>) -> Kind {
        let starts = element.flag("createInstance");
        if starts {
            self.note_start();
            element.bpel_children("onAlarm").for_each(|alarm| self.report(alarm, Violation::AlarmAtStart));
        }
        if element.child("onMessage").is_none() {
            self.report(element, Problem::Childless("pick".into(), "`onMessage`"));
        }
        let branches =
            element.bpel_children("onMessage").chain(element.bpel_children("onAlarm")).map(|branch| {
                self.add_activity(branch, |compiler| {
                    if branch.local() == "onAlarm" {
                        let (timer, body) = (compiler.timer(branch), compiler.only_activity(branch));
                        return Ok(Kind::OnAlarm(Box::new(timer?), body));
                    }
                    let (inbound, body) = (compiler.inbound(branch, starts), compiler.only_activity(branch));
                    Ok(Kind::OnMessage(inbound?, body))
                })
            });
        Kind::Pick(branches.collect())
    }

    pub(super) fn timer(&mut self, parent: NodeRef<'a>) -> Read<Timer> {
        let when = parent
            .only("`for` or `until`", parent.bpel_children("for").chain(parent.bpel_children("until")))?;
        let (value, is_duration) = (self.value(when)?, when.local() == "for");
        if let Expr::Literal(text) = value.syntax()
            && let Some(fault) =
                if is_duration { time::duration(text).err() } else { time::deadline(text).err() }
        {
            self.report(when, Problem::BadTime(fault.cause().into()));
        }
        Ok(if is_duration { Timer::For(value) } else { Timer::Until(value) })
    }
}

fn activities_in(parent: NodeRef<'_>) -> impl Iterator<Item = NodeRef<'_>> {
    parent.child_elements().filter(|child| child.name().namespace == BPEL && lists(ACTIVITIES, child.local()))
}
