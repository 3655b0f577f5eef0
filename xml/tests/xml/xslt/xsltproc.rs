//! The same cases, beside the real xsltproc.

use std::fs;
use std::process::Command;

use super::case::{self, Case};
use super::check_all;

fn xsltproc(case: &Case) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in case.files.iter().rev() {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let parameters = case.parameters.iter().flat_map(|&(name, value)| ["--stringparam", name, value]);
    let mut command = Command::new("xsltproc");
    command.current_dir(folder.path()).arg("--nonet").args(parameters).args(["main.xsl", "input.xml"]);
    let result = command.output().expect("the feature `xsltproc` needs xsltproc on the PATH");
    assert!(result.status.success(), "{}: {}", case.name, String::from_utf8_lossy(&result.stderr));
    result.stdout
}

#[test]
fn xsltproc_writes_the_same_bytes() {
    check_all(&case::shared_with_xsltproc(), |case| {
        [case.run().unwrap().to_bytes(), xsltproc(case)].map(|bytes| bytes.escape_ascii().to_string())
    });
}
