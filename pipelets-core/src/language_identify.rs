use pipelet_api::{Call, Host, Pipelet, Record, Result, Text, Value};
use serde::Deserialize;
use whatlang::Lang;

pipelet_api::register!(Pipelet: LanguageIdentify, "LanguageIdentifyPipelet.json");

/// More text costs time, and no longer changes the answer.
const SAMPLE_BYTES: usize = 4096;

struct LanguageIdentify;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Settings {
    content_attribute: Text,
    language_attribute: Option<Text>,
    alternative_name_attribute: Option<Text>,
    default_language: Option<Text>,
    default_alternative_name: Option<Text>,
    #[serde(default)]
    use_certain_languages_only: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("it has nowhere to put its result; set LanguageAttribute or AlternativeNameAttribute")]
struct NoTarget;

impl Pipelet for LanguageIdentify {
    type Settings = Settings;

    fn configure(settings: &Settings, _: &Host) -> Result<Self> {
        settings
            .language_attribute
            .as_ref()
            .or(settings.alternative_name_attribute.as_ref())
            .ok_or(NoTarget)?;
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let mut sample = String::new();
        for text in record
            .get(&settings.content_attribute)
            .into_iter()
            .flat_map(Value::items)
            .filter_map(Value::as_str)
        {
            let text = text.trim_start();
            sample
                .extend([&text[..text.floor_char_boundary(SAMPLE_BYTES.saturating_sub(sample.len()))], " "]);
        }
        let found = whatlang::detect(&sample)
            .filter(|found| found.is_reliable() || !settings.use_certain_languages_only);
        let (code, name) = match found.map(|found| found.lang()) {
            Some(language) => (Some(short_code(language).into()), Some(english_name(language).into())),
            None => (settings.default_language.clone(), settings.default_alternative_name.clone()),
        };
        let results = [(&settings.language_attribute, code), (&settings.alternative_name_attribute, name)];
        for (attribute, value) in
            results.into_iter().filter_map(|(attribute, value)| attribute.as_ref().zip(value))
        {
            record.set(attribute, value);
        }
        Ok(())
    }
}

/// That of ISO 639-1, which names only the families of Mandarin and Iranian Persian.
fn short_code(language: Lang) -> &'static str {
    match language {
        Lang::Cmn => "zh",
        Lang::Pes => "fa",
        _ => isolang::Language::from_639_3(language.code())
            .and_then(|it| it.to_639_1())
            .unwrap_or(language.code()),
    }
}

fn english_name(language: Lang) -> String {
    if language == Lang::Cmn { "chinese".into() } else { language.eng_name().to_lowercase() }
}
