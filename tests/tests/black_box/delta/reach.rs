//! What is only out of reach is not deleted.

use super::*;
use crate::support::tar;

#[test]
fn a_narrower_run_deletes_nothing() {
    let folder = known_tree();
    run_on(&folder, &["in/c.txt"]).gave(&[]).says("1 unchanged");
    assert_eq!(log(&run_on(&folder, &["in/sub/deep"]).stdout), ["e.txt"]);
    for filter in [["--exclude", "sub"], ["--exclude", "*.zip"], ["--exclude", "old"], ["--include", "c.txt"]]
    {
        assert_eq!(changes(&folder, &filter), NOTHING);
    }
    assert_eq!(changes(&folder, &[]), NOTHING);
}

#[test]
fn an_input_that_is_left_out_keeps_its_records_in_a_shared_source() {
    let folder = folder_with("");
    assert_eq!(
        changes(folder.write("in/a", "").write("other/b", ""), &["other", "--source", "s"]),
        ["a", "b"]
    );
    assert_eq!(changes(&folder, &["--source", "s"]), NOTHING);
}

#[test]
fn a_missing_or_empty_input_deletes_only_when_that_is_confirmed() {
    for is_missing in [true, false] {
        let folder = known_tree();
        if is_missing {
            run(folder.remove("in"), &[]).status(2).wrote(&[]).says("--confirm-deletes");
        } else {
            folder.remove("in").write("in/sub/.DS_Store", "");
            run(&folder, &[]).status(1).wrote(&[]).says("--confirm-deletes");
            assert_eq!(changes(&folder, &["--delta=additive"]), NOTHING);
        }
        let mut deleted = changes(&folder, &["--confirm-deletes"]);
        deleted.retain(|entry| EVERYTHING.contains(&&entry[1..]));
        assert_eq!(deleted.len(), EVERYTHING.len());
        std::fs::create_dir_all(folder.path("in")).unwrap();
        assert_eq!(changes(&folder, &[]), NOTHING);
    }
}

#[test]
fn a_lone_file_that_has_gone_is_deleted_when_that_is_confirmed() {
    let folder = known_tree();
    assert_eq!(
        log(&run_on(folder.remove("in/c.txt"), &["in/c.txt", "--confirm-deletes"]).status(0).stdout),
        ["-c.txt"]
    );
}

#[test]
fn a_half_copied_archive_keeps_its_members_and_is_picked_up_once_complete() {
    let members: [(&str, &[u8]); 3] = [("a", b"1"), ("b", b"2"), ("c", b"3")];
    for (name, pack) in [("a.zip", zip as fn(&[(&str, &[u8])]) -> _), ("a.tar", tar)] {
        let (folder, path, whole) = (folder_with(""), format!("in/{name}"), pack(&members));
        assert_eq!(changes(folder.write(&path, pack(&members[..2])), &[]).len(), 2);
        for length in [0, 100, 1024.min(whole.len() - 1)] {
            run(folder.write(&path, &whole[..length]), &[]).status(1).wrote(&[]);
        }
        assert_eq!(changes(folder.write(&path, whole), &[]), [format!("{name}!/c")]);
    }
}

#[test]
fn a_copy_that_only_looks_complete_keeps_its_members() {
    let part = |name| format!("--b\nContent-Disposition: attachment; filename={name}\n\n{name}\n");
    let mail = format!(
        "From: a@example.org\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nbody\n{}{}--b--\n",
        part("one"),
        part("two")
    );
    let (inner, mut stored) = (
        zip(&[("[Content_Types].xml", b""), ("word/document.xml", b"")]),
        ::zip::ZipWriter::new(std::io::Cursor::new(Vec::new())),
    );
    let as_is =
        ::zip::write::SimpleFileOptions::default().compression_method(::zip::CompressionMethod::Stored);
    stored.start_file("b.zip", as_is).unwrap();
    std::io::Write::write_all(&mut stored, &inner).unwrap();
    let stored = stored.finish().unwrap().into_inner();
    let inner_end = stored.windows(inner.len()).position(|window| window == inner).unwrap() + inner.len();
    let large = tar(&[("a", b"1"), ("b", &vec![b'2'; 2 << 20])]);
    for (name, whole, begun) in [
        ("m.eml", mail.as_bytes(), mail.as_bytes()[..mail.find("body").unwrap() + 2].to_vec()),
        ("m.eml", mail.as_bytes(), mail.as_bytes()[..mail.rfind("one").unwrap() + 2].to_vec()),
        ("m.eml", mail.as_bytes(), Vec::new()),
        ("a.zip", &stored, stored[..inner_end].to_vec()),
        ("a.zip", &stored, stored[..inner_end + 9].to_vec()),
        ("a.tar", &large, b"abc".to_vec()),
        ("a", &stored, vec![0; stored.len()]),
        ("a.tar", &large, [&large[..1024], &vec![0; large.len() - 1024]].concat()),
    ] {
        let (folder, path) = (folder_with(""), format!("in/{name}"));
        changes(folder.write(&path, whole), &[]);
        assert!(
            log(&run(folder.write(&path, begun), &[]).status(1).stdout).iter().all(|id| id == name),
            "{name}"
        );
        assert!(changes(folder.write(&path, whole), &[]).iter().all(|id| id == name), "{name}");
    }
}

