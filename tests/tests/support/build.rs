//! Cargo builds another package's binary and libraries only when asked, so the tests ask.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX, EXE_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::repository;

static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    cargo_build(target, &["--workspace", "--bins", "--examples"])
});

pub fn host() -> PathBuf {
    BUILT.join(format!("millrace{EXE_SUFFIX}"))
}

pub fn host_without_built_ins() -> PathBuf {
    let built = cargo_build(&second_target(), &["--package", "millrace-host", "--no-default-features"]);
    built.join(format!("millrace{EXE_SUFFIX}"))
}

/// Builds a crate that is not in the workspace, and gives the folder of its library.
pub fn outside_crate(folder: &Path) -> PathBuf {
    cargo_build(
        &second_target(),
        &["--offline", "--manifest-path", folder.join("Cargo.toml").to_str().unwrap()],
    )
}

/// For builds that must not replace the workspace's own files.
fn second_target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("second-target")
}

pub fn library(name: &str) -> PathBuf {
    BUILT.join(format!("examples/{DLL_PREFIX}{name}.{DLL_EXTENSION}"))
}

/// A plugins folder that holds the test bundle.
pub fn test_plugins() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugins");
        fs::create_dir_all(&folder).unwrap();
        // Replaced in one step, since another test process may have it loaded.
        let copy = tempfile::NamedTempFile::new_in(&folder).unwrap();
        fs::copy(library("test_bundle"), &copy).unwrap();
        copy.persist(folder.join(format!("test_bundle.{DLL_EXTENSION}"))).unwrap();
        folder
    });
    &FOLDER
}

fn cargo_build(target: &Path, arguments: &[&str]) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    // Build scripts watch the variables that Cargo sets for a test, and would run again.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    let output = cargo
        .current_dir(repository())
        .arg("build")
        .args(arguments)
        .arg("--target-dir")
        .arg(target)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    target.join("debug")
}
