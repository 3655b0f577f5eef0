use millrace_ingest::spool::keep_in;

use crate::Folder;

#[test]
fn few_bytes_need_no_file() {
    let missing = Folder::with(&[]).path("missing");
    assert_eq!(&*keep_in(&missing, &mut &b"grain"[..]).unwrap().bytes().unwrap(), b"grain");
}

#[test]
fn many_bytes_are_kept_in_a_file_that_does_not_stay() {
    let folder = Folder::with(&[]);
    let bytes = b"0123456".repeat(1_500_000);
    let kept = keep_in(&folder.root(), &mut bytes.as_slice()).unwrap();
    assert!(*kept.bytes().unwrap() == *bytes);
    drop(kept);
    assert_eq!(folder.root().read_dir().unwrap().count(), 0);
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let missing = Folder::with(&[]).path("missing");
    assert!(
        keep_in(&missing, &mut vec![0; 5 << 20].as_slice()).err().unwrap().to_string().contains("missing")
    );
}
