//! Discovery, precedence, and the plugin boundary.

use std::fs;

use serde_json::{Value, json};

use crate::documents::{SITE_TEXT, extract, site};
use crate::support::bpel::*;
use crate::support::{Folder, Outcome, build, run, with_ids, zip};

#[test]
fn a_host_without_built_ins_runs_the_main_job_on_dropped_libraries() {
    let folder = Folder::with_binary(build::host_without_built_ins());
    let options = ["--exclude", "*.log", "--fields", "Title,Text", "--plugins", "plugins"];
    site(&folder).write("plugins/README.txt", "");
    extract(&folder, &options).status(2).says("no bundle provides the pipelet class");
    folder.drop_library("pipelets_core", "plugins/core.so").drop_library("compound_zip", "plugins/zip.so");
    assert_eq!(extract(&folder, &options).gave(&SITE_TEXT).lines_starting("warning"), [""; 0]);
    folder.drop_library("pipelets_xml", "plugins/xml.so");
    folder.drop_library("compound_extra", "plugins/extra.so");
    folder.write("mail/a.eml", "Content-Type: text/html\nContent-Disposition: attachment\n\n<p>Hello");
    folder.write("echo.bpel", crate::support::bpel::pipeline("Echo", ""));
    let outcome = folder.millrace(&["run", "echo.bpel", "mail", "--plugins", "plugins"]);
    assert_eq!(outcome.status(0).column("_recordid"), ["a.eml", "a.eml!/attachment-1.html"]);
}

#[test]
fn each_file_that_is_no_usable_bundle_gets_one_line() {
    let folder = Folder::new();
    let bundle = fs::read(build::library("test_bundle")).unwrap();
    folder.write("p/a.dll", "These are only words, and no library.").write("p/b.dylib", "");
    folder.write("p/c.so", &bundle[..bundle.len() / 20]).write("p/d.so", &bundle[..bundle.len() - 100]);
    folder.drop_library("no_bundle", "p/e.so").drop_library("other_abi", "p/f.so").write("p/g.SO", bundle);
    let outcome = folder.millrace(&["plugins", "--plugins", "p"]);
    let expected = [
        "a.dll was not loaded: it is not a library",
        "b.dylib was not loaded: it is truncated",
        "c.so was not loaded: it is truncated",
        "d.so was not loaded: it is truncated",
        "e.so was not loaded: it is not a bundle",
        "f.so was not loaded: it has another ABI, that of pipelet-api 1.7.0; rebuild it against this host's pipelet-api 1.",
    ];
    assert_eq!(outcome.status(0).stderr.lines().count(), expected.len(), "{}", outcome.stderr);
    for (line, expected) in outcome.stderr.lines().zip(expected) {
        assert!(line.contains(expected), "{line}");
    }
    assert!(outcome.stdout.contains("test.Probe"));
}

#[test]
fn a_dropped_bundle_beats_a_built_in_and_a_later_folder_an_earlier() {
    let folder = Folder::new();
    folder
        .drop_library("pipelets_core", "a/core.so")
        .drop_library("compound_zip", "a/zip.so")
        .drop_library("compound_zip", "b/zip.so");
    let outcome = folder.millrace(&["--plugins", "a", "plugins", "--json", "--plugins", "b"]);
    outcome.says("a/core.so) wins over pipelets-core 0.1.0 (built in) for ").says("CopyPipelet");
    outcome.says("b/zip.so) wins over compound-zip 0.1.0 (built in) for ").says("application/zip");
    let listing: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let in_use = |bundle: &Value| {
        bundle["pipelets"][0]["inUse"] == true || bundle["compoundHandlers"][0]["inUse"] == true
    };
    assert_eq!(
        listing["bundles"].as_array().unwrap().iter().map(in_use).collect::<Vec<_>>(),
        [false, true, false, true, true, false, true]
    );
}

