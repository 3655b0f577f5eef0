use std::collections::BTreeMap;

use millrace_html::{Extractor, Page};
use pipelet_api::io::Kind;
use pipelet_api::{Call, Host, Pipelet, Record, Result, Text, Value};
use serde::{Deserialize, Deserializer, de};

use crate::charset::Charset;

pipelet_api::register!(Pipelet: HtmlToText, "HtmlToTextPipelet.json");

const REMOVED_BY_DEFAULT: &str = "applet,frame,object,script,style";

struct HtmlToText;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    input_type: Kind,
    input_name: Text,
    output_type: Kind,
    output_name: Text,
    #[serde(rename = "removeContentTags", deserialize_with = "extractor", default = "default_extractor")]
    extractor: Extractor,
    default_encoding: Option<Charset>,
    #[serde(flatten, deserialize_with = "fields")]
    fields: Vec<(Field, Text)>,
}

/// Something of a page beside its text.
enum Field {
    Title,
    Meta(String),
}

#[derive(Debug, thiserror::Error)]
enum InputError {
    #[error("the record has no attachment `{0}`")]
    NoAttachment(Text),
    #[error("the record has no attribute `{0}`")]
    NoAttribute(Text),
    #[error("the attribute `{0}` holds a {1}, not HTML")]
    NotText(Text, &'static str),
}

fn default_extractor() -> Extractor {
    Extractor::new(REMOVED_BY_DEFAULT.split(','))
}

fn extractor<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Extractor, D::Error> {
    let lists = Vec::<String>::deserialize(deserializer)?;
    let tags = lists.iter().flat_map(|list| list.split(',')).map(str::trim);
    Ok(Extractor::new(tags.filter(|tag| !tag.is_empty())))
}

fn fields<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(Field, Text)>, D::Error> {
    let mut fields = Vec::new();
    for (key, target) in BTreeMap::<String, Value>::deserialize(deserializer)? {
        let field = match key.to_lowercase().split_once(':') {
            Some(("tag", "title")) => Field::Title,
            Some(("tag", _)) => {
                return Err(de::Error::custom(format!("`{key}`: only `tag:title` can be read")));
            }
            Some(("meta", name)) => Field::Meta(name.trim().into()),
            _ => continue,
        };
        let target = target.items().first().and_then(Value::as_text).cloned();
        fields.push((
            field,
            target.ok_or_else(|| de::Error::custom(format!("`{key}` must name an attribute")))?,
        ));
    }
    Ok(fields)
}

impl Field {
    fn values(&self, page: &Page) -> Vec<Value> {
        match (self, &page.title) {
            (Self::Title, title) => title.as_deref().map(Value::from).into_iter().collect(),
            (Self::Meta(name), Some(title)) if name == "title" => vec![title.as_str().into()],
            (Self::Meta(name), _) => {
                let metas = page.metas.iter().filter(|(found, _)| found == name);
                metas.map(|(_, content)| content.as_str().into()).collect()
            }
        }
    }
}

impl Settings {
    /// The pages of the input, and whether they came as a list.
    fn pages(&self, record: &Record) -> Result<(Vec<Page>, bool)> {
        let name = &self.input_name;
        if self.input_type == Kind::Attachment {
            let bytes =
                record.attachment(name).ok_or_else(|| InputError::NoAttachment(name.clone()))?.bytes()?;
            let html = millrace_html::decode(&bytes, self.default_encoding.map(|charset| charset.0));
            return Ok((vec![self.extractor.extract(&html)], false));
        }
        let input = record.get(name).filter(|input| **input != Value::Null);
        let input = input.ok_or_else(|| InputError::NoAttribute(name.clone()))?;
        let pages = input.items().iter().map(|item| match item.to_str() {
            Some(html) => Ok(self.extractor.extract(&html)),
            None => Err(InputError::NotText(name.clone(), item.type_name())),
        });
        Ok((pages.collect::<Result<_, _>>()?, matches!(input, Value::Seq(_))))
    }
}

impl Pipelet for HtmlToText {
    type Settings = Settings;

    fn configure(_: &Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let (pages, as_list) = settings.pages(record)?;
        // Two fields may share a target, as `tag:title` and `meta:title` often do.
        let mut found = BTreeMap::<&Text, Vec<Value>>::new();
        for (field, target) in &settings.fields {
            let values = found.entry(target).or_default();
            let earlier = values.len();
            for value in pages.iter().flat_map(|page| field.values(page)) {
                if !values[..earlier].contains(&value) {
                    values.push(value);
                }
            }
        }
        for (target, values) in found.into_iter().filter(|(_, values)| !values.is_empty()) {
            record.set(target, one_or_list(values, as_list));
        }
        let texts = pages.into_iter().map(|page| page.text);
        match settings.output_type {
            Kind::Attribute => {
                record.set(&settings.output_name, one_or_list(texts.map(Value::from).collect(), as_list))
            }
            Kind::Attachment => {
                record.set_attachment(&settings.output_name, texts.collect::<Vec<_>>().join("\n"))
            }
        }
        Ok(())
    }
}

fn one_or_list(mut values: Vec<Value>, as_list: bool) -> Value {
    if values.len() == 1 && !as_list { values.remove(0) } else { values.into() }
}
