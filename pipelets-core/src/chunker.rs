use std::num::NonZeroUsize;

use pipelet_api::io::text_of;
use pipelet_api::{Call, Host, Map, Pipelet, Record, Result, Text};
use serde::Deserialize;
use text_splitter::{Characters, ChunkConfig, TextSplitter};

use crate::parts::part;

pipelet_api::register!(Pipelet: Chunker, "ChunkerPipelet.json");

const DEFAULT_SIZE: usize = 1000;

/// The library's time grows faster than its text, so it gets this many bytes at once for each character of a chunk.
const WINDOW_FACTOR: usize = 16;

struct Chunker {
    splitter: TextSplitter<Characters>,
    window_bytes: usize,
}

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
        let size = settings.size.map_or(DEFAULT_SIZE, NonZeroUsize::get);
        let splitter = TextSplitter::new(
            ChunkConfig::new(size).with_overlap(settings.overlap).map_err(|_| TooMuchOverlap)?,
        );
        Ok(Self { splitter, window_bytes: size.saturating_mul(WINDOW_FACTOR) })
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let attribute = &settings.input_attribute;
        let Some(text) = text_of(record, attribute)?.filter(|text| !text.trim().is_empty()) else {
            return Ok(());
        };
        for (number, (offset, chunk)) in self.chunks(&text).enumerate() {
            let mut own = Map::from_iter([(attribute, chunk)]);
            own.extend(settings.number_attribute.iter().map(|name| (name, number)));
            own.extend(settings.offset_attribute.iter().map(|name| (name, offset)));
            call.emit(part(record, attribute, number, &own));
            if call.is_cancelled() {
                break;
            }
        }
        call.discard();
        Ok(())
    }
}

impl Chunker {
    /// Each with its offset in characters.
    fn chunks<'a>(&'a self, mut rest: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        let mut passed = 0;
        let windows = std::iter::from_fn(move || {
            let window = Some(&rest[..rest.floor_char_boundary(self.window_bytes)])
                .filter(|window| !window.is_empty())?;
            let mut found = Vec::from_iter(self.splitter.chunk_char_indices(window));
            // The window's end may have cut the last chunk short, so the next window starts with it.
            let last = found.pop_if(|last| window.len() < rest.len() && last.byte_offset > 0);
            let (done, next) = rest.split_at(last.map_or(window.len(), |last| last.byte_offset));
            let start = passed;
            (rest, passed) = (next, passed + done.chars().count());
            Some(found.into_iter().map(move |found| (start + found.char_offset, found.chunk)))
        });
        windows.flatten()
    }
}
