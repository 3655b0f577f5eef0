//! The rules that several message activities must keep together.

use millrace_xml::NodeRef;

use super::Compiler;
use crate::element::{Element, Mistake};
use crate::program::{Channel, Exchange, Inbound, Initiate, Kind};
use crate::{ActivityId, Problem, Violation};

#[derive(Default)]
pub(super) struct Survey<'a> {
    /// Each `receive` and `pick` that creates an instance, even if it is broken.
    pub(super) starts: Vec<ActivityId>,
    /// The channel of each `reply`, even if it is broken, as far as that is known.
    pub(super) replies: Vec<(ActivityId, Option<Channel>)>,
    /// Each activity that names a message exchange.
    pub(super) exchanges: Vec<(NodeRef<'a>, Exchange)>,
}

impl Compiler<'_> {
    pub(super) fn note_start(&mut self) {
        self.survey.starts.push(self.current);
    }

    pub(super) fn check_messaging(&mut self, process: NodeRef<'_>) {
        if self.survey.starts.is_empty() {
            self.report(process, Violation::NoStart);
        }
        self.check_start_sets();
        self.check_exchanges();
        self.check_open_requests();
        self.warn_of_certain_faults();
        let name = &self.program.name.local;
        let is_allowed = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
        let takes_records = |(_, inbound): (_, &Inbound)| {
            inbound.starts
                && self.program.operation(inbound.channel.endpoint).signature.input.carries_records()
        };
        if self.program.inbounds().any(takes_records) && !name.chars().all(is_allowed) {
            self.report(process, Problem::PipelineName(name.clone()));
        }
    }

    fn check_start_sets(&mut self) {
        let starts: Vec<_> = self.program.inbounds().filter(|(_, inbound)| inbound.starts).collect();
        let correlations = || {
            starts
                .iter()
                .flat_map(|(id, start)| start.payload.correlations.iter().map(move |used| (id, used)))
        };
        let Some((first, _)) = correlations().next().filter(|_| self.survey.starts.len() > 1) else {
            return;
        };
        let mistake = |id: &ActivityId, violation| Mistake::at(self.program.activity(*id).offset, violation);
        let is_shared = |set| {
            starts.iter().all(|(_, start)| start.payload.correlations.iter().any(|used| used.set == set))
        };
        if !correlations().any(|(_, used)| is_shared(used.set)) {
            self.mistakes.push(mistake(first, Violation::StartsShareNoSet));
        }
        for (id, used) in
            correlations().filter(|(_, used)| used.initiate != Initiate::Join && is_shared(used.set))
        {
            self.mistakes
                .push(mistake(id, Violation::StartDoesNotJoin(self.program.set(used.set).name.clone())));
        }
    }

    fn warn_of_certain_faults(&mut self) {
        for (id, inbound) in self.program.inbounds() {
            let (offset, endpoint) = (self.program.activity(id).offset, inbound.channel.endpoint);
            let signature = &self.program.operation(endpoint).signature;
            let may_answer =
                |(_, reply): &(_, Option<Channel>)| reply.is_none_or(|reply| reply.endpoint == endpoint);
            if signature.output.is_some() && !self.survey.replies.iter().any(may_answer) {
                self.mistakes.push(Mistake::at(offset, Problem::NeverReplied(signature.name.clone())));
            }
            let unset = inbound.payload.correlations.iter().filter(|used| used.initiate == Initiate::No);
            for used in unset.filter(|_| inbound.starts && self.survey.starts.len() == 1) {
                self.mistakes.push(Mistake::at(
                    offset,
                    Problem::NeverInitiated(self.program.set(used.set).name.clone()),
                ));
            }
        }
    }

    fn check_exchanges(&mut self) {
        let (uses, is_reply) = (&self.survey.exchanges, |element: NodeRef| element.local() == "reply");
        for &(element, exchange) in uses {
            if !uses.iter().any(|(other, its)| *its == exchange && is_reply(*other) != is_reply(element)) {
                let name = element.optional("messageExchange").unwrap_or_default().into();
                let missing = if is_reply(element) { "request" } else { "`reply`" };
                self.mistakes.push(element.mistake(Violation::UnpairedExchange(name, missing)));
            }
        }
    }

    /// Only what is certain: two requests in one `sequence`, with no reply between them or anywhere else but after.
    fn check_open_requests(&mut self) {
        let program = &self.program;
        let request = |id: &ActivityId| match &program.activity(*id).kind {
            Kind::Receive(receive) => program
                .operation(receive.channel.endpoint)
                .signature
                .output
                .as_ref()
                .map(|_| (*id, receive.channel)),
            _ => None,
        };
        for (sequence, activity) in program.activities() {
            let Kind::Sequence(children) = &activity.kind else { continue };
            let requests: Vec<_> = children.iter().filter_map(request).collect();
            for (place, &(second, channel)) in requests.iter().enumerate() {
                let Some((first, _)) = requests[..place].iter().rfind(|(_, its)| *its == channel) else {
                    continue;
                };
                let may_answer = |reply| (*first..second).contains(&reply) || !program.holds(sequence, reply);
                if !self
                    .survey
                    .replies
                    .iter()
                    .any(|(reply, its)| its.is_none_or(|its| its == channel) && may_answer(*reply))
                {
                    let open_twice =
                        Violation::OpenTwice(program.operation(channel.endpoint).signature.name.clone());
                    self.mistakes.push(Mistake::at(program.activity(second).offset, open_twice));
                }
            }
        }
    }
}
