//! Hostile and huge archives, at the default limits and under a cap on memory and time.
#![cfg(target_os = "linux")]

use super::*;
use crate::support::build;

/// The system refuses the run more memory than this, and ends it after this much processor time.
const CAPS: &str = "ulimit -d 262144; ulimit -t 60";

fn capped(name: &str, archive: &[u8]) -> Outcome {
    let folder = configured("");
    let mut command = folder.write(name, archive).program("sh");
    command
        .args(["-c", &format!(r#"{CAPS}; exec "$0" run p.bpel {name} --jobs 2 --fields Size"#)])
        .arg(build::host());
    Outcome::of(&mut command, b"")
}

/// Makes the directory say that each member has this size.
fn declaring(size: u32, mut archive: Vec<u8>) -> Vec<u8> {
    for start in
        (0..archive.len()).filter(|start| archive[*start..].starts_with(b"PK\x01\x02")).collect::<Vec<_>>()
    {
        archive[start + 24..start + 28].copy_from_slice(&size.to_le_bytes());
    }
    archive
}

#[test]
fn sixteen_levels_are_opened_and_seventeen_are_not() {
    let wrapped = |levels| (0..levels).fold(b"core".to_vec(), |inner, _| zip(&[("n", &inner)]));
    assert_eq!(capped("a.zip", &wrapped(16)).status(0).column("Size"), [4]);
    capped("a.zip", &wrapped(17)).status(1).wrote(&[]).says("--max-archive-depth");
}

#[test]
fn a_member_beyond_the_allowance_is_refused_unread() {
    let bomb = declaring(u32::MAX - 1, zip(&[("bomb.txt", &[b'0'; 100_000])]));
    capped("a.zip", &zip(&[("bomb.zip", &bomb), ("fine.txt", b"fine")]))
        .status(1)
        .says("--max-expansion")
        .wrote_ids(&["a.zip!/fine.txt"]);
}

#[test]
fn a_member_that_lies_about_its_size_is_cut_off() {
    capped("a.zip", &declaring(10, zip(&[("liar.txt", &vec![b'0'; 8 << 20])])))
        .status(1)
        .wrote(&[])
        .says("does not hold the 10 bytes");
}

/// Eight levels of sixteen would be four thousand million files of 16 MiB.
#[test]
fn a_bomb_of_nested_archives_is_refused_quickly() {
    let names: Vec<_> = (0..16).map(|number| format!("{number}.zip")).collect();
    let leaf = declaring(16 << 20, zip(&[("leaf", b"0")]));
    let bomb = (0..8).fold(leaf, |inner, _| {
        zip(&Vec::from_iter(names.iter().map(|name| (name.as_str(), inner.as_slice()))))
    });
    capped("a.zip", &bomb).status(1).wrote(&[]).says("--max-expansion");
}

#[test]
fn a_stream_without_end_is_refused_at_the_allowance() {
    // A frame of run-length blocks, each of which is 128 KiB in four bytes.
    let frame = |blocks| {
        [&b"\x28\xb5\x2f\xfd\x00\x38"[..], &b"\x02\x00\x10x".repeat(blocks), b"\x01\x00\x00"].concat()
    };
    assert_eq!(capped("a.zst", &frame(4096)).status(0).column("Size"), [512 << 20]);
    capped("a.zst", &frame(80_000)).status(1).wrote(&[]).says("--max-expansion");
}
