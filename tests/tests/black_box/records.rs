//! `--records`: the formats, and files as people save them.

use crate::support::bpel::*;
use crate::support::{Folder, run, utf16};

const A: &str = r#"{"_recordid":"ä","n":1}"#;
const B: &str = r#"{"_recordid":"b","tags":["x]","y\""]}"#;
const XML: &str = r#"<RecordList xmlns="http://www.eclipse.org/smila/record">
<Record version="2.0"><Val key="_recordid">ä</Val><Val key="n" type="long">1</Val></Record>
<Record><Val key="_recordid">b</Val><Seq key="tags"><Val>x]</Val><Val>y&quot;</Val></Seq></Record>
</RecordList>"#;

#[test]
fn untouched_json_comes_out_as_it_went_in() {
    let record = r#"{"z":null,"big":123456789012345678901234567890,"d":0.10,"e":1e400,"m":-0,"date":"2012-03-04","s":"\u0000\n😀","o":{"a":[]}}"#;
    run(&set("x", "1"), [record, record].join("\n"), &[])
        .gave(&[&record.replace("}}", r#"},"x":"1"}"#)[..]; 2]);
}

#[test]
fn every_format_gives_the_same_records_however_it_was_saved() {
    let indented = |json| format!("{:#}\n", serde_json::from_str::<serde_json::Value>(json).unwrap());
    for text in [
        format!("{A}\n{B}\n"),
        format!("\n{A}\n \n{B}"),
        format!("{A}\r{B}\r"),
        format!("[{A},{B}]"),
        format!("[\n  {A},\n  {B}\n]\n"),
        indented(A) + &indented(B),
        XML.into(),
    ] {
        for saved in [
            text.clone().into_bytes(),
            text.replace('\n', "\r\n").into_bytes(),
            format!("\u{feff}{text}").into_bytes(),
            utf16(&text),
        ] {
            run("", saved, &[]).gave(&[A, B]);
        }
    }
}

#[test]
fn xml_may_declare_its_encoding() {
    let text = format!("<?xml version='1.0' encoding='ISO-8859-1'?>\n{XML}");
    run("", text.chars().map(|character| character as u8).collect::<Vec<_>>(), &[]).gave(&[A, B]);
    run("", utf16(&text.replace("ISO-8859-1", "UTF-16")), &[]).gave(&[A, B]);
}

#[test]
fn a_bad_line_is_reported_and_the_rest_is_delivered() {
    let input = [A.as_bytes(), b"{\"a\":", b"7", b"{\"a\":\"\xff\"}", B.as_bytes()].join(&b'\n');
    run("", input, &[])
        .status(1)
        .wrote(&[A, B])
        .says("stdin:2: the JSON ends too early")
        .says("stdin:3: a record must be a JSON object")
        .says("stdin:4: the text is not UTF-8")
        .says("5 read, 2 written, 0 skipped, 3 failed");
}

#[test]
fn a_bad_first_line_costs_only_itself() {
    for first in ["{\"a\":1,", "{\"a\":[", "[1,2]", "<html>", "oops", "[broken", "{"] {
        run("", format!("{first}\n{A}\n{B}\n"), &[]).status(1).wrote(&[A, B]).says("stdin:1: ");
    }
}

#[test]
fn several_bad_lines_at_the_start_cost_only_themselves() {
    run("", format!("{{\"a\":1,\n{A}\n{{\"a\":[\n{A}\n{B}\n"), &[])
        .status(1)
        .wrote(&[A, A, B])
        .says("2 failed");
}

#[test]
fn a_bad_element_of_an_array_or_of_xml_costs_only_itself() {
    run("", format!("[{A},\n{{\"a\" 1}},\n\"text\",{B}]"), &[])
        .status(1)
        .wrote(&[A, B])
        .says("stdin:2: ")
        .says("stdin:3: ");
    run("", XML.replace(">1<", ">one<"), &[]).status(1).wrote(&[B]).says("stdin:2: `n`: `one` is not a long");
}

#[test]
fn a_file_that_is_cut_short_says_so() {
    run("", format!("[{A},\n{{\"a\":\n{B}"), &[])
        .status(1)
        .wrote(&[A])
        .says("stdin:2: the record never ends");
    run("", format!("[{A},"), &[]).status(1).wrote(&[A]).says("the JSON array is not closed");
    run("", XML.replace("</RecordList>", ""), &[])
        .status(1)
        .wrote(&[A, B])
        .says("the XML ends before its elements do");
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let nested = |depth| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    run("", format!("{}\n{}\n", nested(256), nested(257)), &[])
        .status(1)
        .wrote(&[&nested(256)])
        .says("limit of 256; raise --max-nesting");
    run("", nested(1024), &["--max-nesting", "1024"]).gave(&[&nested(1024)]);

    let large = format!("{{\"a\":\"{}\"}}", "x".repeat(1 << 20));
    for input in [format!("{A}\n{large}\n{B}"), format!("[{A},\n{large},\n{B}]")] {
        run("", input, &["--max-record-size", "1KiB"])
            .status(1)
            .wrote(&[A, B])
            .says("stdin:2: the record is larger than the limit of 1024 bytes");
    }
    run("", &large, &[]).gave(&[&large]);
}

#[test]
fn folders_of_records_are_read_by_name_through_the_filters() {
    let folder = Folder::new();
    folder
        .write("p.bpel", pipeline("P", ""))
        .write("in/2.JSONL", B)
        .write("in/1.json", A)
        .write("in/notes.txt", "words");
    folder
        .run_records("p.bpel", "{}", &["in", "-", "--exclude", "*.txt"])
        .gave(&[A, B, "{}"])
        .says("1 skipped");
}

#[test]
fn source_is_given_to_records_that_have_none() {
    run("", "{}\n{\"_source\":\"own\"}", &["--source", "crm"])
        .gave(&[r#"{"_source":"crm"}"#, r#"{"_source":"own"}"#]);
}

#[test]
fn empty_input_is_no_error() {
    for input in ["", "\n\n", "[]", "<RecordList/>"] {
        run("", input, &[]).gave(&[]).says("0 read");
    }
}
