//! What counts as changed.

use std::fs::File;
use std::time::SystemTime;

use super::*;
use crate::support::bpel::probe;
use crate::support::tar;

#[test]
fn a_second_run_does_nothing_and_opens_no_archive() {
    let folder = known_tree();
    // Under this limit, an archive that was opened would fail.
    run(&folder, &["--max-archive-depth", "0"])
        .gave(&[])
        .says("0 read, 0 written, 0 skipped, 0 failed, 4 unchanged, 0 deleted");
}

#[test]
fn in_a_changed_archive_only_changed_members_are_processed() {
    let folder = known_tree();
    folder.write("in/a.zip", outer_zip(&[("new.txt", b"n"), ("y.txt", b"y"), ("z.txt", b"Z")]));
    assert_eq!(changes(&folder, &[]), ["a.zip!/old/b.zip!/new.txt", "a.zip!/old/b.zip!/z.txt"]);
    assert_eq!(changes(&folder, &[]), NOTHING);
}

#[test]
fn a_member_without_a_checksum_goes_by_its_content() {
    let (folder, large) = (folder_with(""), vec![b'l'; 5 << 20]);
    assert_eq!(
        changes(folder.write("in/a.tar", tar(&[("a", b"1"), ("b", b"2"), ("l", &large)])), &[]).len(),
        3
    );
    folder.write("in/a.tar", tar(&[("a", b"1"), ("b", b"3"), ("l", &large)]));
    assert_eq!(changes(&folder, &[]), ["a.tar!/b"]);
    folder.write("in/a.tar", tar(&[("a", b"1"), ("b", b"3"), ("l", &[&large[1..], b"!"].concat())]));
    assert_eq!(changes(&folder, &[]), ["a.tar!/l"]);
}

#[cfg(unix)]
#[test]
fn an_old_date_hides_neither_a_new_file_nor_a_change() {
    let folder = known_tree();
    let date =
        |name, time| File::options().write(true).open(folder.path(name)).unwrap().set_modified(time).unwrap();
    let before = folder.path("in/c.txt").metadata().unwrap().modified().unwrap();
    folder.write("in/c.txt", "C").write("in/old.txt", "old");
    date("in/c.txt", before);
    date("in/old.txt", SystemTime::UNIX_EPOCH);
    assert_eq!(changes(&folder, &[]), ["c.txt", "old.txt"]);
}

#[test]
fn what_has_failed_is_tried_again_and_its_siblings_are_not() {
    let folder = folder_with(&probe("fail", "z.txt"));
    folder.write("in/a.zip", outer_zip(&[("y.txt", b"y"), ("z.txt", b"z")])).write("in/z.txt", "z");
    assert_eq!(log(&run(&folder, &[]).status(1).stdout), ["a.zip!/x.txt", "a.zip!/old/b.zip!/y.txt"]);
    run(&folder, &["--bulk-size", "3"]).status(1).wrote(&[]).says("2 failed");
    folder.write("p.bpel", pipeline("P", ""));
    assert_eq!(changes(&folder, &[]), ["a.zip!/old/b.zip!/z.txt", "z.txt"]);
    assert_eq!(changes(&folder, &[]), NOTHING);
}

#[test]
fn a_mail_does_not_go_out_again_for_an_attachment_that_keeps_failing() {
    let mail = "From: a@example.org\nSubject: s\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\
                Content-Disposition: attachment; filename=bad.txt\n\nbad\n--b--\n";
    let folder = folder_with(&probe("fail", "bad.txt"));
    assert_eq!(log(&run(folder.write("in/m.eml", mail), &[]).status(1).stdout), ["m.eml"]);
    run(&folder, &[]).status(1).wrote(&[]);
}

#[test]
fn a_wider_filter_reaches_into_unchanged_archives() {
    let folder = folder_with("");
    folder.write("in/a.zip", outer_zip(&[("y.html", b"y"), ("z.txt", b"z")])).write("in/c.html", "c");
    assert_eq!(changes(&folder, &["--include", "*.txt"]), ["a.zip!/x.txt", "a.zip!/old/b.zip!/z.txt"]);
    run(&folder, &["--include", "*.txt"]).gave(&[]).says("1 skipped, 0 failed, 1 unchanged");
    assert_eq!(changes(&folder, &[]), ["a.zip!/old/b.zip!/y.html", "c.html"]);
}

#[test]
fn reprocessing_does_its_inputs_again_and_still_deletes() {
    let folder = known_tree();
    assert_eq!(log(&run_on(&folder, &["in/a.zip", "--reprocess"]).stdout), EVERYTHING[..3]);
    assert_eq!(changes(&folder, &[]), NOTHING);
    assert_eq!(
        changes(folder.remove("in/sub/deep"), &["--reprocess"]),
        [&EVERYTHING[..5], &["-sub/deep/e.txt"]].concat()
    );
    assert_eq!(changes(&folder, &[]), NOTHING);
}

