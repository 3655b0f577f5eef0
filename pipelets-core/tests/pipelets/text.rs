//! Languages and chunks.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn results(name: &str, configuration: &Value, record: &Value) -> Vec<Value> {
    let lines = configure(name, configuration).unwrap().process_json(&record.to_string()).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_language_gets_its_code_and_name_or_the_defaults() {
    let configuration = json!({"ContentAttribute": "t", "LanguageAttribute": "l", "AlternativeNameAttribute": "n",
        "DefaultLanguage": "xx", "UseCertainLanguagesOnly": true});
    for (text, expected) in [
        (
            json!([
                "Die Mühle steht seit dreihundert Jahren am Bach,",
                "und ihr Rad dreht sich noch immer jeden Sonntag."
            ]),
            json!(["de", "german"]),
        ),
        (json!("磨坊在小溪边已经有三百年了"), json!(["zh", "chinese"])),
        (json!("ok"), json!(["xx", null])),
        (json!(null), json!(["xx", null])),
    ] {
        let record = &results("LanguageIdentify", &configuration, &json!({"t": text}))[0];
        assert_eq!(json!([record["l"], record["n"]]), expected);
    }
    fails("LanguageIdentify", json!({"ContentAttribute": "t"}), "{}", "set LanguageAttribute");
}

fn chunks(size: usize, overlap: usize, text: &str) -> Vec<Value> {
    let configuration =
        json!({"inputAttribute": "t", "size": size, "overlap": overlap, "offsetAttribute": "at"});
    results("Chunker", &configuration, &json!({"t": text}))
}

#[test]
fn chunks_end_at_paragraphs_and_then_at_sentences() {
    let texts = |size, overlap, text| {
        Vec::from_iter(chunks(size, overlap, text).iter().map(|chunk| chunk["t"].clone()))
    };
    assert_eq!(
        texts(30, 0, "One. Two.\r\n\r\nThree is here. Four is too. Five."),
        ["One. Two.", "Three is here. Four is too.", "Five."]
    );
    assert_eq!(texts(16, 8, "Aa aa. Bb bb. Cc cc."), ["Aa aa. Bb bb.", "Bb bb. Cc cc."]);
    assert_eq!(texts(5, 0, " "), [" "]);
    fails("Chunker", json!({"inputAttribute": "t", "size": 5, "overlap": 5}), "{}", "less than `size`");
}

#[test]
fn a_chunk_of_a_page_names_the_document() {
    let page = json!({"_recordid": "d#1", "_documentId": "d", "t": "aa bb", "page": 1});
    assert_eq!(
        results("Chunker", &json!({"inputAttribute": "t", "size": 3, "numberAttribute": "n"}), &page)[1],
        json!({"_recordid": "d#1###1", "_documentId": "d", "page": 1, "t": "bb", "n": 1})
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn chunks_fit_their_size_and_cover_every_word(text in "[aé表]([aBé表 .\n]{0,200})", size in 1..40_usize, share in 0..100_usize) {
        let (characters, mut covered) = (Vec::from_iter(text.chars()), std::collections::HashSet::new());
        for chunk in chunks(size, size * share / 100, &text) {
            let (own, start) = (Vec::from_iter(chunk["t"].as_str().unwrap().chars()), chunk["at"].as_u64().unwrap() as usize);
            prop_assert!(own.len() <= size && characters[start..].starts_with(&own));
            covered.extend(start..start + own.len());
        }
        prop_assert!(characters.iter().enumerate().all(|(place, it)| it.is_whitespace() || covered.contains(&place)));
    }
}
