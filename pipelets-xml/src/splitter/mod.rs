//! Cuts a document of any size into records, as it is read.

mod cutter;

use std::fs::File;
use std::path::Path;

use pipelet_api::io::{Input, Kind, Output, text_of};
use pipelet_api::{Call, Error, Host, Level, Pipelet, Reader, Record, Result, Split, Text};
use serde::Deserialize;

use cutter::{Cutter, Marks, Snippet, Tag};

pipelet_api::register!(Pipelet: XmlSplitter, "XmlSplitterPipelet.json");
pipelet_api::register!(Pipelet: XmlDocumentSplitter, "XmlDocumentSplitterPipelet.json");

type XmlSplitter = Splitter<true>;
type XmlDocumentSplitter = Splitter<false>;

struct Splitter<const KEEPS_WHOLE: bool> {
    host: Host,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    #[serde(flatten)]
    input: Input,
    #[serde(flatten)]
    output: Output,
    begin_tag_name: Text,
    is_begin_closing_tag: Option<bool>,
    end_tag_name: Option<Text>,
    is_end_closing_tag: Option<bool>,
    key_tag_name: Option<Text>,
    id_separator: Option<Text>,
    #[serde(default)]
    inherit_attributes: Vec<Text>,
}

#[derive(Debug, thiserror::Error)]
enum SplitError {
    #[error("a tag cannot both end one snippet and begin the next; end at the closing tag")]
    SameTag,
    #[error("the snippet has no element `{0}` with text for its ID")]
    NoKey(Text),
    #[error(
        "with the inputType ATTRIBUTE, `{0}` must be the path of a file; for XML in the record, use an attachment"
    )]
    NoFile(Text),
}

impl<const KEEPS_WHOLE: bool> Pipelet for Splitter<KEEPS_WHOLE> {
    type Settings = Settings;

    fn configure(settings: &Settings, host: &Host) -> Result<Self> {
        let Marks { begin, end, .. } = settings.marks();
        if begin == end {
            return Err(SplitError::SameTag.into());
        }
        Ok(Self { host: host.clone() })
    }

    fn process(&self, settings: &Settings, record: &mut Record, call: &mut Call) -> Result<()> {
        let mut cutter = Cutter::new(self.open(&settings.input, record)?, settings.marks())?.peekable();
        let maker = RecordMaker::new(settings, record);
        if cutter.peek().is_none() {
            let (id, tag) = (&maker.id, &settings.begin_tag_name);
            self.host
                .log(Level::Warning, format_args!("{id}: it has no tag `{tag}`, and so gives no snippet"));
        }
        call.emit_each(cutter.zip(1..).map(move |(snippet, number)| maker.make(snippet, number)));
        if !KEEPS_WHOLE {
            call.discard();
        }
        Ok(())
    }
}

impl<const KEEPS_WHOLE: bool> Splitter<KEEPS_WHOLE> {
    fn open(&self, input: &Input, record: &Record) -> Result<Reader> {
        if input.kind == Kind::Attachment {
            return Ok(input.require(record)?.reader()?);
        }
        let text = text_of(record, &input.name)?.filter(|text| !text.trim_start().starts_with('<'));
        let text = text.ok_or_else(|| SplitError::NoFile(input.name.clone()))?;
        let path = Path::new(text.strip_prefix("file://").unwrap_or(&text));
        self.host.check_path(path)?;
        if !path.is_file() {
            return Err(Error::from(SplitError::NoFile(input.name.clone())).context(path.display()));
        }
        Ok(Reader::new(File::open(path).map_err(|cause| Error::from(cause).context(path.display()))?))
    }
}

impl Settings {
    fn marks(&self) -> Marks {
        let begin =
            Tag { name: self.begin_tag_name.clone(), is_closing: self.is_begin_closing_tag.unwrap_or(false) };
        let name = self.end_tag_name.clone().unwrap_or_else(|| begin.name.clone());
        Marks {
            begin,
            end: Tag { name, is_closing: self.is_end_closing_tag.unwrap_or(true) },
            key: self.key_tag_name.clone(),
        }
    }
}

struct RecordMaker {
    /// What all snippets have in common.
    template: Record,
    id: Text,
    separator: Text,
    key: Option<Text>,
    output: Output,
}

impl RecordMaker {
    fn new(settings: &Settings, whole: &Record) -> Self {
        let (mut template, id) = (Record::new(), Text::from(whole.id().unwrap_or_default()));
        template.set(Record::ID, &id);
        template.extend(whole.subset(&[&[Record::SOURCE.into()], &settings.inherit_attributes[..]].concat()));
        if let Some(document) = whole.document_id() {
            template.set(Record::DOCUMENT_ID, document);
        }
        let separator = settings.id_separator.clone().unwrap_or_else(|| "#".into());
        Self { template, id, separator, key: settings.key_tag_name.clone(), output: settings.output.clone() }
    }

    /// Damage fails under the ID of the whole, since all the rest is lost.
    fn make(&self, snippet: Result<Snippet>, number: u64) -> Split {
        let mut record = self.template.clone();
        let error = snippet.and_then(|Snippet { text, key }| {
            let (has_key, key) = (key.is_some(), key.unwrap_or_else(|| number.to_string()));
            record.set(Record::ID, [self.id.as_str(), &self.separator, &key].concat());
            self.output.write(&mut record, text);
            self.key.clone().filter(|_| !has_key).map_or(Ok(()), |name| Err(SplitError::NoKey(name).into()))
        });
        Split { record, error: error.err().into() }
    }
}
