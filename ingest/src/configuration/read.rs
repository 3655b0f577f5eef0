//! What each element of a configuration file means.

use std::path::Path;

use millrace_xml::Node;
use pipelet_api::{Record, Text};

use super::element::{Element, Read};
use super::gathering::{Scalar, Type};
use super::inheritance::{Action, Inherited};
use super::rules::MemberFilter;
use super::{CompoundConfiguration, Fact, Gathered, Mistake, Parameter, Pin, Section};
use crate::Filter;
use crate::delta::DELETED;

pub const ROOTS: [&str; 4] =
    ["CompoundManagement", "CompoundHandlerRegistry", "CompoundConfiguration", "inheritedAttributes"];

const RESERVED: [&str; 4] = [Record::ID, Record::SOURCE, Record::ATTACHMENTS, DELETED];

impl CompoundConfiguration {
    pub(super) fn read(&mut self, element: Element<'_>) -> Read<()> {
        let mut section = Section { origin: element.origin(), ..Section::default() };
        match element.kind(&ROOTS)? {
            "CompoundManagement" => {
                element.attributes([])?;
                return element.children().try_for_each(|child| self.read(child));
            }
            "CompoundHandlerRegistry" => {
                element.attributes([])?;
                return element.children().try_for_each(|child| self.read_pin(child));
            }
            "CompoundConfiguration" => {
                let [handler, mime_type] = element.attributes(["handler", "mimetype"])?;
                section.handler = handler.map(|name| name.trim().into());
                section.mime_type = mime_type.map(detected_name);
                element.children().try_for_each(|child| section.read(child))?;
            }
            _ => section.read(element)?,
        }
        self.sections.push(section);
        Ok(())
    }

    fn read_pin(&mut self, element: Element<'_>) -> Read<()> {
        element.kind(&["CompoundHandler"])?;
        let [mime_type, class, expand] = element.attributes(["mimetype", "class", "expand"])?;
        let mime_type = detected_name(element.required(mime_type, "a `mimetype`")?);
        if class.is_none() && expand.is_none() {
            return element.lacks("a `class`");
        }
        let (origin, parameters) =
            (element.origin(), element.children().map(parameter).collect::<Read<Vec<_>>>()?);
        if !parameters.is_empty() {
            let (mime_type, origin) = (Some(mime_type.clone()), origin.clone());
            self.sections.push(Section { mime_type, parameters, origin, ..Section::default() });
        }
        let (class, is_expanded) =
            (class.map(|name| name.trim().into()), element.flag(expand)?.unwrap_or(true));
        self.pins.push(Pin { mime_type, class, is_expanded, origin });
        Ok(())
    }
}

/// The name that detection gives to a type which has several.
fn detected_name(mime_type: &str) -> String {
    match mime_type.trim().to_ascii_lowercase().as_str() {
        "application/mshelp" | "application/x-chm" => "application/vnd.ms-htmlhelp",
        "application/x-gzip" | "application/x-gunzip" => "application/gzip",
        "application/x-jar" | "application/x-java-archive" => "application/java-archive",
        "application/x-zip" | "application/x-zip-compressed" => "application/zip",
        other => other,
    }
    .into()
}

impl Section {
    fn read(&mut self, element: Element<'_>) -> Read<()> {
        const PARTS: [&str; 7] = [
            "IndexJob",
            "Attributes",
            "inheritedAttributes",
            "Process",
            "ContentAttribute",
            "WorkingDirectory",
            "Parameter",
        ];
        let kind = element.kind(&PARTS)?;
        if kind == "Parameter" {
            self.parameters.push(parameter(element)?);
            return Ok(());
        }
        element.attributes([])?;
        match kind {
            "IndexJob" => element.set_once(&mut self.job, element.text()?),
            "Attributes" => element.children().try_for_each(|child| self.read_attribute(child)),
            "inheritedAttributes" => element.children().try_for_each(|child| self.read_inherited(child)),
            "Process" => {
                element.children().try_for_each(|child| child.set_once(&mut self.filter, filter(child)?))
            }
            "ContentAttribute" => element.set_once(&mut self.content, element.text()?.into()),
            _ => {
                let folder = element.file.parent().unwrap_or(Path::new("")).join(element.text()?);
                element.set_once(&mut self.working_directory, folder)
            }
        }
    }

    fn read_inherited(&mut self, element: Element<'_>) -> Read<()> {
        element.kind(&["Attribute"])?;
        element.check_is_leaf()?;
        let [name, verb] = element.attributes(["name", "action"])?;
        self.inherited.push(Inherited {
            name: attribute_name(element, name)?,
            action: action(element, verb)?,
            kind: None,
        });
        Ok(())
    }

