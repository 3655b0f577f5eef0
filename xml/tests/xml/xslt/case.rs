//! The cases in `cases/`. Each starts with `=== name`, and each of its sections with `--- heading`:
//!
//! - `declarations`: the content of `xsl:stylesheet` in `main.xsl`;
//! - `parameter NAME`: a string to pass;
//! - `output`: the expected text;
//! - anything else: a file. `input.xml` is the source, which is `library.xml` if there is none.
//!
//! The expected output is xsltproc's, except in `unlike_xsltproc.txt`.

use std::borrow::Cow;
use std::sync::Arc;

use millrace_xml::QName;
use millrace_xml::xpath::Value;
use millrace_xml::xslt::{NAMESPACE, Output, Stylesheet, StylesheetError};

use crate::files::Files;
use crate::support::parse;

pub struct Case {
    pub name: &'static str,
    /// Of two files with one name, the first counts.
    pub files: Vec<(&'static str, String)>,
    pub parameters: Vec<(&'static str, &'static str)>,
    pub output: &'static str,
}

pub fn shared_with_xsltproc() -> Vec<Case> {
    let texts = [
        include_str!("cases/templates.txt"),
        include_str!("cases/nodes.txt"),
        include_str!("cases/functions.txt"),
        include_str!("cases/output.txt"),
    ];
    texts.into_iter().flat_map(read).collect()
}

pub fn read(text: &'static str) -> impl Iterator<Item = Case> {
    text.strip_prefix("=== ").unwrap().strip_suffix('\n').unwrap().split("\n=== ").map(Case::read)
}

pub fn stylesheet(declarations: &str) -> String {
    format!(r#"<xsl:stylesheet version="1.0" xmlns:xsl="{NAMESPACE}">{declarations}</xsl:stylesheet>"#)
}

/// Compiles `main.xsl`.
pub fn compile(files: &[(&str, &str)]) -> Result<Stylesheet, StylesheetError> {
    let (location, main) = files.iter().find(|(name, _)| *name == "main.xsl").unwrap();
    Stylesheet::compile(location, Arc::new(parse(main)), Arc::new(Files::of(files)))
}

pub fn compile_declarations(declarations: &str) -> Stylesheet {
    compile(&[("main.xsl", &stylesheet(declarations))]).unwrap()
}

pub fn root_template(body: &str) -> String {
    format!("<xsl:template match='/'>{body}</xsl:template>")
}

impl Case {
    fn read(text: &'static str) -> Self {
        let mut sections = text.split("\n--- ");
        let mut case =
            Self { name: sections.next().unwrap(), files: Vec::new(), parameters: Vec::new(), output: "" };
        for section in sections {
            match section.split_once('\n').unwrap() {
                ("output", text) => case.output = text,
                ("declarations", text) => case.files.push(("main.xsl", stylesheet(text))),
                (heading, text) if let Some(name) = heading.strip_prefix("parameter ") => {
                    case.parameters.push((name, text))
                }
                (name, text) => case.files.push((name, text.to_owned())),
            }
        }
        case.files.push(("input.xml", include_str!("cases/library.xml").to_owned()));
        case
    }

    pub fn run(&self) -> Result<Output, String> {
        let files = Vec::from_iter(self.files.iter().map(|(name, text)| (*name, text.as_str())));
        let sheet = compile(&files).map_err(|error| error.to_string())?;
        let source = parse(files.iter().find(|(name, _)| *name == "input.xml").unwrap().1);
        let parameters = self
            .parameters
            .iter()
            .map(|&(name, text)| (QName::new("", name), Value::String(Cow::Borrowed(text))));
        sheet.transform(&source, &Vec::from_iter(parameters), &|| true).map_err(|error| error.to_string())
    }
}