#[test]
fn bundles_load_from_each_documented_folder_and_never_from_the_current_one() {
    let has_probe = |outcome: Outcome| outcome.status(0).stdout.contains("test.Probe");
    let folder = Folder::new();
    folder.drop_library("test_bundle", "t.so").drop_library("test_bundle", "plugins/t.so");
    assert!(!has_probe(Outcome::of(folder.command(&["plugins"]).env("MILLRACE_PLUGINS", ":"), b"")));
    assert!(has_probe(Outcome::of(folder.command(&["plugins"]).env("MILLRACE_PLUGINS", "plugins"), b"")));

    let installed = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::hard_link(build::host(), installed.path().join("millrace")).unwrap();
    fs::create_dir(installed.path().join("plugins")).unwrap();
    fs::copy(build::library("test_bundle"), installed.path().join("plugins/t.so")).unwrap();
    assert!(has_probe(Folder::with_binary(installed.path().join("millrace")).millrace(&["plugins"])));

    if cfg!(target_os = "linux") {
        assert!(has_probe(
            folder.drop_library("test_bundle", "home/data/millrace/plugins/t.so").millrace(&["plugins"])
        ));
    }
    folder
        .millrace(&["plugins", "--plugins", "absent"])
        .status(2)
        .says("the plugins folder absent cannot be read");
}

#[test]
fn a_folder_named_twice_does_not_clash_with_itself() {
    let folder = Folder::new();
    let outcome = folder.drop_library("test_bundle", "p/t.so").millrace(&[
        "plugins",
        "--plugins",
        "p",
        "--plugins",
        "./p",
    ]);
    assert_eq!(outcome.status(0).stderr, "");
}

#[test]
fn manifests_beside_a_library_replace_its_own() {
    let manifest = json!({"class": "test.Batches", "description": "From the folder.", "parameters": [{"name": "n", "type": "number"}]});
    let folder = Folder::new();
    folder
        .drop_library("test_bundle", "p/mine/t.so")
        .write("p/mine/SMILA-INF/any.json", format!("\u{feff}{manifest}"));
    let outcome = folder.millrace(&["plugins", "test.Batches", "--json", "--plugins", "p"]);
    assert_eq!(serde_json::from_str::<Value>(&outcome.status(0).stdout).unwrap(), manifest);
}

#[test]
fn plugins_explains_a_class_or_suggests_the_nearest() {
    let folder = Folder::new();
    assert!(folder.millrace(&["plugins", "copy"]).status(0).stdout.contains("mode (COPY | MOVE, optional)"));
    folder
        .millrace(&["plugins", "HtmlToTxtPipelet"])
        .status(2)
        .says("did you mean `org.eclipse.smila.processing.pipelets.HtmlToTextPipelet`?");
}

#[test]
fn a_dropped_handler_opens_its_type_inside_archives_and_may_panic() {
    let folder = Folder::new();
    folder
        .drop_library("test_bundle", "p/t.so")
        .write("in/a.zip", zip(&[("list.csv", b"one\npanic\nthree"), ("z.txt", b"z")]));
    extract(&folder, &["--plugins", "p"])
        .status(1)
        .wrote_ids(&["a.zip!/list.csv!/0.txt", "a.zip!/z.txt"])
        .says("asked to panic");
}

#[test]
fn a_pipelet_opens_a_compound_through_another_bundle() {
    use base64::Engine;
    let content =
        base64::engine::general_purpose::STANDARD.encode(zip(&[("a.txt", b"a"), ("b/c.txt", b"c")]));
    let record = json!({"_recordid": "r", "_attachments": {"Content": content}}).to_string();
    assert_eq!(
        run(&probe("list-members", ""), record, &[]).status(0).column("members"),
        [json!(["a.txt", "b/c.txt"])]
    );
}

#[test]
fn the_data_folder_is_made_only_when_a_pipelet_asks() {
    let folder = Folder::new();
    folder.write("p.bpel", pipeline("P", &probe("show-data-folder", "store")));
    folder.run_records("p.bpel", with_ids(&["a"]), &[]).status(0);
    assert_eq!(folder.list(""), ["p.bpel"]);
    folder.run_records("p.bpel", with_ids(&["store"]), &[]).status(0);
    assert_eq!(folder.list(""), ["millrace-data", "p.bpel"]);
}

#[test]
fn pipelets_are_flushed_and_then_closed() {
    assert_eq!(
        run(&probe("log-life-cycle", ""), "{}", &[]).status(0).lines_starting("info"),
        ["info: flush", "info: close"]
    );
    run(&probe("fail-to-flush", ""), "{}", &[]).status(1).says("P/step@14 failed to flush: the disk is full");
}

#[test]
fn a_panic_outside_a_call_does_not_end_the_host_either() {
    run(&probe("panic-in-configure", ""), "{}", &[]).status(2).says("refuses its configuration: panicked at");
    run(&probe("panic-in-drop", ""), "{}", &[]).gave(&["{}"]);
}
