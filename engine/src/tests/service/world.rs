//! Runs a service one job at a time. Its senders and its partner outlive a crash, and use idempotency keys.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;
use pipelet_api::abi::{PipeletClass, PipeletInstance};
use pipelet_api::{Host, Manifest, Map, Pipelet, Record, Text, testing};
use tempfile::TempDir;

use super::flaky::Flaky;
use crate::store::Sqlite;
use crate::tests::rig::files;
use crate::*;

pub const HOUR: Duration = Duration::from_secs(3600);
const MANIFEST: &str = r#"{"class":"grow"}"#;
const BINDING: &str = "<binding name='B' type='t:Other'><binding xmlns='http://schemas.xmlsoap.org/wsdl/soap/'/></binding>\
    <service name='S'><port name='P' binding='t:B'>\
    <address xmlns='http://schemas.xmlsoap.org/wsdl/soap/' location='http://partner.invalid'/></port></service>";

/// What outlives a crash.
struct Shared {
    now: Timestamp,
    random: Rng,
    /// One in so many writes fails, unless it is 0.
    failure_odds: u32,
    is_disturbed: bool,
    jobs: Vec<Job>,
    alarms: Vec<(Timestamp, Weak<()>, Job)>,
    calls: Vec<Call>,
    messages: Vec<Sent>,
    reports: Vec<String>,
}

/// One run of the program. Once that is over, nothing that it does has an effect.
pub struct Life {
    shared: Arc<Mutex<Shared>>,
    is_over: AtomicBool,
    /// Tells that the job has ended, or waits for the partner.
    pauses: mpsc::Sender<()>,
}

struct Call {
    key: Option<Text>,
    text: String,
    attempts: usize,
    answer: Option<Result<Parcel, Fault>>,
    waiting: Option<mpsc::Sender<Result<Parcel, Fault>>>,
}

struct Sent {
    operation: String,
    parts: [String; 2],
    patience: Duration,
    is_under_way: bool,
    answer: Option<String>,
}

impl Life {
    fn with<T>(&self, act: impl FnOnce(&mut Shared) -> T) -> Option<T> {
        (!self.is_over.load(Ordering::Relaxed)).then(|| act(&mut self.shared.lock().unwrap()))
    }

    pub fn write_fails(&self) -> bool {
        let fails = self.with(|shared| {
            let fails = shared.failure_odds > 0 && shared.random.u32(..shared.failure_odds) == 0;
            shared.is_disturbed |= fails;
            fails
        });
        fails.unwrap_or(true)
    }
}

impl Scheduler for Life {
    fn spawn(&self, job: Job) {
        self.with(|shared| shared.jobs.push(job));
    }

    fn after(&self, delay: Duration, job: Job) -> Alarm {
        let alarm = Arc::new(());
        self.with(|shared| {
            shared.alarms.push((shared.now.checked_add(delay).unwrap(), Arc::downgrade(&alarm), job))
        });
        Box::new(alarm)
    }

    fn now(&self) -> Timestamp {
        self.shared.lock().unwrap().now
    }

    fn report(&self, _: &str, trouble: &dyn Display) {
        self.with(|shared| shared.reports.push(trouble.to_string()));
    }
}

/// It answers `log` at once, and `call` when the test says so. A repeated key gets the same answer.
impl Partners for Arc<Life> {
    fn call(&self, call: PartnerCall) -> Result<Parcel, Fault> {
        let (sender, answer) = mpsc::channel();
        let (key, text) = (call.idempotency_key.clone(), text_of(&call.parcel));
        let known = self.with(|shared| {
            let place = shared
                .calls
                .iter()
                .position(|known| key.is_some() && known.key == key)
                .unwrap_or_else(|| {
                    let answer = (call.operation().signature.name == "log").then(|| Ok(Parcel::default()));
                    shared.calls.push(Call { key, text: text.clone(), attempts: 0, answer, waiting: None });
                    shared.calls.len() - 1
                });
            assert_eq!(shared.calls[place].text, text, "a repeated call has another message");
            shared.calls[place].attempts += 1;
            let known = shared.calls[place].answer.clone();
            shared.calls[place].waiting = known.is_none().then_some(sender);
            known
        });
        known.flatten().unwrap_or_else(|| {
            self.pauses.send(()).unwrap();
            answer.recv().unwrap_or_else(|_| Err(Fault::partner_failure("crashed")))
        })
    }
}

