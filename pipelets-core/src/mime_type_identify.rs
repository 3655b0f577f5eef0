use pipelet_api::{Call, Host, Level, Pipelet, Record, Result, Text, Value};
use serde::Deserialize;

pipelet_api::register!(Pipelet: MimeTypeIdentify, "MimeTypeIdentifyPipelet.json");

struct MimeTypeIdentify {
    host: Host,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Settings {
    file_extension_attribute: Option<Text>,
    content_attachment: Option<Text>,
    meta_data_attribute: Option<Text>,
    mime_type_attribute: Text,
}

#[derive(Debug, thiserror::Error)]
#[error("give at least one of `FileExtensionAttribute`, `ContentAttachment` and `MetaDataAttribute`")]
struct NothingToGoBy;

impl Pipelet for MimeTypeIdentify {
    type Settings = Settings;

    fn configure(settings: &Settings, host: &Host) -> Result<Self> {
        match (
            &settings.file_extension_attribute,
            &settings.content_attachment,
            &settings.meta_data_attribute,
        ) {
            (None, None, None) => Err(NothingToGoBy.into()),
            _ => Ok(Self { host: host.clone() }),
        }
    }

    fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
        let values = |attribute: &Option<Text>| {
            let value = attribute.as_ref().and_then(|attribute| record.get(attribute));
            value.map(Value::items).unwrap_or_default().iter().filter_map(Value::as_str)
        };
        let name = values(&settings.file_extension_attribute)
            .next()
            .map(|extension| format!("file.{}", extension.trim()));
        let content = settings.content_attachment.as_ref().and_then(|name| record.attachment(name));
        let detected = self.host.mime_type(&name.unwrap_or_default(), content)?;
        match detected.or_else(|| values(&settings.meta_data_attribute).find_map(content_type)) {
            Some(mime_type) => record.set(&settings.mime_type_attribute, mime_type),
            None => {
                let id = record.id().unwrap_or("a record without an ID".into());
                self.host.log(Level::Warning, format_args!("{id}: no MIME type was found"));
            }
        }
        Ok(())
    }
}

/// The type in a header line such as `Content-Type: text/html; charset=utf-8`.
fn content_type(line: &str) -> Option<Text> {
    let (_, value) =
        line.split_once(':').filter(|(name, _)| name.trim().eq_ignore_ascii_case("content-type"))?;
    let mime_type = value.trim_start().split(|c: char| c == ';' || c == '=' || c.is_whitespace()).next()?;
    (!mime_type.is_empty()).then(|| mime_type.to_ascii_lowercase().into())
}
