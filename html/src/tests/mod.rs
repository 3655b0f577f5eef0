mod browser;
mod cases;
mod charsets;
mod differential;

use super::{Extractor, Page};

const USUALLY_REMOVED: &[&str] = &["applet", "frame", "object", "script", "style"];

fn extract(html: &str, removed: &[&str]) -> Page {
    Extractor::new(removed.iter().copied()).extract(html)
}
