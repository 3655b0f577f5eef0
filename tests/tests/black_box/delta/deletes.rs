//! What is deleted, and how.

use serde_json::json;

use super::*;
use crate::support::bpel::{pipelet, probe, set};

#[test]
fn a_delete_cascades_from_a_member_an_archive_or_a_folder() {
    let folder = known_tree();
    folder.write("in/a.zip", outer_zip(&[("y.txt", b"y")]));
    assert_eq!(changes(&folder, &[]), ["-a.zip!/old/b.zip!/z.txt"]);
    assert_eq!(changes(&folder, &["--max-archive-depth", "0"]), NOTHING);
    assert_eq!(changes(folder.remove("in/a.zip"), &[]), ["-a.zip!/old/b.zip!/y.txt", "-a.zip!/x.txt"]);
    assert_eq!(changes(folder.remove("in/sub"), &[]), ["-sub/d.txt", "-sub/deep/e.txt"]);
    assert_eq!(changes(&folder, &[]), NOTHING);
}

#[test]
fn a_delete_has_its_id_and_source_whatever_the_fields() {
    let folder = folder_with("");
    run(folder.write("in/a", "").write("in/b", ""), &["--source", "s"]).status(0);
    run(folder.remove("in/a"), &["--source", "s", "--fields", "Size"])
        .gave(&[r#"{"_recordid":"a","_source":"s","_deleted":true}"#])
        .says("1 unchanged, 1 deleted");
}

#[test]
fn deletes_go_through_their_pipeline_and_are_written_even_if_it_drops_them() {
    let folder = known_tree();
    let options = ["--on-delete", "d.bpel", "--fields", "seen"];
    let outcome =
        run(folder.write("d.bpel", pipeline("D", &set("seen", "yes"))).remove("in/c.txt"), &options);
    assert_eq!((log(&outcome.stdout), outcome.column("seen")), (vec!["-c.txt".into()], vec![json!("yes")]));
    let drop_all = pipelet("Filter", &[("attribute", "none"), ("expression", "x")]);
    let drop_all = drop_all.replace("input='request'", "input='request' output='request'");
    assert_eq!(
        changes(folder.write("d.bpel", pipeline("D", &drop_all)).remove("in/sub/deep"), &options),
        ["-sub/deep/e.txt"]
    );
}

#[test]
fn a_delete_that_has_failed_is_tried_again() {
    let folder = known_tree();
    folder.write("d.bpel", pipeline("D", &probe("fail", "z.txt"))).write("in/a.zip", zip(&[("x.txt", b"x")]));
    assert_eq!(log(&run(&folder, &["--on-delete", "d.bpel"]).status(1).stdout), ["-a.zip!/old/b.zip!/y.txt"]);
    assert_eq!(changes(&folder, &[]), ["-a.zip!/old/b.zip!/z.txt"]);
    assert_eq!(changes(&folder, &[]), NOTHING);
}

#[test]
fn a_file_may_become_an_archive_a_folder_and_a_file_again() {
    let folder = folder_with("");
    assert_eq!(changes(folder.write("in/a", "text"), &[]), ["a"]);
    assert_eq!(changes(folder.write("in/a", zip(&[("x", b"x")])), &[]), ["a!/x", "-a"]);
    assert_eq!(changes(folder.write("in/a", "text"), &[]), ["a", "-a!/x"]);
    assert_eq!(changes(folder.remove("in/a").write("in/a/x", "x"), &[]), ["a/x", "-a"]);
    assert_eq!(changes(folder.remove("in/a").write("in/a", "text"), &[]), ["a", "-a/x"]);
    assert_eq!(changes(&folder, &[]), NOTHING);
}

#[test]
fn a_kept_compound_is_updated_and_deleted_too() {
    let folder = folder_with("");
    let keep = &["--keep-compounds"];
    assert_eq!(
        changes(folder.write("in/a.zip", zip(&[("x", b"x")])).write("in/b", ""), keep),
        ["a.zip", "a.zip!/x", "b"]
    );
    assert_eq!(
        changes(folder.write("in/a.zip", zip(&[("x", b"x"), ("y", b"")])), keep),
        ["a.zip", "a.zip!/y"]
    );
    assert_eq!(changes(&folder, &[]), NOTHING);
    assert_eq!(changes(folder.remove("in/a.zip"), &[]), ["-a.zip", "-a.zip!/x", "-a.zip!/y"]);
}

#[test]
fn an_id_that_has_only_moved_is_not_deleted() {
    let folder = folder_with("");
    let both = |folder: &Folder| log(&run(folder, &["other", "--source", "s"]).status(0).stdout);
    folder.write("in/a.zip", zip(&[("x", b"x"), ("y", b"y")])).write("in/b", "").write("other/c", "");
    both(&folder);
    assert_eq!(
        both(folder.remove("in/a.zip").write("other/a.zip", zip(&[("x", b"x")]))),
        ["a.zip!/x", "-a.zip!/y"]
    );
    assert_eq!(both(folder.remove("other/a.zip").write("other/a.zip!/x", "x")), ["a.zip!/x"]);
    assert_eq!(both(&folder), NOTHING);
}

#[test]
fn a_folder_whose_name_ends_like_an_archive_is_its_own() {
    let folder = folder_with("");
    assert_eq!(changes(folder.write("in/Hi!/x", "").write("in/z", ""), &[]), ["Hi!/x", "z"]);
    run(folder.write("in/Hi", zip(&[("y", b"")])), &[])
        .status(1)
        .says("Hi!: its files would have the IDs of members");
    assert_eq!(changes(folder.remove("in/Hi"), &[]), ["-Hi!/y"]);
}

#[test]
fn inputs_whose_ids_would_collide_are_refused() {
    let folder = folder_with("");
    folder.write("in/sub/x", "1").write("other/sub/x", "2").write("other/y", "");
    run(&folder, &["other", "--source", "s", "-o", "out.jsonl"])
        .status(2)
        .says("would have the same ID in one source");
    assert!(!folder.path("out.jsonl").exists());
    run(&folder, &["in"]).status(2);
    assert_eq!(changes(&folder, &["other"]), ["sub/x", "sub/x", "y"]);
    assert_eq!(changes(&folder, &["--source", "s"]), ["sub/x"]);
    assert_eq!(
        log(&run_on(&folder, &["other", "--source", "s"]).status(1).says("its ID is that of").stdout),
        ["y"]
    );
    assert_eq!(
        log(&run_on(&folder, &["other", "--source", "s", "--reprocess"]).status(0).stdout),
        ["sub/x", "y"]
    );
}

#[test]
fn a_delete_that_is_put_off_outlasts_a_change_of_the_archive_around_it() {
    let (folder, fewer) = (known_tree(), outer_zip(&[("y.txt", b"y")]));
    for _ in 0..2 {
        assert_eq!(changes(folder.write("in/a.zip", &fewer), &["--delta=additive"]), NOTHING);
    }
    assert_eq!(changes(&folder, &[]), ["-a.zip!/old/b.zip!/z.txt"]);
}

#[test]
fn a_record_whose_delete_was_begun_comes_again_with_its_old_content() {
    let folder = folder_with("");
    let with = |content: &[u8]| folder.write("in/a.zip", zip(&[("m", content)]));
    changes(with(b"text").write("d.bpel", pipeline("D", &probe("fail", "m"))), &[]);
    run(with(&zip(&[("x", b"")])), &["--on-delete", "d.bpel"]).status(1);
    assert_eq!(changes(with(b"text"), &[]), ["a.zip!/m", "-a.zip!/m!/x"]);
}

#[test]
fn a_member_whose_path_looks_nested_has_an_id_of_its_own() {
    let (folder, inner) = (folder_with(""), zip(&[("x", b"1")]));
    let members: [(&str, &[u8]); 4] =
        [("b.zip", &inner), ("b.zip!/x", b"2"), ("c.zip!/x", b"3"), ("c.zip", &inner)];
    let ids = ["a.zip!/b.zip!/x", "a.zip!/b.zip!#/x", "a.zip!/c.zip!/x", "a.zip!/c.zip#2!/x"];
    assert_eq!(changes(folder.write("in/a.zip", zip(&members)), &[]), ids);
}

#[cfg(unix)]
#[test]
fn a_named_source_follows_a_link_that_is_repointed() {
    let folder = folder_with("");
    let point_at = |target| std::os::unix::fs::symlink(target, folder.path("in")).unwrap();
    folder.write("r1/a", "").write("r1/b", "").write("r2/a", "");
    point_at("r1");
    changes(&folder, &["--source", "s"]);
    run_on(&folder, &["r1", "--source", "s"]).gave(&[]);
    folder.remove("in");
    point_at("r2");
    assert_eq!(changes(&folder, &["--source", "s"]), ["a", "-b"]);
}
