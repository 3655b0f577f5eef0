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
    let mut running = Running::start(folder.write("in/a", "1"), &["--watch", "--data", ".", "--reprocess"]);
    awaits(&folder, &["a"]);
    let archive = zip(&[("x", b"x")]);
    folder.write("in/new/deep/b.zip", &archive[..40]);
    eventually("the half is reported", || folder.read("messages").contains("new/deep/b.zip"));
    awaits(folder.write("in/new/deep/b.zip", archive), &["a", "new/deep/b.zip!/x"]);
    awaits(folder.remove("in/new"), &["a", "new/deep/b.zip!/x", "-new/deep/b.zip!/x"]);
    running.ask_to_stop();
    assert_eq!(running.0.wait().unwrap().code(), Some(0));
    assert_eq!(changes(&folder, &["--data", "."]), NOTHING);
}

#[test]
fn a_watched_folder_may_vanish_and_come_back() {
    let folder = folder_with("");
    let _running = Running::start(folder.write("in/a", "1"), &["--watch"]);
    awaits(&folder, &["a"]);
    std::fs::rename(folder.path("in"), folder.path("away")).unwrap();
    eventually("it is missed", || folder.read("messages").contains("does not exist"));
    std::fs::rename(folder.write("away/b", "").path("away"), folder.path("in")).unwrap();
    awaits(&folder, &["a", "b"]);
    awaits(folder.write("in/c", ""), &["a", "b", "c"]);
}

#[test]
fn a_change_that_is_not_reported_is_found_at_the_interval() {
    let folder = folder_with("");
    std::fs::hard_link(folder.write("in/a", "1").path("in/a"), folder.path("outside")).unwrap();
    let _running = Running::start(&folder, &["--watch", "--watch-interval", "0.2"]);
    awaits(&folder, &["a"]);
    let mut outside = std::fs::File::options().append(true).open(folder.path("outside")).unwrap();
    std::io::Write::write_all(&mut outside, b"2").unwrap();
    awaits(&folder, &["a", "a"]);
}

#[test]
fn a_run_that_ignores_hang_ups_and_ctrl_c_still_stops_in_good_order() {
    let folder = folder_with("");
    let mut command = folder.write("in/a", "").program("sh");
    command
        .args(["-c", r#"trap '' HUP INT; exec "$0" run p.bpel in --watch -o out.jsonl"#])
        .arg(build::host());
    let mut running = Running(command.spawn().unwrap());
    awaits(&folder, &["a"]);
    running.ask_to_stop();
    assert_eq!(running.0.wait().unwrap().code(), Some(0));
}

#[test]
fn watching_ends_when_the_output_cannot_be_written() {
    let folder = folder_with("");
    let mut running = Running::start(folder.write("in/a", "1"), &["--watch"]);
    eventually("the first pass has ended", || folder.read("messages").contains("1 read"));
    folder.remove("out.jsonl").write("out.jsonl/now-a-folder", "").write("in/b", "");
    assert_eq!(running.0.wait().unwrap().code(), Some(1));
}
