use encoding_rs::Encoding;
use pipelet_api::Text;
use serde::{Deserialize, Deserializer, de};

/// An encoding, by any of its WHATWG labels.
#[derive(Clone, Copy)]
pub(crate) struct Charset(pub(crate) &'static Encoding);

impl<'de> Deserialize<'de> for Charset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let label = Text::deserialize(deserializer)?;
        let unknown =
            || de::Error::custom(format!("`{label}` is no known encoding; try UTF-8 or windows-1252"));
        Encoding::for_label_no_replacement(label.as_bytes()).map(Self).ok_or_else(unknown)
    }
}