#[test]
fn a_filter_that_keeps_a_nested_archive_closed_deletes_nothing() {
    let filter = r#"<Process><Filter Recursive="false"><Include Name="*.txt"/></Filter></Process>"#;
    let folder = folder_with("");
    changes(folder.write("in/a.zip", zip(&[("b.zip", &zip(&[("x.txt", b"")]))])), &[]);
    folder.write("c.xml", format!("<CompoundConfiguration>{filter}</CompoundConfiguration>"));
    assert_eq!(changes(&folder, &["--compounds", "c.xml"]), NOTHING);
}

#[test]
fn members_stay_while_their_handler_is_missing() {
    let folder = folder_with("");
    let pin = r#"<CompoundHandler mimetype="text/csv" class="Lines"/>"#;
    folder
        .write("c.xml", format!("<CompoundHandlerRegistry>{pin}</CompoundHandlerRegistry>"))
        .write("in/a.csv", "1\n");
    let members = changes(&folder, &["--compounds", "c.xml"]);
    folder
        .millrace(&["run", "p.bpel", "in", "--delta"])
        .status(1)
        .wrote(&[])
        .says("no handler takes text/csv");
    let confirmed = folder.millrace(&["run", "p.bpel", "in", "--delta", "--confirm-deletes"]);
    assert_eq!(log(&confirmed.status(0).stdout), ["a.csv".into(), format!("-{}", members[0])]);
}

#[cfg(unix)]
#[test]
fn what_cannot_be_read_keeps_its_records() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    let outer = Folder::new();
    // Permissions do not bind the superuser, and another user may not reach the build folder.
    let folder = Folder::with_binary(outer.path("millrace"));
    std::fs::copy(build::host(), outer.path("millrace")).unwrap();
    let allow = |path, mode| std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    [&outer, &folder].into_iter().for_each(|folder| allow(folder.path(""), 0o777));
    let run = || {
        let mut command = folder.command(&["run", "p.bpel", "in", "--delta"]);
        if folder.path("").metadata().unwrap().uid() == 0 {
            command.uid(65534);
        }
        // Another test's child may still hold the copy open for writing.
        eventually("the copy can be run", || folder.command(&["--version"]).output().is_ok());
        Outcome::of(&mut command, b"")
    };
    folder
        .write("p.bpel", pipeline("P", ""))
        .write("in/a.zip", zip(&[("x", b"")]))
        .write("in/b", "")
        .write("in/c", "");
    folder.write("in/closed/d", "").write("in/listed/e", "").write("in/listed/deep/f", "");
    assert_eq!(run().status(0).records().len(), 6);
    let modes = [("in/a.zip", 0), ("in/closed", 0), ("in/listed", 0o444)];
    modes.into_iter().for_each(|(name, mode)| allow(folder.path(name), mode));
    folder.remove("in/b");
    assert_eq!(log(&run().status(1).says("4 failed").stdout), ["-b"]);
    allow(folder.path("in"), 0o111);
    run().status(1).wrote(&[]);
    ["in", "in/a.zip", "in/closed", "in/listed"].into_iter().for_each(|name| allow(folder.path(name), 0o755));
    run().gave(&[]);
}

/// A link to another file system stands in for a mount, which only the superuser could make.
#[cfg(target_os = "linux")]
#[test]
fn a_mount_that_has_vanished_keeps_its_records() {
    let follow = |folder: &Folder| run(folder, &["--follow-links"]);
    for vanishing in ["dangling", "empty", "unmounted", "removed"] {
        let (folder, volume) = (folder_with(""), tempfile::tempdir_in("/dev/shm").unwrap());
        std::fs::write(volume.path().join("x"), "").unwrap();
        folder.write("in/a", "").write("in/mnt/b", "");
        std::os::unix::fs::symlink(volume.path(), folder.path("in/mnt/nas")).unwrap();
        assert_eq!(log(&follow(&folder).stdout), ["a", "mnt/b", "mnt/nas/x"]);
        assert_eq!(changes(&folder, &[]), NOTHING);
        match vanishing {
            "dangling" => drop(volume),
            "empty" => std::fs::remove_file(volume.keep().join("x")).unwrap(),
            "unmounted" => _ = folder.remove("in/mnt/nas").write("in/mnt/nas/stray", ""),
            _ => _ = folder.remove("in/mnt/nas"),
        }
        follow(&folder).status(1).wrote(&[]);
        if let Ok(target) = folder.path("in/mnt/nas").read_link() {
            let _ = std::fs::remove_dir(target);
        }
        assert_eq!(changes(folder.remove("in/mnt"), &["--confirm-deletes"]), ["-mnt/b", "-mnt/nas/x"]);
    }
}
