//! One JavaScript runtime, with its limits.

use std::time::{Duration, Instant};

use pipelet_api::{Map, Text, Value};
use rquickjs::{Array, Coerced, Context, Ctx, Function, Object, Runtime};

use super::ScriptError;
use super::values::{Reader, to_object};

const STACK_BYTES: usize = 1 << 20;
/// For the script's stack, on top of that for the deepest value.
const STACK_ROOM: usize = 4 * STACK_BYTES;
const ENTRY: &str = "__run";

/// A direct `eval` gives the value of the last statement, and keeps declarations to one record.
/// What a script leaves in global variables is cleared, so that no result depends on its thread.
const HARNESS: &str = "source => {
    new Function(source);
    const evaluate = new Function('record', 'id', 'emit', 'discard', 'return eval(arguments[4])');
    const own = new Set(Object.keys(globalThis));
    Object.defineProperty(globalThis, '__run', { value: record => {
        const outcome = { emitted: [], isDiscarded: false };
        const [emit, discard] = [part => void outcome.emitted.push(part), () => void (outcome.isDiscarded = true)];
        outcome.result = evaluate(record, record._recordid, emit, discard, source);
        Object.keys(globalThis).forEach(key => own.has(key) || delete globalThis[key]);
        return outcome;
    } });
}";

pub struct Engine {
    context: Context,
    memory: usize,
}

pub struct Outcome {
    pub attributes: Map,
    pub emitted: Vec<Map>,
    pub is_discarded: bool,
}

impl Engine {
    /// It fails on a script that does not parse.
    pub fn new(source: &str, memory: usize) -> Result<Self, ScriptError> {
        let runtime = Runtime::new()?;
        runtime.set_max_stack_size(STACK_BYTES);
        let engine = Self { context: Context::full(&runtime)?, memory };
        engine.with(|js| Ok(js.eval::<Function<'_>, _>(HARNESS)?.call::<_, ()>((source,))?))?;
        runtime.set_memory_limit(memory.max(1));
        Ok(engine)
    }

    pub fn run(
        &self,
        attributes: &Map,
        result: Option<&Text>,
        time: Duration,
    ) -> Result<Outcome, ScriptError> {
        let start = Instant::now();
        self.context.runtime().set_interrupt_handler(Some(Box::new(move || start.elapsed() >= time)));
        self.with(|js| {
            let (record, mut reader) = (to_object(js, attributes)?, Reader::new(self.memory));
            let outcome: Object<'_> = js.globals().get::<_, Function<'_>>(ENTRY)?.call((record.clone(),))?;
            let mut changed = reader.map(&record, Some(attributes), 0)?;
            if let Some(name) = result
                && let Some(value) = reader.value(outcome.get("result")?, None, 0)?
            {
                changed.set(name, value);
            }
            let (mut emitted, whole) = (Vec::new(), Value::Map(attributes.clone()));
            for part in outcome.get::<_, Array<'_>>("emitted")? {
                match reader.value(part?, Some(&whole), 0)? {
                    Some(Value::Map(part)) => emitted.push(part),
                    _ => return Err(ScriptError::Unfit("something other than an object for `emit`")),
                }
            }
            Ok(Outcome { attributes: changed, emitted, is_discarded: outcome.get("isDiscarded")? })
        })
    }

    fn with<T>(
        &self,
        work: impl for<'js> FnOnce(&Ctx<'js>) -> Result<T, ScriptError>,
    ) -> Result<T, ScriptError> {
        stacker::maybe_grow(STACK_ROOM, 2 * STACK_ROOM, || {
            self.context.with(|js| {
                work(&js).map_err(|error| match error {
                    ScriptError::Engine(rquickjs::Error::Exception) => self.thrown(&js),
                    ScriptError::Engine(rquickjs::Error::Allocation) => ScriptError::Memory(self.memory),
                    other => other,
                })
            })
        })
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
            stack.split_once("at <eval> (<input>:").and_then(|(_, place)| place.split([':', ')']).next());
        ScriptError::Thrown(line.map_or_else(|| text.clone(), |line| format!("{text}, at line {line}")))
    }
}
