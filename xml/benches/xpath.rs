//! Parsing and XPath, beside sxd-xpath: `cargo bench -p millrace-xml --bench xpath`.

#[path = "support/records.rs"]
mod records;

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use millrace_xml::xpath::{Environment, EvaluationError, Resolver, Value, XPath};
use millrace_xml::{Document, Node, QName};
use records::Batch;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const LOOP: &str = r#"$request.records/rec:Record[position()=$index]/rec:Val[@key="MimeType"]="text/html""#;
const SIZE_TEST: &str = r#"$request.records/rec:Record[position()=$index]/rec:Val[@key="Size"] < 1024"#;
const QUERIES: [&str; 4] = [
    "string(/catalog/item[@id='i17']/name)",
    "count(//item[price > 10 and stock < 5])",
    "sum(//item[contains(name, '3')]/price)",
    "string(//item[last()]/@id)",
];
const SCAN: &str = "count(//item[price>10]/name)";

fn main() -> Outcome {
    println!("{:<34}{:>12}{:>12}", "", "millrace", "sxd-xpath");
    for records in [10, 100, 1000] {
        let times = compare(&batch(records), &[LOOP], records / 2)?;
        report(&format!("Loop, {records} records (µs)"), times.map(|time| time * 1e6));
    }
    for (name, source) in [("string", LOOP), ("number", SIZE_TEST)] {
        let xpath = XPath::compile(source, &mut Names)?;
        let variables = Variables { records: Batch::new(), index: 500 };
        let time = seconds(|| xpath.boolean(black_box(&variables), None));
        report(&format!("Loop on a view, {name} (ns)"), [time * 1e9]);
    }
    let times = compare(&catalog(5_000), &QUERIES, 0)?;
    report("5 KB, four queries (µs)", times.map(|time| time * 1e6));
    for megabytes in [1, 5, 20] {
        let times = compare(&catalog(megabytes * 1_000_000), &[SCAN], 0)?;
        report(&format!("Scan, {megabytes} MB (ms)"), times.map(|time| time * 1e3));
    }
    let xml = catalog(5_000_000);
    let times = [seconds(|| Document::parse(xml.as_bytes())), seconds(|| sxd_document::parser::parse(&xml))];
    report("Parse, 5 MB (MB/s)", times.map(|time| 5.0 / time));
    Ok(())
}

/// Seconds for all the expressions, in each library. Both must give the same answers.
fn compare(xml: &str, sources: &[&str], index: usize) -> Outcome<[f64; 2]> {
    let document = Document::parse_str(xml)?;
    let records = document.root_element().ok_or("no root element")?;
    let variables = Variables { records, index };

    let package = sxd_document::parser::parse(xml)?;
    let root = sxd_xpath::nodeset::Node::from(package.as_document().root());
    let mut context = sxd_xpath::Context::new();
    context.set_namespace("rec", records::NAMESPACE);
    context.set_variable("request.records", sxd_xpath::nodeset::Nodeset::from_iter(root.children()));
    context.set_variable("index", index as f64);

    let mut times = [0.0; 2];
    for source in sources {
        let ours = XPath::compile(source, &mut Names)?;
        let ours = || ours.evaluate(black_box(&variables), Some(document.root()));
        let theirs = sxd_xpath::Factory::new().build(source)?.ok_or("no expression")?;
        let theirs = || theirs.evaluate(&context, root);
        assert_eq!(ours()?.into_string(), theirs()?.string(), "{source}");
        times = [times[0] + seconds(ours), times[1] + seconds(theirs)];
    }
    Ok(times)
}

/// The time of one call, in the best of five rounds.
fn seconds<T>(work: impl Fn() -> T) -> f64 {
    let round = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| drop(black_box(work())));
        start.elapsed()
    };
    let mut calls = 1;
    while round(calls) < Duration::from_millis(10) {
        calls *= 2;
    }
    let best = (0..5).map(|_| round(calls)).min().unwrap_or_default();
    best.as_secs_f64() / f64::from(calls)
}

fn report<const COLUMNS: usize>(measure: &str, figures: [f64; COLUMNS]) {
    let figures = figures.map(|figure| format!("{figure:>12.2}"));
    println!("{measure:<34}{}", figures.concat());
}

fn batch(records: usize) -> String {
    let values = records::VALUES.map(|(key, value)| format!("<Val key='{key}'>{value}</Val>"));
    let record = format!("<Record>{}</Record>", values.concat());
    format!("<RecordList xmlns='{}'>{}</RecordList>", records::NAMESPACE, record.repeat(records))
}

fn catalog(bytes: usize) -> String {
    let mut xml = String::from("<catalog>\n");
    let mut id = 0;
    while xml.len() < bytes {
        let (price, stock) = (id % 20, id % 7);
        xml += &format!(
            "<item id='i{id}'><name>Item {id}</name><price>{price}.5</price><stock>{stock}</stock>\
             <note>Packed by hand and shipped within two days</note></item>\n"
        );
        id += 1;
    }
    xml + "</catalog>"
}

struct Names;

impl Resolver for Names {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        (prefix == "rec").then_some(records::NAMESPACE)
    }

    fn variable(&mut self, name: &QName) -> Option<u32> {
        Some(u32::from(name.local == "index"))
    }
}

struct Variables<N> {
    records: N,
    index: usize,
}

impl<'a, N: Node<'a>> Environment<'a> for Variables<N> {
    type Node = N;
    type Error = EvaluationError;

    fn variable(&self, variable: u32) -> Result<Value<'a, N>, EvaluationError> {
        Ok(match variable {
            0 => Value::node(self.records),
            _ => Value::Number(self.index as f64),
        })
    }
}
