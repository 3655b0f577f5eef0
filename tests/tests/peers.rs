//! Other people's programs against the real binary: zeep as a SOAP client, Python's TLS as a partner, and packers.
//! `tests/peers.sh` installs them. `MILLRACE_PYTHON` names an interpreter that has zeep.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

use std::io::{BufRead, BufReader};
use std::process::Command;

use support::echo::{self, SOAP_11, envelope};
use support::server::Server;
use support::{Folder, Outcome, example, repository};

fn python(folder: &Folder, script: &str, arguments: &[&str]) -> Command {
    let mut command =
        folder.program(std::env::var_os("MILLRACE_PYTHON").expect("MILLRACE_PYTHON must be set"));
    command.arg(repository().join("tests/peers").join(script)).args(arguments).env("NO_PROXY", "127.0.0.1");
    command
}

#[test]
fn zeep_calls_every_port_from_the_wsdl_alone() {
    let folder = echo::folder();
    let server = Server::start(folder.copy(example("tickets").as_ref(), "config/tickets"));
    let (document, rpc) = (["you said <é>", "fault with asked to", "None"], ["7 false 3 s"]);
    let expected = [&document[..], &document, &rpc, &rpc, &["9", "2 seats for Ada"]].concat();
    Outcome::of(&mut python(&folder, "zeep_client.py", &[&server.url()]), b"").gave(&expected);
}

#[test]
fn an_https_partner_is_called_just_if_its_certificate_is_trusted() {
    let folder = Folder::new();
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=partner \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    Outcome::of(folder.program("openssl").args(request.split_whitespace()), b"").status(0);
    let mut partner =
        python(&folder, "https_partner.py", &[&envelope(SOAP_11, "<e:said>in private</e:said>")])
            .spawn()
            .unwrap();
    let port = BufReader::new(partner.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let caller = echo::caller(&format!("https://127.0.0.1:{port}"), &echo::say());
    let command = || caller.command(&["run", "config/echo.bpel", "--records"]);
    let untrusted = Outcome::of(&mut command(), br#"{"text":"x"}"#);
    let trusted = Outcome::of(command().env("SSL_CERT_FILE", folder.path("cert.pem")), br#"{"text":"x"}"#);
    partner.kill().unwrap();
    partner.wait().unwrap();
    untrusted.status(1).says("activityFailure").says("certificate");
    trusted.gave(&[r#"{"text":"in private"}"#]);
}

/// Info-ZIP checks the traditional cipher by the time, and 7-Zip by the checksum.
#[test]
fn archives_that_other_tools_have_encrypted_are_read() {
    let (folder, text) = (Folder::new(), "secret ".repeat(500));
    folder.write("x.txt", &text).write("empty.txt", "").write("in/.DS_Store", "");
    folder.write(
        "c.xml",
        "<CompoundConfiguration><Parameter name='password'>pw</Parameter></CompoundConfiguration>",
    );
    let packers = [
        "zip -P pw in/1.zip",
        "7zz a -ppw in/2.zip",
        "7zz a -ppw -mem=AES128 -mm=BZip2 in/3.zip",
        "7zz a -ppw -mem=AES256 in/4.zip",
        "7zz a -ppw -mhe in/5.7z",
    ];
    for packer in packers {
        Outcome::of(folder.program("sh").args(["-c", &format!("{packer} empty.txt x.txt")]), b"").status(0);
    }
    let outcome = folder.millrace(&["run", &example("extract.bpel"), "in", "--compounds", "c.xml"]);
    assert_eq!(outcome.status(0).column("Text"), ["", &text].repeat(packers.len()));
}
