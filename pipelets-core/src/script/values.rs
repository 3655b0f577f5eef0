//! Carries values into a script and back. One that the script has not changed comes back exactly as it was.

use pipelet_api::{DEFAULT_NESTING_LIMIT, Map, Seq, Value};
use rquickjs::object::Property;
use rquickjs::{Array, Coerced, Ctx, Function, IntoJs, Object, Type};

use super::ScriptError;

type JsValue<'js> = rquickjs::Value<'js>;

/// Beyond this, a JavaScript number skips integers.
const LARGEST_EXACT: u64 = (1 << 53) - 1;
/// What a value takes in a record, beside its text.
const VALUE_BYTES: usize = 64;

pub fn to_object<'js>(js: &Ctx<'js>, map: &Map) -> rquickjs::Result<Object<'js>> {
    let object = Object::new(js.clone())?;
    for (key, value) in map.iter() {
        // To assign to `__proto__` would not make an entry.
        object
            .prop(key.as_str(), Property::from(to_js(js, value)?).writable().enumerable().configurable())?;
    }
    Ok(object)
}

fn to_js<'js>(js: &Ctx<'js>, value: &Value) -> rquickjs::Result<JsValue<'js>> {
    let big_integer = |digits: &str| js.globals().get::<_, Function<'_>>("BigInt")?.call((digits,));
    match value {
        Value::Null => Ok(JsValue::new_null(js.clone())),
        Value::Boolean(truth) => truth.into_js(js),
        Value::Long(number) if number.unsigned_abs() <= LARGEST_EXACT => (*number as f64).into_js(js),
        Value::Long(number) => big_integer(&number.to_string()),
        Value::Decimal(number) if number.is_integer() && number.as_str() != "-0" => {
            big_integer(number.as_str())
        }
        Value::Decimal(number) => number.to_f64().into_js(js),
        Value::String(text) | Value::Date(text) | Value::DateTime(text) => text.as_str().into_js(js),
        Value::Seq(items) => {
            let array = Array::new(js.clone())?;
            items.iter().enumerate().try_for_each(|(index, item)| array.set(index, to_js(js, item)?))?;
            Ok(array.into_value())
        }
        Value::Map(map) => to_object(js, map).map(Object::into_value),
    }
}

/// What is shared in a script is copied in a record, so the copy has a limit of its own.
pub struct Reader {
    limit: usize,
    used: usize,
}

impl Reader {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: 0 }
    }

    /// Keys keep their old order, though JavaScript puts those that look like numbers first.
    fn map(&mut self, object: &Object<'_>, old: Option<&Map>, depth: usize) -> Result<Map, ScriptError> {
        let places: std::collections::HashMap<_, _> = old
            .into_iter()
            .flat_map(Map::iter)
            .enumerate()
            .map(|(place, (key, value))| (key.as_str(), (place, value)))
            .collect();
        let mut entries = Vec::new();
        for property in object.props::<String, JsValue<'_>>() {
            let (key, value) = property?;
            let (place, was) = places.get(key.as_str()).copied().unzip();
            self.spend(key.len())?;
            entries.extend(
                self.value(value, was, depth + 1)?.map(|value| (place.unwrap_or(usize::MAX), key, value)),
            );
        }
        entries.sort_by_key(|(place, ..)| *place);
        Ok(entries.into_iter().map(|(_, key, value)| (key, value)).collect())
    }

    /// `None` for `undefined`. `old` is what was in its place before the script ran.
    pub fn value(
        &mut self,
        value: JsValue<'_>,
        old: Option<&Value>,
        depth: usize,
    ) -> Result<Option<Value>, ScriptError> {
        self.spend(VALUE_BYTES)?;
        if depth > DEFAULT_NESTING_LIMIT {
            return Err(ScriptError::TooDeep);
        }
        Ok(Some(match value.type_of() {
            Type::Undefined | Type::Uninitialized => return Ok(None),
            Type::Null => Value::Null,
            Type::Bool => value.get::<bool>()?.into(),
            Type::Int | Type::Float => number(value.get()?, old)?,
            Type::BigInt => Value::parse_leniently("long", &value.get::<Coerced<String>>()?),
            Type::String => {
                let text: String = value.get()?;
                self.spend(text.len())?;
                old.filter(|old| old.as_str() == Some(&text)).cloned().unwrap_or_else(|| text.into())
            }
            Type::Array => {
                let (mut items, olds) = (Seq::new(), old.map_or(&[][..], Value::items));
                for (index, item) in value.get::<Array<'_>>()?.into_iter().enumerate() {
                    items.push(self.value(item?, olds.get(index), depth + 1)?.unwrap_or_default());
                }
                items.into()
            }
            Type::Object => return self.object(value.get()?, old, depth).map(Some),
            _ => return Err(ScriptError::Unfit("a function, symbol, promise or error")),
        }))
    }

    fn object<'js>(
        &mut self,
        object: Object<'js>,
        old: Option<&Value>,
        depth: usize,
    ) -> Result<Value, ScriptError> {
        let prototype = object.get_prototype();
        let is_a = |class| {
            object.ctx().globals().get::<_, Object<'js>>(class)?.get("prototype").map(|its| prototype == its)
        };
        if is_a("Date")? {
            let text: String = object
                .get::<_, Function<'js>>("toISOString")?
                .call((rquickjs::function::This(object.clone()),))?;
            Ok(Value::parse_leniently("datetime", &text))
        } else if ["Map", "Set", "RegExp", "Number", "String", "Boolean"]
            .into_iter()
            .any(|class| is_a(class).unwrap_or(false))
        {
            Err(ScriptError::Unfit("a Map, Set, RegExp or boxed value"))
        } else {
            self.map(&object, old.and_then(Value::as_map), depth).map(Value::Map)
        }
    }

    fn spend(&mut self, bytes: usize) -> Result<(), ScriptError> {
        self.used += bytes;
        if self.used > self.limit { Err(ScriptError::Memory(self.limit)) } else { Ok(()) }
    }
}

fn number(number: f64, old: Option<&Value>) -> Result<Value, ScriptError> {
    match old {
        Some(old @ Value::Decimal(digits)) if digits.to_f64() == number => Ok(old.clone()),
        _ if !number.is_finite() => Err(ScriptError::Unfit("NaN or Infinity")),
        _ if number.fract() == 0.0 && number.abs() <= LARGEST_EXACT as f64 => Ok(Value::Long(number as i64)),
        _ => Ok(number.into()),
    }
}
