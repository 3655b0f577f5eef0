//! XSLT beside xsltproc, which must be on the PATH: `cargo bench -p millrace-xml --bench xslt`.
//!
//! Each side compiles the style sheet once, and then reads, parses, transforms and writes a file
//! many times. One xsltproc process does all its rounds, so that its start hardly counts.

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use millrace_xml::xslt::Stylesheet;
use millrace_xml::{Document, LoadError, Loader};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SHEETS: [&str; 4] = ["identity", "grouping", "sort", "report"];
/// A label, the size in bytes, and the number of rounds.
const INPUTS: [(&str, usize, usize); 3] =
    [("2 KB", 2_000, 2_000), ("1 MB", 1_000_000, 5), ("10 MB", 10_000_000, 1)];
const ATTEMPTS: usize = 5;

fn main() -> Outcome {
    let folder = tempfile::tempdir()?;
    let input = folder.path().join("catalog.xml");
    println!("{:<20}{:>12}{:>12}{:>10}", "ms per document", "millrace", "xsltproc", "ratio");
    for name in SHEETS {
        let sheet = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/sheets/{name}.xsl"));
        for (label, size, rounds) in INPUTS {
            fs::write(&input, catalog(size)?)?;
            if millrace(&sheet, &input, 1)? != xsltproc(&sheet, &input, 1, Stdio::piped())? {
                return Err(format!("the outputs of {name} on {label} differ").into());
            }
            let ours = fastest(|| millrace(&sheet, &input, rounds))?;
            let theirs = fastest(|| xsltproc(&sheet, &input, rounds, Stdio::null()))?;
            let [ours, theirs] = [ours, theirs].map(|seconds| seconds * 1e3 / rounds as f64);
            println!("{:<20}{ours:>12.3}{theirs:>12.3}{:>10.1}", format!("{name}, {label}"), theirs / ours);
        }
    }
    Ok(())
}

fn millrace(sheet: &Path, input: &Path, rounds: usize) -> Outcome<Vec<u8>> {
    let sheet =
        Stylesheet::compile("sheet", Arc::new(Document::parse(&fs::read(sheet)?)?), Arc::new(NoFiles))?;
    let mut output = Vec::new();
    for _ in 0..rounds {
        let source = Document::parse(&fs::read(input)?)?;
        output = black_box(sheet.transform(&source, &[], &|| true)?.to_bytes());
    }
    Ok(output)
}

fn xsltproc(sheet: &Path, input: &Path, rounds: usize, output: Stdio) -> Outcome<Vec<u8>> {
    let result = Command::new("xsltproc")
        .arg("--nonet")
        .arg(sheet)
        .args(vec![input; rounds])
        .stdout(output)
        .output()?;
    if result.status.success() {
        Ok(result.stdout)
    } else {
        Err(String::from_utf8_lossy(&result.stderr).into())
    }
}

/// In seconds.
fn fastest(run: impl Fn() -> Outcome<Vec<u8>>) -> Outcome<f64> {
    (0..ATTEMPTS).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        run()?;
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}

/// Each maker has about ten items.
fn catalog(size: usize) -> Outcome<String> {
    let mut xml = String::from("<catalog>\n");
    for id in 0.. {
        if xml.len() >= size {
            break;
        }
        let mixed = id * 7919 % 100_003;
        let (maker, price, stock) = (mixed % (1 + size / 1100), mixed % 5000, mixed % 23);
        let fields =
            format!("<name>Part {mixed} &amp; case</name><price>{price}.25</price><stock>{stock}</stock>");
        writeln!(xml, "  <item id=\"i{id}\" maker=\"m{maker}\">{fields}</item>")?;
    }
    Ok(xml + "</catalog>")
}

struct NoFiles;

impl Loader for NoFiles {
    fn load(&self, _base: &str, reference: &str) -> Result<(String, Arc<Document>), LoadError> {
        Err(LoadError(format!("the benchmark has no file {reference}")))
    }
}
