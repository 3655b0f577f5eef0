//! The data folder, when all is not well with it.

use std::fs;

use crate::support::server::Server;
use crate::support::tally::*;
use crate::support::{Folder, Outcome};

const STORE: &str = "millrace-data/store.sqlite";

fn serve_again(folder: &Folder) -> Outcome {
    folder.millrace(&["serve", "--config", "config", "--listen", "127.0.0.1:0"])
}

#[test]
fn a_second_host_on_the_same_folder_is_refused() {
    let server = Server::start(&folder(&counting()));
    serve_again(&server.folder).status(2).says("store.sqlite is in use by another Millrace");
    server.tally("open", 1, "a").status(202);
}

#[cfg(unix)]
#[test]
fn a_store_of_another_format_or_program_is_refused_untouched() {
    let folder = folder(&counting());
    let mut server = Server::start(&folder);
    server.ask_to_stop();
    server.exit_status();
    let stored = fs::read(folder.path(STORE)).unwrap();
    // SQLite's header has the user's version at 60, and the application at 68.
    for (place, message) in [
        (63, "has the format 99, and this release reads 1"),
        (71, "no Millrace store"),
        (0, "no Millrace store"),
    ] {
        let mut other = stored.clone();
        other[place] = 99;
        serve_again(folder.write(STORE, &other)).status(2).says(message);
        assert!(fs::read(folder.path(STORE)).unwrap() == other);
    }
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privilege.
#[cfg(unix)]
#[test]
fn a_full_disk_gives_errors_and_no_damage() {
    let folder = folder(&counting());
    let server = Server::start_with(&folder, |command| {
        let mut limited = folder.program("sh");
        limited
            .args(["-c", "trap '' XFSZ; ulimit -f 2000; exec \"$@\"", "sh"])
            .arg(command.get_program())
            .args(command.get_args());
        *command = limited;
    });
    let text = "x".repeat(30_000);
    let statuses = Vec::from_iter((0..100).map(|key| server.tally("open", key, &text).status));
    assert!(
        statuses.contains(&202) && statuses.iter().all(|status| [202, 503].contains(status)),
        "{statuses:?}"
    );
    server.tally("open", 100, &text.repeat(20)).refuses(503, "storeFailure").says("free space");
    server.logs("store.sqlite cannot be used").get("/api/instances/1").status(200);
    let server = server.restart();
    for (key, status) in (0..).zip(statuses) {
        assert_eq!(server.tally("ask", key, "").body.contains(&text), status == 202, "{key}");
    }
}
