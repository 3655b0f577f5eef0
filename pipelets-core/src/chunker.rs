use std::num::NonZeroUsize;

use pipelet_api::io::text_of;
use pipelet_api::{Call, Host, Map, Pipelet, Record, Result, Text};
use serde::Deserialize;
use text_splitter::{Characters, ChunkConfig, TextSplitter};

use crate::parts::part;

pipelet_api::register!(Pipelet: Chunker, "ChunkerPipelet.json");

const DEFAULT_SIZE: usize = 1000;

struct Chunker(TextSplitter<Characters>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    input_attribute: Text,
    size: Option<NonZeroUsize>,
    #[serde(default)]
    overlap: usize,
    number_attribute: Option<Text>,
    offset_attribute: Option<Text>,
}

#[derive(Debug, thiserror::Error)]
#[error("`overlap` must be less than `size`")]
struct TooMuchOverlap;

impl Pipelet for Chunker {
    type Settings = Settings;

    fn configure(settings: &Settings, _: &Host) -> Result<Self> {
        let size = ChunkConfig::new(settings.size.map_or(DEFAULT_SIZE, NonZeroUsize::get));
        Ok(Self(TextSplitter::new(size.with_overlap(settings.overlap).map_err(|_| TooMuchOverlap)?)))
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let attribute = &settings.input_attribute;
        let Some(text) = text_of(record, attribute)?.filter(|text| !text.trim().is_empty()) else {
            return Ok(());
        };
        for (number, found) in self.0.chunk_char_indices(&text).enumerate() {
            let mut own = Map::from_iter([(attribute, found.chunk)]);
            own.extend(settings.number_attribute.iter().map(|name| (name, number)));
            own.extend(settings.offset_attribute.iter().map(|name| (name, found.char_offset)));
            call.emit(part(record, attribute, number, &own));
            if call.is_cancelled() {
                break;
            }
        }
        call.discard();
        Ok(())
    }
}