    fn read_attribute(&mut self, element: Element<'_>) -> Read<()> {
        element.kind(&["Attribute"])?;
        // The type always follows from content and extension, so `MimeTypeAttribute` has nothing to add.
        let [name, kind, is_key, is_hash, is_attachment, _] = element.attributes([
            "Name",
            "Type",
            "KeyAttribute",
            "HashAttribute",
            "Attachment",
            "MimeTypeAttribute",
        ])?;
        let (name, kind) =
            (attribute_name(element, name)?, kind.map(|kind| type_named(element, kind)).transpose()?);
        let (is_key, is_hash) = (element.flag(is_key)? == Some(true), element.flag(is_hash)? == Some(true));
        let [source] = element.children().collect::<Vec<_>>()[..] else {
            return element.lacks("exactly one of <FileAttributes>, <MemberAttribute> and <Inherited>");
        };
        let fact = match source.kind(&["FileAttributes", "MemberAttribute", "Inherited"])? {
            "FileAttributes" => Some(file_attribute(source)?),
            "MemberAttribute" => Some(Fact::OfHandler(source.text()?.into())),
            _ => None,
        };
        if element
            .flag(is_attachment)?
            .is_some_and(|is_attachment| is_attachment != (fact == Some(Fact::Content)))
        {
            return element.refuse(Mistake::Attachment);
        }
        match fact {
            None if is_key => return element.refuse(Mistake::NotListed("what is inherited", "key")),
            Some(Fact::Content) if is_key => return element.refuse(Mistake::NotListed("Content", "key")),
            Some(Fact::MimeType) if is_key || is_hash => {
                return element.refuse(Mistake::NotListed("MimeType", "key or hash"));
            }
            Some(fact) => self.gathered.push(Gathered { name, fact, kind, is_key, is_hash }),
            None => {
                source.check_is_leaf()?;
                let [verb] = source.attributes(["action"])?;
                self.inherited.push(Inherited { name, action: action(source, verb)?, kind });
            }
        }
        Ok(())
    }
}

fn attribute_name(element: Element<'_>, name: Option<&str>) -> Read<Text> {
    let name = element.required(name, "a `Name`")?;
    if RESERVED.contains(&name) { element.refuse(Mistake::Reserved(name.into())) } else { Ok(name.into()) }
}

fn action(element: Element<'_>, verb: Option<&str>) -> Read<Action> {
    Ok(match element.word(verb.unwrap_or("replace"), &["replace", "append", "set"])? {
        "replace" => Action::Replace,
        "append" => Action::Append,
        _ => Action::Set,
    })
}

fn type_named(element: Element<'_>, name: &str) -> Read<Type> {
    const SCALARS: [&str; 7] = ["String", "Long", "Integer", "Double", "Boolean", "Date", "DateTime"];
    let name = name.trim();
    let stem = name.to_ascii_lowercase().strip_suffix("collection").map(|stem| &name[..stem.len()]);
    let scalar = match element.word(stem.unwrap_or(name), &SCALARS)? {
        "String" => Scalar::String,
        "Long" | "Integer" => Scalar::Long,
        "Double" => Scalar::Double,
        "Boolean" => Scalar::Boolean,
        _ => Scalar::Date,
    };
    Ok(Type { scalar, is_collection: stem.is_some() })
}

fn file_attribute(element: Element<'_>) -> Read<Fact> {
    const NAMES: [&str; 9] = [
        "Path",
        "Name",
        "FileExtension",
        "Size",
        "FileDate",
        "LastModifiedDate",
        "Checksum",
        "MimeType",
        "Content",
    ];
    Ok(match element.word(&element.text()?, &NAMES)? {
        "Path" => Fact::Path,
        "Name" => Fact::Name,
        "FileExtension" => Fact::Extension,
        "Size" => Fact::Size,
        "FileDate" | "LastModifiedDate" => Fact::Date,
        "Checksum" => Fact::Checksum,
        "MimeType" => Fact::MimeType,
        _ => Fact::Content,
    })
}

fn filter(element: Element<'_>) -> Read<MemberFilter> {
    element.kind(&["Filter"])?;
    let [is_recursive, is_case_sensitive] = element.attributes(["Recursive", "CaseSensitive"])?;
    let is_case_sensitive = element.flag(is_case_sensitive)?.unwrap_or(false);
    let (mut include, mut exclude) = (Vec::new(), Vec::new());
    for child in element.children() {
        let globs =
            if child.kind(&["Include", "Exclude"])? == "Include" { &mut include } else { &mut exclude };
        child.check_is_leaf()?;
        let [glob] = child.attributes(["Name"])?;
        globs.push(child.required(glob, "a `Name`")?.to_owned());
    }
    let globs =
        Filter::with_case(&include, &exclude, is_case_sensitive).or_else(|cause| element.refuse(cause))?;
    Ok(MemberFilter { globs, is_flat: element.flag(is_recursive)? == Some(false) })
}

/// Its text is taken as it is, since a password may end in a space.
fn parameter(element: Element<'_>) -> Read<Parameter> {
    element.kind(&["Parameter"])?;
    element.check_is_leaf().or_else(|_| element.refuse(Mistake::MarkupInParameter))?;
    let [name, variable] = element.attributes(["name", "environment"])?;
    let value = match variable {
        Some(variable) => {
            let value = std::env::var(variable).ok().filter(|value| !value.is_empty());
            value.ok_or_else(|| element.origin().error(Mistake::NoVariable(variable.into())))?
        }
        None => element.node.string_value().into_owned(),
    };
    Ok(Parameter {
        name: element.required(name, "a `name`")?.into(),
        value: value.into(),
        origin: element.origin(),
    })
}