pub struct World {
    shared: Arc<Mutex<Shared>>,
    folder: TempDir,
    pub store: Arc<Sqlite>,
    life: Arc<Life>,
    pauses: mpsc::Receiver<()>,
    pub service: Arc<Service>,
    /// With one, jobs run in any order, and a crash follows one in so many.
    crash_odds: Option<u32>,
    pub crashes: usize,
}

impl World {
    /// `settings` is what `deploy.xml` says of the process.
    pub fn new(process: &str, settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let wsdl = std::fs::read_to_string(files().join("shop.wsdl")).unwrap();
        let descriptor = format!(
            "<deploy xmlns='http://www.apache.org/ode/schemas/dd/2007/03' xmlns:mr='urn:millrace:bpel'>\
             <process name='P'>{settings}</process></deploy>"
        );
        for (name, text) in [
            ("shop.wsdl", wsdl.replace("</definitions>", &format!("{BINDING}</definitions>"))),
            ("double.xsl", std::fs::read_to_string(files().join("double.xsl")).unwrap()),
            ("deploy.xml", descriptor),
            ("p.bpel", process.into()),
        ] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let (jobs, alarms, calls, messages, reports) = Default::default();
        let (now, random) = ("2030-01-01T00:00:00Z".parse().unwrap(), Rng::with_seed(0));
        let shared = Shared {
            now,
            random,
            failure_odds: 0,
            is_disturbed: false,
            jobs,
            alarms,
            calls,
            messages,
            reports,
        };
        let (shared, store) =
            (Arc::new(Mutex::new(shared)), Arc::new(Sqlite::in_folder(folder.path()).unwrap()));
        let (life, pauses, service) = start(&shared, &folder, &store);
        Self { shared, folder, store, life, pauses, service, crash_odds: None, crashes: 0 }
    }

    /// From now on jobs run in any order, and the program crashes and its writes fail now and then.
    pub fn with_trouble(mut self, seed: u64, crash_odds: u32, failure_odds: u32) -> Self {
        (self.shared().random, self.crash_odds) = (Rng::with_seed(seed), Some(crash_odds));
        self.fail_writes(failure_odds);
        self
    }

    pub fn fail_writes(&self, odds: u32) {
        self.shared().failure_odds = odds;
    }

