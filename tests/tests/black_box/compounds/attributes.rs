//! What a configuration makes of members.

use super::*;

fn gathered(attributes: &str, fact: &str) -> String {
    format!("<Attribute {attributes}><FileAttributes>{fact}</FileAttributes></Attribute>")
}

fn expand(configuration: &str, record: &Value) -> Outcome {
    configured(configuration).run_records("p.bpel", record.to_string(), &["--compounds", "c.xml"])
}

#[test]
fn attributes_are_gathered_with_their_names_and_types() {
    let attributes = [
        gathered(r#"Type="Date" Name="Date""#, "FileDate"),
        gathered(r#"Type="String" Name="Path""#, "Path"),
        gathered(r#"Type="String" Name="Bytes""#, "Size"),
        gathered(
            r#"Type="StringCollection" Name="Kinds" MimeTypeAttribute="FileExtension""#,
            "FileExtension",
        ),
        gathered(r#"Name="Type""#, "MimeType"),
        gathered(r#"Type="String" Name="Body" MimeTypeAttribute="Content""#, "Content"),
    ];
    let folder = configured(&section(&format!("<Attributes>{}</Attributes>", attributes.concat())));
    let record =
        crawl(folder.write("in/a.zip", zip(&[("sub/x.txt", b"abc")])), &[]).status(0).records().remove(0);
    let found = ["Path", "Bytes", "Kinds", "Type", "_attachments", "Date"].map(|name| &record[name]);
    assert_eq!(
        json!(found),
        json!([
            "sub/x.txt",
            "3",
            ["txt"],
            "text/plain",
            ["Body"],
            record["LastModifiedDate"].as_str().unwrap()
        ])
    );
}

#[test]
fn a_value_that_is_not_of_its_type_fails_its_member_alone() {
    let folder = configured(&section(&format!(
        "<Attributes>{}</Attributes>",
        gathered(r#"Type="Long" Name="N""#, "Name")
    )));
    let outcome = crawl(folder.write("in/a.zip", zip(&[("x", b""), ("7", b"")])), &["--fields", "N"]);
    outcome
        .status(1)
        .wrote(&[r#"{"_recordid":"a.zip!/7","N":7}"#])
        .says("a.zip!/x: the attribute `N` cannot have the type");
}

#[test]
fn inheritance_replaces_appends_and_sets_through_nested_archives() {
    let rules = [
        ("rights", "replace"),
        ("Size", "replace"),
        ("Filename", "append"),
        ("Extension", "set"),
        ("absent", "set"),
    ];
    let rules =
        rules.map(|(name, action)| format!(r#"<Attribute name="{name}" action="{action}"/>"#)).concat();
    let archive = zip(&[("in.tar", &tar(&[("bare", b""), ("x.txt", b"")]))]);
    let record =
        json!({"rights": ["ann", "bob"], "Size": 1, "Filename": "a.zip", "Extension": "zip", "secret": 1});
    let outcome = expand(
        &format!("<inheritedAttributes>{rules}</inheritedAttributes>"),
        &holding(record, "Content", &archive),
    );
    let rows = ["rights", "Size", "Filename", "Extension", "secret", "absent"]
        .map(|name| outcome.status(0).column(name));
    let names = [["bare", "in.tar", "a.zip"], ["x.txt", "in.tar", "a.zip"]];
    assert_eq!(
        json!(rows),
        json!([[["ann", "bob"], ["ann", "bob"]], [1, 1], names, ["tar", "txt"], [null, null], [null, null]])
    );
}

#[test]
fn what_one_handler_inherits_reaches_every_member_with_its_type() {
    let attributes = r#"<Attribute Type="String" Name="Users"><Inherited/></Attribute>
                        <Attribute Type="StringCollection" Name="Groups"><Inherited/></Attribute>"#;
    let configuration = format!(
        r#"<CompoundConfiguration handler="TarHandler"><Attributes>{attributes}</Attributes></CompoundConfiguration>"#
    );
    let outcome =
        expand(&configuration, &holding(json!({"Users": [1, 2], "Groups": "staff"}), "Content", &nested()));
    assert_eq!(outcome.wrote_ids(&NESTED).column("Users"), vec![json!(["1", "2"]); 4]);
    assert_eq!(outcome.column("Groups"), vec![json!(["staff"]); 4]);
}

#[test]
fn the_content_attribute_says_where_the_archive_is() {
    let outcome =
        expand(&section("<ContentAttribute>Data</ContentAttribute>"), &holding(json!({}), "Data", &nested()));
    assert_eq!(outcome.wrote_ids(&NESTED).column("_attachments")[0], json!(["Data"]));
    expand(&section(""), &holding(json!({}), "Data", &nested())).wrote_ids(&["a.zip"]);
}

#[test]
fn filters_include_and_exclude_by_case_and_depth() {
    for (attributes, globs, expected) in [
        ("", r#"<Include Name="*.txt"/>"#, &[NESTED[0], NESTED[1], NESTED[3]][..]),
        (r#"CaseSensitive="true""#, r#"<Include Name="*.txt"/>"#, &[NESTED[0], NESTED[3]]),
        ("", r#"<Exclude Name="SUB"/><Exclude Name="*.tar"/>"#, &NESTED[..2]),
        (r#"Recursive="false""#, "", &[NESTED[0], NESTED[1], "a.zip!/in.tar"]),
    ] {
        let folder =
            configured(&section(&format!("<Process><Filter {attributes}>{globs}</Filter></Process>")));
        crawl(folder.write("in/a.zip", nested()).write("in/b.log", ""), &[])
            .wrote_ids(&[expected, &["b.log"]].concat());
    }
}

#[test]
fn key_attributes_make_the_id_and_filters_still_see_the_path() {
    let keys = gathered(r#"Name="E" KeyAttribute="true""#, "FileExtension")
        + &gathered(r#"Name="S" KeyAttribute="true""#, "Size");
    let folder = configured(&section(&format!("<Attributes>{keys}</Attributes>")));
    folder.write("in/a.zip", zip(&[("a.txt", b"1"), ("b.txt", b"2"), ("sub/c.log", b"33")]));
    crawl(&folder, &[]).wrote_ids(&["a.zip!/txt/1", "a.zip!/txt/1#2", "a.zip!/log/2"]);
    let outcome = crawl(&folder, &["--include", "sub/*"]);
    assert!(
        outcome.wrote_ids(&["a.zip!/log/2"]).column("Path")[0]
            .as_str()
            .unwrap()
            .ends_with("a.zip!/sub/c.log")
    );
}

#[test]
fn a_configuration_applies_to_its_handler_and_its_index_job() {
    let only = |glob| format!(r#"<Process><Filter><Include Name="{glob}"/></Filter></Process>"#);
    let for_zip = format!(
        r#"<CompoundConfiguration handler="ZipCompoundHandler">{}</CompoundConfiguration>"#,
        only("*.log")
    );
    let for_job = section(&format!("<IndexJob>\n Docs\n</IndexJob>{}", only("x.txt")));
    let folder = configured(&format!("<CompoundManagement>{for_job}{for_zip}</CompoundManagement>"));
    crawl(folder.write("in/a.zip", nested()), &["--source", "Other"])
        .wrote_ids(&NESTED[2..])
        .says("give --source Docs");
    crawl(&folder, &["--source", "Docs"]).wrote_ids(&NESTED[..1]);
    crawl(&folder, &[]).wrote_ids(&NESTED[..1]);
}

#[test]
fn the_configuration_folder_is_searched_but_not_its_documents() {
    let (folder, leave_out) = (configured(&section("")), |glob| {
        section(&format!(r#"<Process><Filter><Exclude Name="{glob}"/></Filter></Process>"#))
    });
    folder
        .write("config/p.bpel", pipeline("P", ""))
        .write("config/other.xml", "<other>")
        .write("in/a.zip", nested());
    folder.write("config/org.example.compounds/Zip.XML", crate::support::utf16(&leave_out("*.log")));
    folder.write("config/documents/evil.xml", leave_out("*"));
    folder
        .millrace(&["run", "P", "in", "--config", "config"])
        .status(0)
        .wrote_ids(&[NESTED[0], NESTED[1], NESTED[3]]);
    folder.write("config/broken.xml", "<CompoundConfiguration>\n<Attributes>");
    folder.millrace(&["check", "config"]).status(1).says("broken.xml:2: the XML is not well-formed");
}

#[test]
fn a_mistake_is_refused_with_its_line_and_the_alternatives() {
    let attribute = |attributes, fact| format!("<Attributes>{}</Attributes>", gathered(attributes, fact));
    for (content, message) in [
        ("<Filters/>".into(), "<Filters> has no meaning here; use IndexJob, "),
        (attribute(r#"Name="A" Type="Text""#, "Name"), "`Text` has no meaning here; use String, "),
        (attribute(r#"Name="A" Key="true""#, "Name"), "the attribute `Key` has no meaning"),
        (attribute(r#"Name="A""#, "Owner"), "`Owner` has no meaning here; use Path, "),
        (attribute("", "Name"), "<Attribute> lacks a `Name`"),
        (attribute(r#"Name="_recordid""#, "Name"), "`_recordid` is Millrace's own"),
        (attribute(r#"Name="A" KeyAttribute="true""#, "Content"), "Content cannot be a key"),
        (
            r#"<inheritedAttributes><Attribute name="a" action="join"/></inheritedAttributes>"#.into(),
            "`join` has no meaning here; use replace, append or set",
        ),
        (r#"<Process><Filter><Include Name="[a"/></Filter></Process>"#.into(), "`[a` is not a valid glob"),
        (r#"<Parameter name="password">x</Parameter>"#.repeat(2), "the parameter `password` takes one value"),
        ("<IndexJob>a</IndexJob><IndexJob>b</IndexJob>".into(), "<IndexJob> is given twice"),
        (r#"<Parameter name="pasword">x</Parameter>"#.into(), "no handler here has the parameter `pasword`"),
        (
            r#"<Parameter name="password" environment="NOT_SET"/>"#.into(),
            "the environment variable NOT_SET is not set",
        ),
    ] {
        let folder = configured(&section(&format!("\r\n{content}")));
        crawl(folder.write("in/a", ""), &[]).status(2).says(&format!("c.xml:2: {message}"));
        folder.millrace(&["check", "c.xml"]).status(1).says(message);
    }
}
