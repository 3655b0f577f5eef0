//! XSLT 1.0.

#![allow(clippy::unwrap_used)]

mod api;
mod case;
mod errors;
mod limits;
#[cfg(feature = "xsltproc")]
mod xsltproc;

use case::Case;

/// Fails with all the cases for which `check` gives two different things.
fn check_all(cases: &[Case], check: impl Fn(&Case) -> [String; 2]) {
    let failures = cases.iter().filter_map(|case| {
        let [found, expected] = check(case);
        (found != expected).then(|| format!("{}\n   found: {found:?}\nexpected: {expected:?}\n", case.name))
    });
    let failures = String::from_iter(failures);
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn style_sheets_give_their_expected_output() {
    let mut cases = case::shared_with_xsltproc();
    assert!(cases.len() >= 60);
    cases.extend(case::read(include_str!("cases/unlike_xsltproc.txt")));
    check_all(&cases, |case| {
        [case.run().map_or_else(|error| error, |output| output.to_text()), case.output.to_owned()]
    });
}