    fn shared(&self) -> std::sync::MutexGuard<'_, Shared> {
        self.shared.lock().unwrap()
    }

    /// All that was in memory is lost. It starts again after `downtime`.
    pub fn crash(&mut self, downtime: Duration) {
        self.end_life();
        let odds = std::mem::take(&mut self.shared().failure_odds);
        self.jump(downtime + Duration::from_millis(1));
        (self.life, self.pauses, self.service) = start(&self.shared, &self.folder, &self.store);
        self.fail_writes(odds);
        self.crashes += 1;
    }

    fn end_life(&mut self) {
        self.life.is_over.store(true, Ordering::Relaxed);
        let mut shared = self.shared();
        let lost = (std::mem::take(&mut shared.jobs), std::mem::take(&mut shared.alarms));
        shared.messages.iter_mut().for_each(|sent| sent.is_under_way = false);
        shared.calls.iter_mut().for_each(|call| call.waiting = None);
        shared.is_disturbed = true;
        drop((shared, lost));
    }

    /// Sends it again after a crash or a failure of the store, until it is answered. Gives its number.
    pub fn post(&self, operation: &str, key: &str, value: &str, patience: Duration) -> usize {
        let (operation, parts, mut shared) = (operation.into(), [key.into(), value.into()], self.shared());
        shared.messages.push(Sent { operation, parts, patience, is_under_way: false, answer: None });
        shared.messages.len() - 1
    }

    /// Posts a message, and gives its answer as far as that has come once all is quiet.
    pub fn send(&mut self, operation: &str, key: &str, value: &str) -> String {
        let number = self.post(operation, key, value, 1000 * HOUR);
        self.settle();
        self.answer_to(number)
    }

    pub fn answer_to(&self, number: usize) -> String {
        self.shared().messages[number].answer.clone().unwrap_or("(waiting)".into())
    }

    /// The messages that the partner has got, each once, with whether it has answered.
    pub fn calls(&self) -> Vec<(String, bool)> {
        self.shared().calls.iter().map(|call| (call.text.clone(), call.answer.is_some())).collect()
    }

    /// How often it has been called, repeats included.
    pub fn attempts(&self) -> usize {
        self.shared().calls.iter().map(|call| call.attempts).sum()
    }

    /// Those that the process takes after its start.
    pub fn operations(&self) -> Vec<String> {
        let served = self.service.find("P").unwrap();
        served
            .operations()
            .map(|(signature, _)| signature.name.clone())
            .filter(|name| name != "start")
            .collect()
    }

    pub fn trace(&self) -> String {
        Vec::from_iter(self.calls().into_iter().map(|(text, _)| text)).join(" ")
    }

    pub fn reports(&self) -> String {
        self.shared().reports.join("\n")
    }

    pub fn answer_call(&self, text: &str, answer: Result<[&str; 2], Fault>) {
        let answer = answer.map(|parts| Parcel(parts.map(|part| Item::Simple(part.into())).into()));
        let mut shared = self.shared();
        let call = shared.calls.iter_mut().find(|call| call.text == text && call.answer.is_none()).unwrap();
        call.answer = Some(answer.clone());
        let waiting = call.waiting.take();
        drop(shared);
        if let Some(waiting) = waiting {
            waiting.send(answer).unwrap();
            self.pauses.recv().unwrap();
        }
    }

    pub fn command(&mut self, id: u64, command: Command) -> Result<InstanceView, Fault> {
        let (sender, outcome) = mpsc::channel();
        self.service.command(id, command, move |outcome| drop(sender.send(outcome)));
        self.settle();
        outcome.try_recv().unwrap()
    }

    /// Each as `operation key/value`, the oldest first.
    pub fn dead_letters(&self) -> Vec<String> {
        let rows = self.service.dead_letters(None, None, 2000).unwrap().0.into_iter().rev();
        let letters = rows.map(|row| self.service.dead_letter(row.id.0).unwrap());
        let parts = |letter: DeadLetter| Parcel(letter.parts.into_iter().map(|(_, item)| item).collect());
        letters
            .map(|letter| format!("{} {}", letter.row.operation.clone(), text_of(&parts(letter))))
            .collect()
    }

    fn jump(&self, time: Duration) {
        let mut shared = self.shared();
        shared.now = shared.now.checked_add(time).unwrap();
    }

    pub fn pass(&mut self, time: Duration) {
        self.jump(time);
        self.settle();
    }

    pub fn pass_to_next_hour(&mut self) {
        let into_hour = self.shared().now.as_millisecond().unsigned_abs() % 3_600_000;
        self.pass(HOUR - Duration::from_millis(into_hour));
    }

    /// Runs until only time or a message can make anything happen. Getting over trouble takes some seconds.
    pub fn settle(&mut self) {
        loop {
            while self.run_one_job() {}
            if !std::mem::take(&mut self.shared().is_disturbed) {
                return;
            }
            self.jump(Duration::from_millis(1100));
        }
    }

    /// Runs for some seconds, even if it never gets over its trouble.
    pub fn run_for(&mut self, seconds: u32) {
        for _ in 0..seconds {
            while self.run_one_job() {}
            self.jump(Duration::from_secs(1));
        }
    }

    fn run_one_job(&mut self) -> bool {
        self.resend();
        let mut guard = self.shared();
        let Shared { now, alarms, jobs, random, .. } = &mut *guard;
        let rung = alarms.extract_if(.., |(time, alarm, _)| time <= now || alarm.strong_count() == 0);
        let (rung, cancelled): (Vec<_>, Vec<_>) = rung.partition(|(_, alarm, _)| alarm.strong_count() > 0);
        jobs.extend(rung.into_iter().map(|(.., job)| job));
        let place = self.crash_odds.filter(|_| !jobs.is_empty()).map_or(0, |_| random.usize(..jobs.len()));
        let job = (!jobs.is_empty()).then(|| jobs.remove(place));
        let crashes = self.crash_odds.is_some_and(|odds| random.u32(..odds) == 0);
        // A call that waited while another branch terminated its activity would rightly be lost in a crash,
        // which no unbroken run shows. So a crash costs only the jobs that have not been passed over.
        let passed_over = if crashes { std::mem::take(jobs) } else { Vec::new() };
        drop((guard, cancelled));
        let Some(job) = job else { return false };
        std::iter::once(job).chain(passed_over).for_each(|job| self.run(job));
        if crashes {
            self.crash(Duration::ZERO);
        }
        true
    }

    fn run(&self, job: Job) {
        let pauses = self.life.pauses.clone();
        std::thread::spawn(move || {
            job();
            pauses.send(()).ok();
        });
        self.pauses.recv_timeout(Duration::from_secs(60)).expect("a job has panicked");
    }

    fn resend(&self) {
        let Shared { messages, jobs, .. } = &mut *self.shared();
        for (number, sent) in
            messages.iter_mut().enumerate().filter(|(_, it)| it.answer.is_none() && !it.is_under_way)
        {
            sent.is_under_way = true;
            let (served, life) = (self.service.find("P").unwrap(), Arc::clone(&self.life));
            let heading =
                Arc::clone(served.operations().find(|(it, _)| it.name == sent.operation).unwrap().1);
            let parcel = Parcel(sent.parts.clone().map(|part| Item::Simple(part.into())).into());
            let sending = Sending {
                heading,
                parcel,
                patience: sent.patience,
                idempotency_key: Some(number.to_string().into()),
            };
            let respond = move |answer: Answer| {
                life.with(|shared| {
                    shared.messages[number].is_under_way = false;
                    shared.messages[number].answer = match answer {
                        Err(fault) if fault.is_refusal("storeFailure") && shared.failure_odds > 1 => None,
                        Err(fault) => Some(format!("!{}", fault.name().local)),
                        Ok(reply) if reply.parcel.0.is_empty() => Some("accepted".into()),
                        Ok(reply) => Some(text_of(&reply.parcel)),
                    };
                });
            };
            jobs.push(Box::new(move || served.send(sending, Box::new(respond))));
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.end_life();
        }
    }
}

