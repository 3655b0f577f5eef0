//! `--watch`.
#![cfg(unix)]

use super::*;

#[track_caller]
fn awaits(folder: &Folder, entries: &[&str]) {
    eventually(&format!("the output is {entries:?}"), || written(folder) == entries);
}

#[test]
fn a_watched_folder_is_kept_in_step_until_the_run_is_stopped() {
    let folder = folder_with("");
    let mut running =
        Running::start(folder.write("in/a", "1"), &["--watch", "--data", "in/data", "--reprocess"]);
    awaits(&folder, &["a"]);
    let archive = zip(&[("x", b"x")]);
    folder.write("in/new/deep/b.zip", &archive[..40]);
    eventually("the half is reported", || folder.read("messages").contains("new/deep/b.zip"));
    awaits(folder.write("in/new/deep/b.zip", archive), &["a", "new/deep/b.zip!/x"]);
    awaits(folder.remove("in/new"), &["a", "new/deep/b.zip!/x", "-new/deep/b.zip!/x"]);
    running.ask_to_stop();
    assert_eq!(running.0.wait().unwrap().code(), Some(0));
    assert_eq!(changes(&folder, &["--data", "in/data"]), NOTHING);
}

#[test]
fn a_watched_folder_may_vanish_and_come_back() {
    let folder = folder_with("");
    let _running = Running::start(folder.write("in/a", "1"), &["--watch", "--watch-interval", "0.2"]);
    awaits(&folder, &["a"]);
    std::fs::rename(folder.path("in"), folder.path("away")).unwrap();
    eventually("it is missed", || folder.read("messages").contains("does not exist"));
    std::fs::rename(folder.write("away/b", "").path("away"), folder.path("in")).unwrap();
    awaits(&folder, &["a", "b"]);
}
