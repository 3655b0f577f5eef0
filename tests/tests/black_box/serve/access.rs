//! Who may ask, and what a pipeline may touch.

use serde_json::json;

use super::{serve, with_pipelines};
use crate::support::server::Server;

#[test]
fn on_loopback_a_web_page_is_refused() {
    let server = serve(&[("P", "")]);
    let status = |name, value: &str| server.request("GET", "/smila/pipeline", &[(name, value)], "").status;
    for (name, value) in [
        ("Host", "mill.example"),
        ("Host", "localhost.mill.example"),
        ("Origin", "http://mill.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
        ("Sec-Fetch-Site", "cross-site"),
        ("X-Forwarded-For", "192.0.2.1"),
    ] {
        assert_eq!(status(name, value), 403, "{name}: {value}");
    }
    for (name, value) in
        [("Host", "LocalHost:1"), ("Host", "[::1]"), ("Origin", &server.url()), ("Sec-Fetch-Site", "none")]
    {
        assert_eq!(status(name, value), 200, "{name}: {value}");
    }
}

#[test]
fn a_forwarded_request_needs_the_token() {
    let server = Server::start(
        with_pipelines(&[("P", "")]).write("config/millrace.toml", "\u{feff}token = 'open sesame'\r\n"),
    );
    let forwarded = [("X-Forwarded-Proto", "https"), ("Host", "mill.example")];
    let ask = |token| {
        server.request("GET", "/smila/pipeline", &[&forwarded[..], &[("Authorization", token)]].concat(), "")
    };
    ask("").refuses(401, "unauthorized");
    ask("Bearer open").refuses(401, "unauthorized");
    ask("Bearer open sesame").status(200).says("https://mill.example/smila/pipeline/P");
    server.get("/smila/pipeline").status(200);
    assert!(!server.log().contains("sesame"));
}

#[test]
fn without_a_token_it_listens_nowhere_else() {
    with_pipelines(&[("P", "")])
        .millrace(&["serve", "--config", "config", "--listen", "192.0.2.1:0"])
        .status(2)
        .says("needs a token");
}

#[test]
fn a_mistake_in_the_settings_stops_the_start_and_shows_no_secret() {
    let folder = with_pipelines(&[("P", "")]);
    for (settings, message) in [
        ("token = sesame", "millrace.toml:1:"),
        ("token = 5354", "in quotes"),
        ("\n[limits]\nnestin = 1", "millrace.toml:3: unknown field `nestin`"),
    ] {
        let outcome = folder.write("config/millrace.toml", settings).millrace(&[
            "serve",
            "--config",
            "config",
            "--listen",
            "127.0.0.1:0",
        ]);
        assert!(
            !["sesame", "5354"].iter().any(|secret| outcome.status(2).says(message).stderr.contains(secret))
        );
        folder.millrace(&["check", "config"]).status(1).says(message);
    }
}

#[cfg(unix)]
#[test]
fn a_pipelet_uses_only_the_listed_programs_and_folders() {
    let folder = with_pipelines(&[("P", "")]);
    folder.write("config/millrace.toml", "[allow]\nfolders = ['../open']\nprograms = ['sort', './tool']");
    folder.write("open/a", "").write("opened/a", "").write("config/tool", "");
    std::os::unix::fs::symlink(folder.path("opened"), folder.path("open/link")).unwrap();
    std::os::unix::fs::symlink(folder.path("absent"), folder.path("open/dangling")).unwrap();
    let server = Server::start(&folder);
    let may = |action, path| {
        let record = json!({"_configuration": {"action": action, "path": path}});
        server.post("/smila/pipelets/test.Probe/process", record.to_string()).status == 200
    };
    for (path, is_allowed) in [
        ("open/a", true),
        ("open/new/b", true),
        ("opened/a", false),
        ("open/../opened", false),
        ("open/new/../../x", false),
        ("open/link/a", false),
        ("open/dangling", false),
    ] {
        assert_eq!(may("check-path", path), is_allowed, "{path}");
    }
    for (program, is_allowed) in
        [("sort", true), ("config/tool", true), ("./sort", false), ("tool", false), ("sh", false)]
    {
        assert_eq!(may("check-program", program), is_allowed, "{program}");
    }
}
