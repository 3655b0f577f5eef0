use super::XmlError;
use crate::{Map, Text, TypeError, Value};

/// Builds a map from the content of a `Record` or `Map` element, as a reader or a tree gives it.
///
/// Only local names count. Unknown elements are skipped, and of two equal keys the last wins.
pub struct Assembler {
    root: Vec<(Text, Value)>,
    open: Vec<(Text, Open)>,
    parse: fn(&str, &str) -> Result<Value, TypeError>,
}

enum Open {
    Val { type_name: String, text: String },
    Null,
    Seq(Vec<Value>),
    Map(Vec<(Text, Value)>),
    Unknown,
}

impl Assembler {
    /// Text that is not of its declared type is an error.
    pub fn strict() -> Self {
        Self { root: Vec::new(), open: Vec::new(), parse: Value::parse }
    }

    /// Values are read by [`Value::parse_leniently`].
    pub fn lenient() -> Self {
        Self { parse: |type_name, text| Ok(Value::parse_leniently(type_name, text)), ..Self::strict() }
    }

    /// An element starts, with these `key` and `type` attributes. Call [`end`](Self::end) for it
    /// even if this fails.
    pub fn start(
        &mut self,
        element: &str,
        key: Option<&str>,
        type_name: Option<&str>,
    ) -> Result<(), XmlError> {
        let parent = self.open.last().map(|(_, parent)| parent);
        let open = match (parent, element) {
            (Some(Open::Val { .. } | Open::Null | Open::Unknown), _) => Open::Unknown,
            (_, "Val") => Open::Val { type_name: type_name.unwrap_or("string").into(), text: String::new() },
            (_, "Null") => Open::Null,
            (_, "Seq") => Open::Seq(Vec::new()),
            (_, "Map") => Open::Map(Vec::new()),
            _ => Open::Unknown,
        };
        let is_in_value = matches!(parent, Some(Open::Val { .. }));
        let needs_key = !matches!(open, Open::Unknown) && !matches!(parent, Some(Open::Seq(_)));
        self.open.push((key.unwrap_or_default().into(), open));
        if is_in_value {
            return Err(XmlError::MarkupInValue(element.into()));
        }
        if needs_key && key.is_none() {
            return Err(XmlError::MissingKey(element.into()));
        }
        Ok(())
    }

    pub fn text(&mut self, more: &str) {
        if let Some((_, Open::Val { text, .. })) = self.open.last_mut() {
            text.push_str(more);
        }
    }

    pub fn end(&mut self) -> Result<(), XmlError> {
        let (key, value) = match self.open.pop() {
            Some((key, Open::Val { type_name, text })) => {
                let value = (self.parse)(&type_name, &text);
                let value = value.map_err(|cause| XmlError::Type { key: self.nearest_key(&key), cause })?;
                (key, value)
            }
            Some((key, Open::Null)) => (key, Value::Null),
            Some((key, Open::Seq(items))) => (key, items.into()),
            Some((key, Open::Map(entries))) => (key, Map::from_iter(entries).into()),
            Some((_, Open::Unknown)) | None => return Ok(()),
        };
        match self.open.last_mut() {
            Some((_, Open::Seq(items))) => items.push(value),
            Some((_, Open::Map(entries))) => entries.push((key, value)),
            _ => self.root.push((key, value)),
        }
        Ok(())
    }

    pub fn finish(self) -> Map {
        self.root.into_iter().collect()
    }

    fn nearest_key(&self, own: &Text) -> String {
        let mut keys = std::iter::once(own).chain(self.open.iter().rev().map(|(key, _)| key));
        keys.find(|key| !key.is_empty()).map(Text::to_string).unwrap_or_default()
    }
}
