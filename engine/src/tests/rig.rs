//! Writes the BPEL that tests would otherwise repeat, and plays the driver.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::compile::compile;
use crate::data::Demand;
use crate::files::Files;
use crate::interpreter::{
    Address, Deadline, Delivery, Destination, Due, Effect, Ending, Event, Instance, Label, RequestId, Step,
    Ticket, route,
};
use crate::source::Source;
use crate::{Blackboard, Diagnostic, Fault, Message, Part, Program};

pub const START: &str = "<receive partnerLink='L' operation='start' variable='in' createInstance='yes'>\
    <correlations><correlation set='key' initiate='yes'/></correlations></receive>";
pub const REPLY: &str = "<reply partnerLink='L' operation='start' variable='in'/>";
pub const BY_KEY: &str = "<correlations><correlation set='key'/></correlations>";
pub const CALL: &str = "<invoke partnerLink='L' operation='call' inputVariable='in' outputVariable='got'/>";
pub const THROW: &str = "<throw faultName='t:oops'/>";

pub fn process(content: &str) -> String {
    format!(
        "<process name='P' targetNamespace='urn:t' xmlns='http://docs.oasis-open.org/wsbpel/2.0/process/executable'
           xmlns:bpel='http://docs.oasis-open.org/wsbpel/2.0/process/executable' xmlns:t='urn:t'
           xmlns:xsd='http://www.w3.org/2001/XMLSchema' xmlns:proc='http://www.eclipse.org/smila/processor'
           xmlns:rec='http://www.eclipse.org/smila/record'>
         <import location='shop.wsdl' namespace='urn:t' importType='http://schemas.xmlsoap.org/wsdl/'/>
         <partnerLinks><partnerLink name='L' partnerLinkType='t:Link' myRole='own' partnerRole='other'/></partnerLinks>
         <correlationSets><correlationSet name='key' properties='t:key'/><correlationSet name='value' properties='t:value'/></correlationSets>
         <variables><variable name='in' messageType='t:Pair'/><variable name='got' messageType='t:Pair'/>
           <variable name='note' messageType='t:Text'/><variable name='n' type='xsd:int'><from>0</from></variable>
           <variable name='item' element='t:item'><from><literal><t:item sku='a'><t:count>3</t:count></t:item></literal></from></variable>
         </variables>{content}</process>"
    )
}

/// The body runs after the reply to the start message.
pub fn after_start(body: &str) -> String {
    process(&format!("<sequence>{START}{REPLY}{body}</sequence>"))
}

/// Adds the value of an expression to the trace.
pub fn show(expression: &str) -> String {
    let copy = copy(expression, "$note.text");
    format!("<sequence>{copy}<invoke partnerLink='L' operation='log' inputVariable='note'/></sequence>")
}

pub fn log(word: &str) -> String {
    show(&format!("'{word}'"))
}

pub fn copy(from: &str, to: &str) -> String {
    format!("<assign><copy><from>{from}</from><to>{to}</to></copy></assign>")
}

pub fn sequence(activities: &[&str]) -> String {
    format!("<sequence>{}</sequence>", activities.concat())
}

pub fn flow(activities: &[&str]) -> String {
    format!("<flow>{}</flow>", activities.concat())
}

/// `parts` are its declarations, its handlers and its activity.
pub fn scope(parts: &[&str]) -> String {
    format!("<scope>{}</scope>", parts.concat())
}

pub fn catch_all(activity: &str) -> String {
    format!("<faultHandlers><catchAll>{activity}</catchAll></faultHandlers>")
}

pub fn on_termination(activity: &str) -> String {
    format!("<terminationHandler>{activity}</terminationHandler>")
}

pub fn receive(operation: &str) -> String {
    format!("<receive partnerLink='L' operation='{operation}' variable='got'>{BY_KEY}</receive>")
}

pub fn wait(duration: &str) -> String {
    format!("<wait><for>'{duration}'</for></wait>")
}

pub fn for_each(parallel: &str, last: u32, condition: &str, scope: &str) -> String {
    format!(
        "<forEach counterName='i' parallel='{parallel}'><startCounterValue>1</startCounterValue>\
         <finalCounterValue>{last}</finalCounterValue>{condition}{scope}</forEach>"
    )
}

/// Makes an activity the target and the source of links. One may have a condition, as in `a if $n = 1`.
pub fn linked(targets: &[&str], activity: &str, sources: &[&str]) -> String {
    let target = |name: &&str| format!("<target linkName='{name}'/>");
    let source = |text: &&str| match text.split_once(" if ") {
        Some((name, condition)) => format!(
            "<source linkName='{name}'><transitionCondition>{condition}</transitionCondition></source>"
        ),
        None => format!("<source linkName='{text}'/>"),
    };
    let (targets, sources) =
        (String::from_iter(targets.iter().map(target)), String::from_iter(sources.iter().map(source)));
    format!("<sequence><targets>{targets}</targets><sources>{sources}</sources>{activity}</sequence>")
}

/// A flow in which a false join condition skips its activity.
pub fn with_links(links: &str, activities: &[&str]) -> String {
    let links = String::from_iter(links.split(' ').map(|name| format!("<link name='{name}'/>")));
    format!("<flow suppressJoinFailure='yes'><links>{links}</links>{}</flow>", activities.concat())
}

pub fn compile_in(folder: &Path, process: &str) -> (Option<Program>, Vec<Diagnostic>) {
    let (source, mut diagnostics) = (Source::parse(&folder.join("p.bpel"), process).unwrap(), Vec::new());
    (compile(&source, &Files::within(folder), &Demand::All, &mut diagnostics), diagnostics)
}

pub fn files() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tests/files")
}

