//! Settings, manifests, and what a record may override.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use pipelet_api::abi::PipeletClass;
use pipelet_api::testing::{self, Harness};
use pipelet_api::{Batch, BatchPipelet, Host, Manifest, Result, Value};
use serde::Deserialize;

const MANIFEST: &str = r#"{ "class": "test.Show", "parameters": [
    { "name": "count" }, { "name": "names" }, { "name": "url", "sensitive": "url" }, { "name": "flag", "init": true }
] }"#;

#[derive(Deserialize)]
struct Settings {
    count: u8,
    #[serde(default)]
    flag: bool,
    #[serde(default)]
    names: Vec<String>,
    url: Option<String>,
    #[serde(default)]
    any: Value,
}

struct Show;

impl BatchPipelet for Show {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, Settings { count, flag, names, url, any }: &Settings, batch: &mut Batch) -> Result<()> {
        let size = batch.records().len();
        for record in batch.records() {
            record.set("seen", format!("{count} {flag} {names:?} {url:?} in {size}"));
            record.set("any", any.clone());
        }
        Ok(())
    }
}

fn seen(configuration: &str, records: &[&str]) -> Vec<String> {
    let show =
        Harness::of_class(PipeletClass::batched::<Show>(MANIFEST), configuration, &testing::host()).unwrap();
    let results = show.process_batch(records.iter().map(|json| testing::record(json).unwrap()).collect());
    let describe = |result: Result<Vec<pipelet_api::Record>>| match result {
        Ok(records) => records[0].get("seen").unwrap().as_str().unwrap().into(),
        Err(error) => error.to_string(),
    };
    results.into_iter().map(describe).collect()
}

#[test]
fn text_converts_and_one_value_does_for_a_list_and_the_reverse() {
    let configuration = r#"{"count":" 3 ","flag":"TRUE","names":7,"url":["first","second"],"unknown":1}"#;
    assert_eq!(seen(configuration, &["{}"]), [r#"3 true ["7"] Some("first") in 1"#]);
}

#[test]
fn a_bad_setting_is_named() {
    let error = |configuration| Harness::batched::<Show>(configuration).err().unwrap().to_string();
    assert_eq!(error("{}"), "the parameter `count` is missing");
    assert_eq!(
        error(r#"{"count":"many"}"#),
        "the parameter `count`: `many` is not a long; write one like -12"
    );
    assert!(error(r#"{"count":300}"#).starts_with("the parameter `count`: invalid value"));
}

#[test]
fn a_setting_of_any_type_is_exact() {
    let any = r#"{"a":[0.10,123456789012345678901234567890,null]}"#;
    let show = Harness::batched::<Show>(&format!(r#"{{"count":1,"any":{any}}}"#)).unwrap();
    assert!(show.process_json("{}").unwrap().ends_with(&format!(r#""any":{any}}}"#)));
}

#[test]
fn records_override_only_what_the_manifest_lets_them() {
    let forbidden = r#"{"_parameters":{"url":"elsewhere","flag":true,"any":1}}"#;
    let (two, bad) = (r#"{"_parameters":{"count":2}}"#, r#"{"_parameters":{"count":-1}}"#);
    let seen = seen(r#"{"count":1}"#, &["{}", forbidden, two, bad, two]);
    assert_eq!(seen[..3], ["1 false [] None in 2", "1 false [] None in 2", "2 false [] None in 1"]);
    assert!(seen[3].starts_with("with the record's _parameters: the parameter `count`"));
    assert_eq!(seen[4], seen[2]);
}

#[test]
fn a_faulty_description_does_not_block_a_manifest_and_protects_its_parameter() {
    let manifest: Manifest = r#"{ "class": "a.B", "extra": 1, "description": 5, "parameters": [
        { "name": "n", "type": "number", "optional": "yes" }, { "type": "long" }, { "name": "key", "sensitive": true },
        { "name": "meta:<name>" }, { "name": "login", "entries": [{ "name": "password", "sensitive": "secret" }] }
    ] }"#
        .parse()
        .unwrap();
    let overridable = ["n", "key", "meta:author", "login", "other"]
        .map(|name| manifest.parameter(name).map(|found| found.is_overridable()));
    assert_eq!(overridable, [Some(true), Some(false), Some(true), Some(false), None]);
    assert!(!manifest.per_record);
    assert!("{}".parse::<Manifest>().unwrap_err().to_string().contains("class"));
}
