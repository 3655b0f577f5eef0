//! Runs the commands in the docs, and compares what they print.

use std::fs;
use std::path::PathBuf;

use crate::documents::extract;
use crate::support::bpel::{pipelet, pipeline};
use crate::support::server::Server;
use crate::support::{Folder, Outcome, build, repository};

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([repository().join("README.md")]).collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn with_examples() -> Folder {
    Folder::new().copy(&repository().join("examples"), "examples").clone()
}

/// In a `console` block, a line that starts with `$` is a command, and the lines after it are its stdout.
/// A page that uses curl gets a server with the examples.
#[cfg(unix)]
#[test]
fn commands_print_what_the_docs_show() {
    let path = format!("{}:{}", build::host().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut count = 0;
    for page in pages() {
        let (mut text, folder) = (fs::read_to_string(&page).unwrap().replace("\\\n", ""), with_examples());
        let server =
            text.contains("$ curl").then(|| Server::start(folder.copy(&folder.path("examples"), "config")));
        if let Some(server) = &server {
            text = text.replace("127.0.0.1:8080", &server.address);
        }
        for transcript in blocks(&text, "console") {
            for exchange in format!("\n{transcript}").split("\n$ ").skip(1) {
                let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
                let command = command.replace("cargo run --release --", "millrace");
                let outcome = Outcome::of(
                    folder
                        .program("sh")
                        .args(["-c", &command])
                        .env("PATH", &path)
                        .envs(server.iter().map(|server| ("MILLRACE_SERVER", server.url())))
                        .env("NO_PROXY", "127.0.0.1"),
                    b"",
                );
                assert_eq!(
                    outcome.stdout.trim_end(),
                    expected.trim_end(),
                    "{}: {command}\n{}",
                    page.display(),
                    outcome.stderr
                );
                assert!(outcome.status == 0 || !expected.is_empty(), "{command}: {}", outcome.stderr);
                count += 1;
            }
        }
    }
    assert!(count > 5);
}

/// An `xml` block is a whole process, or activities for one.
#[test]
fn bpel_in_the_docs_deploys_and_runs() {
    let text = ["pipelines", "pipelets"]
        .map(|page| fs::read_to_string(repository().join(format!("docs/{page}.md"))).unwrap())
        .concat();
    let samples: Vec<_> = blocks(&text, "xml").collect();
    for sample in &samples {
        let folder = Folder::new();
        folder.write(
            "p.bpel",
            if sample.contains("<process") { (*sample).into() } else { pipeline("P", sample) },
        );
        folder.write("sub.bpel", pipeline("Sub", ""));
        let outcome =
            folder.run_records("p.bpel", r#"{"_recordid":"r","MimeType":"text/html","Title":"t"}"#, &[]);
        assert_eq!(outcome.status(0).stderr.lines().count(), 1, "{}", outcome.stderr);
    }
    assert!(samples.len() > 2);
}

#[test]
fn the_settings_in_the_docs_are_accepted() {
    let page = fs::read_to_string(repository().join("docs/serve.md")).unwrap();
    let folder = with_examples();
    folder.write("examples/millrace.toml", blocks(&page, "toml").next().unwrap());
    let page = fs::read_to_string(repository().join("docs/deployments.md")).unwrap();
    folder.write("examples/orders/deploy.xml", blocks(&page, "xml").next().unwrap());
    folder.millrace(&["check", "examples"]).status(0).says("0 warnings");
}

#[test]
fn the_compound_configurations_in_the_docs_are_accepted() {
    let (page, folder) =
        (fs::read_to_string(repository().join("docs/compounds.md")).unwrap(), with_examples());
    let check =
        |sample| folder.write("c.xml", sample).millrace(&["check", "c.xml"]).status(0).stderr.lines().count();
    assert_eq!(blocks(&page, "xml").map(check).collect::<Vec<_>>(), [1; 4]);
}

/// The crate in the plugin guide builds outside the workspace, loads and runs.
#[test]
fn the_plugin_guide_gives_a_working_bundle() {
    let guide = fs::read_to_string(repository().join("docs/plugins.md")).unwrap();
    let sample = |language| blocks(&guide, language).next().unwrap();
    let folder = Folder::new();
    folder.write(
        "stamp/Cargo.toml",
        sample("toml").replace("../millrace", &repository().display().to_string().replace('\\', "/")),
    );
    folder
        .write("stamp/SMILA-INF/Stamp.json", sample("json"))
        .write("stamp/src/lib.rs", blocks(&guide, "rust").collect::<String>());
    folder.write("stamp/SMILA-INF/Rows.json", blocks(&guide, "json").nth(1).unwrap());
    // The same versions as the workspace, so that nothing is fetched.
    folder.write("stamp/Cargo.lock", fs::read(repository().join("Cargo.lock")).unwrap());
    let plugins = build::outside_crate(&folder.path("stamp"));

    folder.write("p.bpel", pipeline("P", &pipelet("example.StampPipelet", &[("target", "state")])));
    folder
        .run_records("p.bpel", "{}", &["--plugins", plugins.to_str().unwrap()])
        .gave(&[r#"{"state":"stamped"}"#]);
    let options = ["--plugins", plugins.to_str().unwrap(), "--fields", "Text"];
    extract(folder.write("in/a.csv", "1,2\n3,4\n"), &options)
        .status(0)
        .wrote_ids(&["a.csv!/1.txt", "a.csv!/2.txt"]);
}
