//! The handler that runs an external program.
#![cfg(unix)]

use super::*;
use crate::support::server::Server;

/// CSV files are unpacked by this shell script, whose `$0` is the file.
fn pin(script: &str, parameters: &str) -> String {
    let arguments = ["-c", script, "{input}"]
        .map(|it| format!("<Parameter name='argument'><![CDATA[{it}]]></Parameter>"))
        .concat();
    let handler = format!(
        "<CompoundHandler mimetype='text/csv' class='ProgramHandler'><Parameter name='program'>sh</Parameter>{arguments}{parameters}</CompoundHandler>"
    );
    format!(
        "<CompoundManagement>{}{}</CompoundManagement>",
        registry(&handler),
        section("<WorkingDirectory>work</WorkingDirectory>")
    )
}

fn scripted(script: &str, parameters: &str) -> Folder {
    configured(&pin(script, parameters)).write("in/-a; b.csv", "1,2\n").clone()
}

#[test]
fn the_files_that_a_program_leaves_are_the_members() {
    let folder = scripted(
        r#"mkdir sub; cp "$0" sub/copy.txt; echo ${0##*/} > name.txt; ln -s "$0" link; mkfifo pipe"#,
        "",
    );
    let outcome = crawl(&folder, &["--with-attachments", "--fields", "LastModifiedDate"]);
    outcome.says("2 skipped").gave(&[
        r#"{"_recordid":"-a; b.csv!/name.txt","_attachments":{"Content":"aW5wdXQuY3N2Cg=="}}"#,
        r#"{"_recordid":"-a; b.csv!/sub/copy.txt","_attachments":{"Content":"MSwyCg=="}}"#,
    ]);
    assert!(folder.list("work").is_empty());
}

#[test]
fn a_program_that_fails_hangs_or_floods_costs_only_its_compound() {
    for (script, parameter, message) in [
        ("touch half; echo no luck >&2; exit 3", "", "sh has failed (exit status: 3): no luck"),
        ("exec sleep 600", "<Parameter name='timeout'>1</Parameter>", "more than 1 s"),
        (
            "head -c 200000 /dev/zero > flood; exec sleep 600",
            "<Parameter name='freeExpansion'>100000</Parameter>",
            "expansion limit",
        ),
    ] {
        let folder = scripted(script, parameter);
        crawl(folder.write("in/z.txt", "z"), &[]).status(1).wrote_ids(&["z.txt"]).says(message);
        assert!(folder.list("work").is_empty());
    }
    let folder = scripted("", "");
    crawl(folder.replace_in("c.xml", ">sh<", ">no-such-program<"), &[])
        .status(1)
        .says("no-such-program cannot be started");
}

#[test]
fn scratch_space_goes_with_its_compound_and_after_a_crash_at_the_next_start() {
    let folder = scripted("ls ../.. > others.txt", "");
    let outcome = crawl(folder.write("in/b.csv", "1,2\n").write("in/c.csv", "1,2\n"), &["--jobs", "1"]);
    assert_eq!(outcome.status(0).column("Size"), ["millrace-unpack-123456\n".len(); 3]);
    folder
        .write("work/millrace-unpack-left/lock", "")
        .write("work/millrace-unpack-left/output/x", "")
        .write("work/mine", "");
    crawl(&folder, &[]).status(0);
    assert_eq!(folder.list("work"), ["mine"]);
}

#[test]
fn no_name_writes_outside_the_working_directory() {
    let folder = scripted("echo x > ../../../escaped; echo x > inside", "");
    let outcome =
        crawl(folder.write("in/z.zip", zip(&[("../../escaped", b"x"), ("/tmp/../escaped", b"x")])), &[]);
    outcome.wrote_ids(&["-a; b.csv!/inside", "z.zip!/../../escaped", "z.zip!/tmp/../escaped"]);
    assert_eq!(folder.path("escaped").exists(), !has_landlock());
}

#[cfg(target_os = "linux")]
fn has_landlock() -> bool {
    use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::WriteFile).and_then(Ruleset::create).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn has_landlock() -> bool {
    false
}

#[test]
fn under_serve_the_program_must_be_allowed() {
    let folder = Folder::new();
    folder.write("config/p.bpel", pipeline("P", "")).write("config/c.xml", pin("touch x", ""));
    let post = |server: Server| {
        let record = holding(json!({"Filename": "a.csv"}), "Content", b"1,2\n");
        server.post("/smila/pipeline/P/process?expand=true", record.to_string())
    };
    post(Server::start(&folder)).status(400).says("allow.programs");
    post(Server::start(folder.write("config/millrace.toml", "allow.programs = ['sh']")))
        .status(200)
        .says("a.zip!/x");
}