#[test]
fn the_four_strategies() {
    let folder = known_tree();
    folder.remove("in/sub").write("in/a.zip", zip(&[("x.txt", b"x")])).write("in/new.txt", "n");
    assert_eq!(changes(&folder, &["--delta=disabled"]), ["a.zip!/x.txt", "c.txt", "new.txt"]);
    assert_eq!(changes(&folder, &["--delta=additive"]), ["new.txt"]);
    assert_eq!(changes(&folder, &["--delta=additive", "--max-archive-depth", "0"]), NOTHING);
    assert_eq!(
        changes(folder.write("in/c.txt", "C"), &["--delta=initial"]),
        ["a.zip!/x.txt", "c.txt", "new.txt"]
    );
    assert_eq!(
        changes(&folder, &["--delta=full"]),
        ["-a.zip!/old/b.zip!/y.txt", "-a.zip!/old/b.zip!/z.txt", "-sub/d.txt", "-sub/deep/e.txt"]
    );
}

#[test]
fn the_state_is_kept_for_each_pipeline_and_source() {
    let folder = known_tree();
    assert_eq!(changes(&folder, &["--source", "other"]), EVERYTHING);
    assert_eq!(changes(&folder, &["--data", "elsewhere"]), EVERYTHING);
    assert_eq!(changes(folder.write("p.bpel", pipeline("Q", "")), &[]), EVERYTHING);
    assert_eq!(changes(folder.write("p.bpel", pipeline("P", "<empty/>")), &[]), NOTHING);
}

#[test]
fn the_output_is_added_to_and_may_lie_in_the_input_with_the_state() {
    let folder = folder_with("");
    let options = ["-o", "in/log.jsonl", "--data", "in/data", "--failed", "in/failed.jsonl"];
    run(folder.write("in/a.txt", "a"), &options).gave(&[]);
    run(folder.write("in/b.txt", "b").remove("in/a.txt"), &options).gave(&[]);
    assert_eq!(log(&folder.read("in/log.jsonl")), ["a.txt", "b.txt", "-a.txt"]);
}

#[test]
fn hash_attributes_decide_when_a_member_has_changed() {
    let folder = folder_with("");
    let size =
        r#"<Attribute Name="Size" HashAttribute="true"><FileAttributes>Size</FileAttributes></Attribute>"#;
    folder.write(
        "c.xml",
        format!("<CompoundConfiguration><Attributes>{size}</Attributes></CompoundConfiguration>"),
    );
    changes(folder.write("in/a.zip", zip(&[("x", b"1"), ("y", b"1")])), &["--compounds", "c.xml"]);
    assert_eq!(
        changes(folder.write("in/a.zip", zip(&[("x", b"2"), ("y", b"22")])), &["--compounds", "c.xml"]),
        ["a.zip!/y"]
    );
}

#[test]
fn a_member_has_changed_when_what_it_inherits_has() {
    let folder = known_tree();
    folder.write(
        "c.xml",
        r#"<inheritedAttributes><Attribute name="LastModifiedDate" action="replace"/></inheritedAttributes>"#,
    );
    assert_eq!(changes(&folder, &["--compounds", "c.xml"]), EVERYTHING[..3]);
    assert_eq!(changes(&folder, &["--compounds", "c.xml"]), NOTHING);
    File::options()
        .write(true)
        .open(folder.path("in/a.zip"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    assert_eq!(changes(&folder, &["--compounds", "c.xml"]), EVERYTHING[..3]);
}

#[test]
fn options_that_make_no_sense_together_are_refused() {
    let folder = folder_with("");
    run(folder.write("in/a", ""), &["--records"]).status(2).says("cannot be used with");
    run(&folder, &["--delta", "additive"]).status(2).says("write --delta=additive");
    run(&folder, &["--delta=none", "--watch"]).status(2).says("needs a state");
    folder.millrace(&["run", "p.bpel", "in", "--on-delete", "p.bpel"]).status(2).says("--delta");
}

#[test]
fn a_member_that_keeps_its_own_value_does_not_change_with_its_archive() {
    let folder = known_tree();
    folder.write(
        "c.xml",
        r#"<inheritedAttributes><Attribute name="Size" action="set"/></inheritedAttributes>"#,
    );
    changes(&folder, &["--compounds", "c.xml"]);
    folder.write("in/a.zip", outer_zip(&[("y.txt", b"y"), ("z.txt", b"longer")]));
    assert_eq!(changes(&folder, &["--compounds", "c.xml"]), ["a.zip!/old/b.zip!/z.txt"]);
}

#[test]
fn the_state_is_not_crawled_where_the_data_folder_is_the_input() {
    assert_eq!(changes(folder_with("").write("in/a", ""), &["--data", "in"]), ["a"]);
}

#[test]
fn hash_attributes_hide_no_change_inside_a_nested_archive() {
    let folder = known_tree();
    let date = r#"<Attribute Name="Date" HashAttribute="true"><FileAttributes>FileDate</FileAttributes></Attribute>"#;
    folder.write(
        "c.xml",
        format!("<CompoundConfiguration><Attributes>{date}</Attributes></CompoundConfiguration>"),
    );
    assert_eq!(changes(&folder, &["--compounds", "c.xml"]), EVERYTHING[..3]);
    folder.write("in/a.zip", outer_zip(&[("y.txt", b"y")]));
    assert_eq!(changes(&folder, &["--compounds", "c.xml"]), ["-a.zip!/old/b.zip!/z.txt"]);
}