fn start(
    shared: &Arc<Mutex<Shared>>,
    folder: &TempDir,
    store: &Arc<Sqlite>,
) -> (Arc<Life>, mpsc::Receiver<()>, Arc<Service>) {
    let (sender, pauses) = mpsc::channel();
    let life = Arc::new(Life { shared: Arc::clone(shared), is_over: AtomicBool::new(false), pauses: sender });
    let many = NonZeroUsize::new(10_000).unwrap();
    let capacity = Capacity {
        cores: NonZeroUsize::MIN,
        instances: 1000,
        running_calls: many,
        partner_calls: many,
        waiting_calls: 10_000,
        instance_size: 100_000,
        history: 100,
        idempotency_window: 1000 * HOUR,
    };
    let store = Arc::new(Flaky { inner: Arc::downgrade(store), life: Arc::clone(&life) });
    let service = Service::new(life.clone(), Box::new(Arc::clone(&life)), store, capacity);
    let (configuration, catalogue) =
        (Configuration::in_folder(folder.path()).unwrap(), Growing(MANIFEST.parse().unwrap()));
    let mut deployer = Deployer::new(&configuration, &catalogue);
    let processes = deployer.deploy_all();
    assert_eq!(
        processes.len(),
        1,
        "{}",
        String::from_iter(deployer.diagnostics.iter().map(ToString::to_string))
    );
    service.open(&configuration, processes, |stored| deployer.restore(stored)).unwrap();
    (life, pauses, service)
}

fn text_of(parcel: &Parcel) -> String {
    Vec::from_iter(
        parcel.0.iter().map(|item| if let Item::Simple(text) = item { text.as_str() } else { "…" }),
    )
    .join("/")
}

/// Lengthens an attachment past what is stored inline, and sets `size` to its length.
struct Grow;

impl Pipelet for Grow {
    type Settings = ();

    fn configure((): &(), _: &Host) -> pipelet_api::Result<Self> {
        Ok(Self)
    }

    fn process(&self, (): &(), record: &mut Record, _: &mut pipelet_api::Call) -> pipelet_api::Result<()> {
        let earlier = record.attachment("Content").map(|content| content.bytes()).transpose()?;
        let content = [earlier.as_deref().unwrap_or_default(), &[7; 3000]].concat();
        record.set("size", content.iter().filter(|byte| **byte == 7).count() as i64);
        record.set_attachment("Content", content);
        Ok(())
    }
}

struct Growing(Manifest);

impl Catalogue for Growing {
    fn manifest(&self, _: &str) -> Option<&Manifest> {
        Some(&self.0)
    }

    fn classes(&self) -> Vec<&str> {
        Vec::new()
    }

    fn instantiate(&self, _: &str, configuration: &Map) -> pipelet_api::Result<PipeletInstance> {
        PipeletClass::new::<Grow>(MANIFEST).instantiate(configuration, MANIFEST, &testing::host())
    }
}
