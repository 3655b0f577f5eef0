//! Checks a pipelet's configuration against its manifest, without running any of its code.

use pipelet_api::manifest::Parameter;
use pipelet_api::{Manifest, Map, Value};

use crate::Problem;
use crate::element::Mistake;
use crate::program::PipeletCall;

/// `offset` is that of the activity.
pub(super) fn check(call: &PipeletCall, manifest: &Manifest, offset: usize) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    check_map(&call.configuration, &manifest.parameters, offset, &mut mistakes);
    if manifest.splits_or_drops && call.output.is_none() {
        mistakes.push(Mistake::at(offset, Problem::LosesResult));
    }
    mistakes
}

/// Where no parameter is described, any is allowed.
fn check_map(values: &Map, described: &[Parameter], offset: usize, mistakes: &mut Vec<Mistake>) {
    for (key, value) in values.iter().filter(|(key, _)| !described.is_empty() && !key.starts_with('_')) {
        let Some(parameter) = Parameter::covering(described, key) else {
            let known = described.iter().map(|parameter| parameter.name.as_str());
            mistakes
                .push(Mistake::at(offset, Problem::UnknownParameter(key.to_string())).suggesting(key, known));
            continue;
        };
        for item in value.items() {
            match item {
                Value::Map(entries) => check_map(entries, &parameter.entries, offset, mistakes),
                scalar => mistakes.extend(check_value(key, scalar, parameter, offset)),
            }
        }
    }
    let is_required = |parameter: &&Parameter| !parameter.optional && !parameter.name.contains('<');
    let missing =
        described.iter().filter(is_required).filter(|parameter| values.get(&parameter.name).is_none());
    mistakes.extend(
        missing.map(|parameter| Mistake::at(offset, Problem::MissingParameter(parameter.name.clone()))),
    );
}

fn check_value(key: &str, value: &Value, parameter: &Parameter, offset: usize) -> Option<Mistake> {
    let text = value.to_str()?;
    let refusal =
        |expected| Mistake::at(offset, Problem::ParameterValue(key.into(), text.to_string(), expected));
    let allowed = || parameter.values.iter().map(String::as_str);
    if !parameter.values.is_empty() && allowed().all(|allowed| allowed != text.trim()) {
        return Some(refusal(format!("one of {}", parameter.values.join(", "))).suggesting(&text, allowed()));
    }
    let type_name = parameter.type_name.as_deref()?;
    let fits = match type_name {
        "long" => text.trim().parse::<i128>().is_ok(),
        "double" => text.trim().parse::<f64>().is_ok(),
        "boolean" => text.trim().to_ascii_lowercase().parse::<bool>().is_ok(),
        other => other != "map",
    };
    (!fits).then(|| refusal(format!("a {type_name}")))
}
