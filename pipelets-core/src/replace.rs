use pipelet_api::{Call, Host, Map, Pipelet, Record, Result, Seq, Text, Value};
use serde::Deserialize;

use crate::pattern::{Pattern, PatternError, Template};

pipelet_api::register!(Pipelet: Replace, "ReplacePipelet.json");

struct Replace;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    input_attribute: Text,
    output_attribute: Option<Text>,
    #[serde(default, rename = "type")]
    matching: Matching,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    mapping: Map,
    pattern: Option<Text>,
    replacement: Option<Text>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Matching {
    Entity,
    #[default]
    Substring,
    Regexp,
}

#[derive(Deserialize)]
#[serde(try_from = "Parameters")]
struct Settings {
    input: Text,
    output: Option<Text>,
    matching: Matching,
    rules: Vec<(Pattern, Template)>,
}

#[derive(Debug, thiserror::Error)]
enum RuleError {
    #[error("give `pattern` with `replacement`, or a `mapping`")]
    Incomplete,
    #[error("in `mapping`, the replacement for `{0}` must be one plain value")]
    NotText(Text),
    #[error(transparent)]
    Pattern(#[from] PatternError),
}

impl TryFrom<Parameters> for Settings {
    type Error = RuleError;

    fn try_from(parameters: Parameters) -> Result<Self, RuleError> {
        let Parameters { matching, ignore_case, mut mapping, .. } = parameters;
        match (parameters.pattern, parameters.replacement) {
            (Some(pattern), Some(replacement)) => mapping.set(pattern, replacement),
            (None, None) if !mapping.is_empty() => {}
            _ => return Err(RuleError::Incomplete),
        }
        let rules = mapping.iter().map(|(pattern, replacement)| {
            let replacement = replacement.to_str().ok_or_else(|| RuleError::NotText(pattern.clone()))?;
            Ok(matching.rule(pattern, &replacement, ignore_case)?)
        });
        Ok(Self {
            rules: rules.collect::<Result<_, RuleError>>()?,
            output: parameters.output_attribute.filter(|output| *output != parameters.input_attribute),
            input: parameters.input_attribute,
            matching,
        })
    }
}

impl Matching {
    fn rule(
        self,
        pattern: &str,
        replacement: &str,
        ignore_case: bool,
    ) -> Result<(Pattern, Template), PatternError> {
        let literal = regex_syntax::escape(pattern);
        Ok(match self {
            Self::Entity => (Pattern::whole(&literal, ignore_case)?, Template::literal(replacement)),
            Self::Substring => (Pattern::anywhere(&literal, ignore_case)?, Template::literal(replacement)),
            Self::Regexp => {
                let pattern = Pattern::anywhere(pattern, ignore_case)?;
                let template = Template::parse(replacement, &pattern)?;
                (pattern, template)
            }
        })
    }
}

impl Settings {
    /// `None` if nothing matched, so that an untouched value keeps its type.
    fn replaced(&self, value: &Value) -> Result<Option<Value>, PatternError> {
        if let Value::Seq(items) = value {
            let each = |item: &Value| Ok(self.replaced(item)?.unwrap_or_else(|| item.clone()));
            return items.iter().map(each).collect::<Result<Seq, _>>().map(|items| Some(items.into()));
        }
        let Some(original) = value.to_str() else { return Ok(None) };
        let mut latest: Option<String> = None;
        for (pattern, template) in &self.rules {
            if let Some(replaced) = pattern.replace_all(latest.as_deref().unwrap_or(&original), template)? {
                latest = Some(replaced);
                if self.matching == Matching::Entity {
                    break;
                }
            }
        }
        Ok(latest.map(Value::from))
    }
}

impl Pipelet for Replace {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let Some(value) = record.get_mut(&settings.input) else { return Ok(()) };
        match (settings.replaced(value)?, &settings.output) {
            (Some(replaced), None) => *value = replaced,
            (None, None) => {}
            (replaced, Some(output)) => {
                let result = replaced.unwrap_or_else(|| value.clone());
                record.set(output, result);
            }
        }
        Ok(())
    }
}
