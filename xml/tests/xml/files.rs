//! A loader over texts in memory.

use std::sync::Arc;

use millrace_xml::{Document, LoadError, Loader};

/// Names and texts. A reference is relative to the folder of its base.
pub struct Files(pub Vec<(String, String)>);

impl Files {
    pub fn of(files: &[(&str, &str)]) -> Self {
        Self(files.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect())
    }
}

impl Loader for Files {
    fn load(&self, base: &str, reference: &str) -> Result<(String, Arc<Document>), LoadError> {
        let folder = &base[..base.rfind('/').map_or(0, |slash| slash + 1)];
        let location = format!("{folder}{reference}");
        let file = self.0.iter().find(|(name, _)| *name == location);
        let (_, text) = file.ok_or_else(|| LoadError(format!("there is no file {location}")))?;
        let document = Document::parse_str(text).map_err(|error| LoadError(error.to_string()))?;
        Ok((location, Arc::new(document)))
    }
}