pub fn program(process: &str) -> Program {
    let (program, diagnostics) = compile_in(&files(), process);
    assert!(
        !diagnostics.iter().any(Diagnostic::is_error),
        "{}",
        String::from_iter(diagnostics.iter().map(|it| format!("{it}\n")))
    );
    let mut program = program.unwrap();
    for side in
        program.partner_links.iter_mut().flat_map(|link| link.mine.iter_mut().chain(&mut link.partner))
    {
        side.address = Some(format!("urn:{}", side.port_type.local));
    }
    program
}

pub fn pair(key: &str, value: &str) -> Message {
    Message([key, value].map(|text| Part::Simple(text.into())).into())
}

fn text_of(message: &Message) -> String {
    let texts = message.0.iter().map(|part| if let Part::Simple(text) = part { text.as_str() } else { "…" });
    Vec::from_iter(texts).join("/")
}

pub struct Rig {
    pub program: Program,
    pub instance: Instance,
    board: Blackboard,
    /// What was logged and replied, and how the instance ended.
    trace: Vec<String>,
    pub timers: Vec<(Ticket, Due)>,
    /// The invokes that wait for an answer, each with its address if that was assigned.
    pub calls: Vec<(Ticket, Option<String>)>,
    requests: u64,
}

/// The whole trace of a body that needs no event.
pub fn trace_of(body: &str) -> String {
    Rig::after_start(body).trace()
}

impl Rig {
    pub fn new(process: &str) -> Self {
        let (instance, board, trace, timers, calls) = Default::default();
        Self { program: program(process), instance, board, trace, timers, calls, requests: 0 }
    }

    /// It has been started with the key 1, and its reply is not in the trace.
    pub fn after_start(body: &str) -> Self {
        let mut rig = Self::new(&after_start(body));
        rig.begin("start", "1", "v");
        assert_eq!(rig.trace.remove(0), "#1:1/v");
        rig
    }

    /// What has happened since the last look.
    pub fn trace(&mut self) -> String {
        std::mem::take(&mut self.trace).join(" ")
    }

    fn delivery(&mut self, operation: &str, key: &str, value: &str) -> Delivery {
        let named = self.program.operations().filter(|(_, known)| known.signature.name == operation);
        let (address, message): (Address, _) =
            (named.map(|(endpoint, _)| endpoint).collect(), pair(key, value));
        let keys = self.program.keys_of(&address, |place| message.0[place].to_datum(&self.board)).unwrap();
        self.requests += 1;
        Delivery { label: Label { request: RequestId(self.requests), address, keys }, message }
    }

    pub fn begin(&mut self, operation: &str, key: &str, value: &str) -> &mut Self {
        let start = self.delivery(operation, key, value);
        self.step(Event::Start(start))
    }

    /// Routes a message as if this were the only instance. The trace shows if it goes elsewhere.
    pub fn send(&mut self, operation: &str, key: &str, value: &str) -> &mut Self {
        let delivery = self.delivery(operation, key, value);
        match route(&self.program, &delivery.label, [((), &self.instance)].into_iter()) {
            Ok(Destination::Running(())) => return self.step(Event::Deliver(delivery)),
            Ok(Destination::New) => self.trace.push("(new)".into()),
            Err(fault) => self.trace.push(format!("({})", fault.name().local)),
        }
        self
    }

    pub fn fire(&mut self, place: usize) -> &mut Self {
        let (ticket, due) = self.timers.remove(place);
        self.step(Event::TimerFired { ticket, due: due.resolve(Timestamp::UNIX_EPOCH) })
    }

    pub fn answer(&mut self, place: usize, answer: Result<Message, Fault>) -> &mut Self {
        let (ticket, _) = self.calls.remove(place);
        self.step(Event::PartnerAnswered { ticket, answer })
    }

    pub fn succeed(&mut self, place: usize) -> &mut Self {
        self.answer(place, Ok(pair("1", "answer")))
    }

    /// The instance is stored and read back after every step.
    pub fn step(&mut self, event: Event) -> &mut Self {
        let had_ended = self.instance.ending().is_some();
        let mut step = Step::new(&self.program, &mut self.instance, &mut self.board, &Deadline(None));
        step.accept(event);
        while let Some(effect) = step.next_effect(&mut ()) {
            match effect {
                Effect::Invoke { ticket, endpoint, message, .. }
                    if self.program.operation(endpoint).signature.name == "log" =>
                {
                    self.trace.push(text_of(&message));
                    step.accept(Event::PartnerAnswered { ticket, answer: Ok(Message::default()) });
                }
                Effect::Invoke { ticket, address, .. } => {
                    self.calls.push((ticket, address.map(|it| it.to_string())))
                }
                Effect::Reply { request, answer, .. } => {
                    let answer = answer
                        .map_or_else(|fault| format!("!{}", fault.name().local), |message| text_of(&message));
                    self.trace.push(format!("#{}:{answer}", request.0));
                }
                Effect::SetTimer { ticket, due } => self.timers.push((ticket, due)),
                Effect::Cancel(cancelled) => {
                    self.timers.retain(|(ticket, _)| *ticket != cancelled);
                    self.calls.retain(|(ticket, _)| *ticket != cancelled);
                }
                Effect::CallPipelet { .. } => panic!("no pipelet is expected"),
            }
        }
        self.trace.extend(
            self.instance
                .take_stranded(&self.program)
                .iter()
                .map(|back| format!("(stranded #{})", back.label.request.0)),
        );
        self.trace.extend(self.instance.ending().filter(|_| !had_ended).map(|ending| match ending {
            Ending::Completed => "END".into(),
            Ending::Exited(_) => "EXIT".into(),
            Ending::Faulted(fault) => format!("!{}", fault.name().local),
        }));
        self.instance = serde_json::from_str(&serde_json::to_string(&self.instance).unwrap()).unwrap();
        self
    }
}
