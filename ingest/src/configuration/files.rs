//! Finds and parses the files of a compound configuration.

use std::fs;
use std::path::{Path, PathBuf};

use millrace_xml::Document;
use quick_xml::events::Event;

use super::element::{Element, Read};
use super::read::ROOTS;
use super::{CompoundConfiguration, ConfigurationError, Mistake, Origin};

impl CompoundConfiguration {
    pub fn in_file(file: &Path) -> Result<Self, ConfigurationError> {
        Self::parse(file, &bytes_of(file)?)
    }

    fn parse(file: &Path, bytes: &[u8]) -> Result<Self, ConfigurationError> {
        let malformed = |cause: millrace_xml::ParseError, source: &str| {
            let origin = Origin { file: file.into(), line: cause.line() };
            // The parser's words quote the text.
            let may_hold_secrets = source.to_lowercase().contains("parameter");
            origin.error(if may_hold_secrets {
                Mistake::XmlNearSecrets(cause.column())
            } else {
                Mistake::Xml(cause)
            })
        };
        let source = &millrace_xml::decode(bytes).map_err(|cause| malformed(cause, ""))?;
        let (document, mut configuration) =
            (Document::parse_str(source).map_err(|cause| malformed(cause, source))?, Self::default());
        document
            .root_element()
            .into_iter()
            .try_for_each(|node| configuration.read(Element { node, file, source }))?;
        Ok(configuration)
    }

    /// Whether the file has one of the root elements.
    pub fn is_in(file: &Path) -> bool {
        fs::read(file).is_ok_and(|bytes| is_configuration(&bytes))
    }

    /// Reads the XML files that have one of the root elements, in the folder and in any subfolder with
    /// `compound` in its name. Other subfolders may hold documents, which must not get to run programs.
    pub fn in_folder(folder: &Path) -> Result<Self, ConfigurationError> {
        let has_name = |path: &Path, test: fn(&str) -> bool| {
            path.file_name().is_some_and(|name| test(&name.to_string_lossy().to_lowercase()))
        };
        let (mut configuration, mut paths) = (Self::default(), entries(folder)?);
        for inner in
            paths.clone().iter().filter(|it| has_name(it, |name| name.contains("compound")) && it.is_dir())
        {
            paths.extend(entries(inner)?);
        }
        let is_xml = |name: &str| name.ends_with(".xml") && !name.starts_with('.');
        for file in paths.iter().filter(|path| has_name(path, is_xml) && path.is_file()) {
            let bytes = bytes_of(file)?;
            if is_configuration(&bytes) {
                configuration.extend(Self::parse(file, &bytes)?);
            }
        }
        Ok(configuration)
    }
}

fn bytes_of(file: &Path) -> Read<Vec<u8>> {
    fs::read(file).map_err(|cause| unreadable(file, cause))
}

fn entries(folder: &Path) -> Read<Vec<PathBuf>> {
    let listed = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = listed.map_err(|cause| unreadable(folder, cause))?;
    paths.sort();
    Ok(paths)
}

/// Only the root's name counts, so that a broken file is reported and not passed over.
fn is_configuration(bytes: &[u8]) -> bool {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let mut reader = quick_xml::Reader::from_str(&text);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root) | Event::Empty(root)) => {
                return ROOTS.iter().any(|name| name.eq_ignore_ascii_case(root.local_name().as_ref()));
            }
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}

fn unreadable(path: &Path, cause: std::io::Error) -> ConfigurationError {
    ConfigurationError::Unreadable { path: path.into(), cause }
}
