//! A pipelet that does whatever a test needs to see from inside a bundle.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use pipelet_api::{Call, Error, Host, Level, Pipelet, Record, Result, Seq, Text, Value};
use serde::Deserialize;

pipelet_api::register!(Pipelet: Probe, "Probe.json");

static INSTANCES: AtomicU32 = AtomicU32::new(0);

struct Probe {
    host: Host,
    action: Action,
    number: u32,
    arrivals: (Mutex<u32>, Condvar),
}

#[derive(Deserialize)]
struct Settings {
    action: Action,
    /// Acts only on records whose ID contains this.
    on: Option<Text>,
    path: Option<Text>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Action {
    Fail,
    Panic,
    EmitThenFail,
    PanicInConfigure,
    PanicInDrop,
    FailToFlush,
    LogLifeCycle,
    NumberInstance,
    ShowPath,
    ShowDataFolder,
    ListMembers,
    RunUntilCancelled,
    /// Logs that it has begun, and returns once the file at `path` exists, whatever its deadline.
    Hang,
    CheckPath,
    CheckProgram,
    /// Returns only once a second thread is in the pipelet too.
    Meet,
}

impl Pipelet for Probe {
    type Settings = Settings;

    fn configure(settings: &Settings, host: &Host) -> Result<Self> {
        assert!(settings.action != Action::PanicInConfigure, "asked to");
        let number = INSTANCES.fetch_add(1, Ordering::Relaxed);
        Ok(Self { host: host.clone(), action: settings.action, number, arrivals: Default::default() })
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        if settings.on.as_ref().is_some_and(|part| !record.id().is_some_and(|id| id.contains(part.as_str())))
        {
            return Ok(());
        }
        let path = Path::new(settings.path.as_deref().unwrap_or_default());
        match settings.action {
            Action::Fail => return Err(Error::new("asked to fail")),
            Action::Panic => panic!("asked to panic"),
            Action::EmitThenFail => {
                call.emit(record.clone());
                return Err(Error::new("asked to fail"));
            }
            Action::NumberInstance => record.add("instances", self.number),
            Action::ShowPath => record.set("path", settings.path.clone().unwrap_or_default()),
            Action::ShowDataFolder => record.set("data", self.host.data_folder()?.to_string_lossy()),
            Action::ListMembers => self.list_members(record)?,
            Action::RunUntilCancelled => {
                while !call.is_cancelled() {
                    std::thread::sleep(Duration::from_millis(1));
                }
            }
            Action::Hang => {
                self.host.log(Level::Info, "hanging");
                while !path.exists() {
                    std::thread::sleep(Duration::from_millis(5));
                }
            }
            Action::CheckPath => self.host.check_path(path)?,
            Action::CheckProgram => self.host.check_program(path)?,
            Action::Meet => self.meet(call)?,
            Action::PanicInConfigure | Action::PanicInDrop | Action::FailToFlush | Action::LogLifeCycle => {}
        }
        Ok(())
    }

    fn flush(&self) -> Result<()> {
        self.log("flush");
        if self.action == Action::FailToFlush { Err(Error::new("the disk is full")) } else { Ok(()) }
    }

    fn close(&self) -> Result<()> {
        self.log("close");
        Ok(())
    }
}

impl Probe {
    fn log(&self, step: &str) {
        if self.action == Action::LogLifeCycle {
            self.host.log(Level::Info, step);
        }
    }

    fn list_members(&self, record: &mut Record) -> Result<()> {
        let content = record.attachment("Content").ok_or_else(|| Error::new("no content"))?;
        let mime_type = self.host.mime_type("", Some(content))?.unwrap_or_default();
        let members =
            self.host.open_compound(&mime_type, "", content)?.ok_or_else(|| Error::new("no compound"))?;
        let paths: Seq = members.map(|member| Ok(Value::from(member?.path()))).collect::<Result<_>>()?;
        record.set("members", paths);
        Ok(())
    }

    fn meet(&self, call: &Call) -> Result<()> {
        let (arrivals, changed) = &self.arrivals;
        let mut arrivals = arrivals.lock()?;
        *arrivals += 1;
        changed.notify_all();
        let alone =
            changed.wait_timeout_while(arrivals, call.time_left(), |arrivals| *arrivals < 2)?.1.timed_out();
        if alone { Err(Error::new("no second thread came")) } else { Ok(()) }
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        assert!(self.action != Action::PanicInDrop, "asked to");
    }
}
