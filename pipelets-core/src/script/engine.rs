//! One JavaScript runtime, with its limits.

use std::time::{Duration, Instant};

use pipelet_api::{Map, Text, Value};
use rquickjs::context::EvalOptions;
use rquickjs::{Array, Coerced, Context, Ctx, Object, Runtime};

use super::ScriptError;
use super::values::{Reader, to_object};

const STACK_BYTES: usize = 1 << 20;
/// For the script's stack, on top of that for the deepest value.
const STACK_ROOM: usize = 4 * STACK_BYTES;

/// It gives the object in which the script's calls are noted.
const PRELUDE: &str = "(outcome => {
    globalThis.id = record._recordid;
    globalThis.emit = part => void outcome.emitted.push(part);
    globalThis.discard = () => void (outcome.isDiscarded = true);
    return outcome;
})({ emitted: [], isDiscarded: false })";

pub struct Engine {
    runtime: Runtime,
    memory: usize,
}

pub struct Outcome {
    pub attributes: Map,
    pub emitted: Vec<Map>,
    pub is_discarded: bool,
}

impl Engine {
    pub fn new(memory: usize) -> Result<Self, ScriptError> {
        let runtime = Runtime::new()?;
        runtime.set_max_stack_size(STACK_BYTES);
        runtime.set_memory_limit(memory);
        Ok(Self { runtime, memory })
    }

    /// A script is parsed whole before its first statement, which here ends it.
    pub fn check(&self, source: &str) -> Result<(), ScriptError> {
        self.in_new_context(|js| match evaluate(js, &format!("throw 0; {source}")) {
            Err(rquickjs::Error::Exception) => {
                let thrown = js.catch();
                if thrown.is_number() { Ok(()) } else { Err(js.throw(thrown).into()) }
            }
            other => Ok(other.map(drop)?),
        })
    }

    pub fn run(
        &self,
        source: &str,
        attributes: &Map,
        result: Option<&Text>,
        time: Duration,
    ) -> Result<Outcome, ScriptError> {
        let start = Instant::now();
        self.runtime.set_interrupt_handler(Some(Box::new(move || start.elapsed() >= time)));
        let outcome = self.in_new_context(|js| {
            js.globals().set("record", to_object(js, attributes)?)?;
            let notes: Object<'_> = js.eval(PRELUDE)?;
            let (last, mut reader, whole) =
                (evaluate(js, source)?, Reader::new(self.memory), Value::Map(attributes.clone()));
            let mut read_record = |value| match reader.value(value, Some(&whole), 0)? {
                Some(Value::Map(attributes)) => Ok(attributes),
                _ => Err(ScriptError::Unfit("a `record` or an argument of `emit` that is no object")),
            };
            let mut attributes = read_record(js.eval("record")?)?;
            let emitted = notes.get::<_, Array<'_>>("emitted")?.into_iter().map(|part| read_record(part?));
            let emitted = emitted.collect::<Result<_, _>>()?;
            if let Some(name) = result
                && let Some(value) = reader.value(last, None, 0)?
            {
                attributes.set(name, value);
            }
            Ok(Outcome { attributes, emitted, is_discarded: notes.get("isDiscarded")? })
        })?;
        if self.runtime.is_job_pending() { Err(ScriptError::Waits) } else { Ok(outcome) }
    }

    /// Nothing that a script does to its globals or to the built-in objects can reach another record.
    fn in_new_context<T>(
        &self,
        work: impl for<'js> FnOnce(&Ctx<'js>) -> Result<T, ScriptError>,
    ) -> Result<T, ScriptError> {
        stacker::maybe_grow(STACK_ROOM, 2 * STACK_ROOM, || {
            let outcome =
                Context::full(&self.runtime)?.with(|js| work(&js).map_err(|error| self.explain(error, &js)));
            self.runtime.run_gc();
            outcome
        })
    }

    fn explain(&self, error: ScriptError, js: &Ctx<'_>) -> ScriptError {
        match error {
            ScriptError::Engine(rquickjs::Error::Exception) => self.thrown(js),
            ScriptError::Engine(rquickjs::Error::Allocation) => ScriptError::Memory(self.memory),
            ScriptError::Engine(rquickjs::Error::Utf8(_)) => {
                ScriptError::Unfit("a string that cuts through a character")
            }
            other => other,
        }
    }

    /// With no room left for an error, the engine throws `null`.
    fn thrown(&self, js: &Ctx<'_>) -> ScriptError {
        let thrown = js.catch();
        let text = thrown.get::<Coerced<String>>().ok().map(|text| text.0);
        let Some(text) = text.filter(|text| !thrown.is_null() && text != "InternalError: out of memory")
        else {
            return ScriptError::Memory(self.memory);
        };
        let stack = thrown.as_exception().and_then(rquickjs::Exception::stack).unwrap_or_default();
        let line =
            stack.split_once("eval_script:").and_then(|(_, place)| place.split([':', ')', '\n']).next());
        ScriptError::Thrown(line.map_or_else(|| text.clone(), |line| format!("{text}, at line {line}")))
    }
}

/// Gives the value of the last statement. Older scripts set variables that they have not declared.
fn evaluate<'js>(js: &Ctx<'js>, source: &str) -> rquickjs::Result<rquickjs::Value<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    js.eval_with_options(source, options)
}
