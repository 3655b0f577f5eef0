use millrace_ingest::{Crawl, Filter, FoundFile, Listed, Selection, files};

use crate::{Folder, outline, spoiled, zip};

fn filter(include: &[&str], exclude: &[&str]) -> Filter {
    let owned = |globs: &[&str]| globs.iter().map(ToString::to_string).collect::<Vec<_>>();
    Filter::new(&owned(include), &owned(exclude)).unwrap()
}

fn site() -> Folder {
    let inner = zip(&[("docs/c.html", b""), ("c.log", b"")]);
    let outer = zip(&[("docs/b.HTML", b""), ("docs/old/inner.zip", &inner)]);
    Folder::with(&[("docs/a.html", b""), ("docs/Ä.log", b""), ("site.zip", &outer)])
}

/// The names of the documents that the filter lets through.
fn taken(include: &[&str], exclude: &[&str]) -> Vec<String> {
    let folder = site();
    let ids = outline(Crawl {
        selection: Selection { filter: filter(include, exclude), ..Selection::default() },
        ..folder.crawl()
    });
    ids.iter().filter_map(|id| Some(id.rsplit_once('/')?.1.to_owned())).collect()
}

#[test]
fn a_glob_without_a_slash_matches_names_at_any_depth_in_any_case() {
    assert_eq!(taken(&["*.html"], &[]), ["a.html", "b.HTML", "c.html"]);
    assert_eq!(taken(&["ä.LOG"], &[]), ["Ä.log"]);
}

#[test]
fn a_glob_with_a_slash_matches_below_the_input_or_inside_any_archive() {
    assert_eq!(taken(&["docs/*.html"], &[]), ["a.html", "b.HTML", "c.html"]);
    assert_eq!(taken(&["docs/old/**"], &[]), ["c.html", "c.log"]);
}

#[test]
fn a_glob_may_match_the_whole_id() {
    assert_eq!(taken(&["./site.zip!/docs/*"], &[]), ["b.HTML"]);
}

#[test]
fn an_exclude_beats_an_include() {
    assert_eq!(taken(&["*.html"], &["b.*"]), ["a.html", "c.html"]);
}

#[test]
fn an_exclude_prunes_folders_and_archives_inside_archives_too() {
    assert_eq!(taken(&[], &["old/"]), ["a.html", "Ä.log", "b.HTML"]);
    assert_eq!(taken(&[], &["inner.zip"]), ["a.html", "Ä.log", "b.HTML"]);
    assert_eq!(taken(&[], &["docs/old"]), ["a.html", "Ä.log", "b.HTML"]);
    assert!(taken(&[], &["docs"]).is_empty());
}

#[test]
fn an_include_does_not_stop_an_archive_of_any_name_from_being_opened() {
    let folder = Folder::with(&[("a.dat", &zip(&[("b.log", &zip(&[("x.html", b"")]))]))]);
    assert_eq!(
        outline(Crawl {
            selection: Selection { filter: filter(&["*.html"], &[]), ..Selection::default() },
            ..folder.crawl()
        }),
        ["a.dat!/b.log!/x.html"]
    );
}

#[test]
fn a_member_that_is_filtered_out_is_skipped_whatever_its_state() {
    let folder = Folder::with(&[("a.zip", &spoiled(zip(&[("bad.log", b"text"), ("x.html", b"")])))]);
    for filter in [filter(&["*.html"], &[]), filter(&[], &["*.log"])] {
        assert_eq!(
            outline(Crawl { selection: Selection { filter, ..Selection::default() }, ..folder.crawl() }),
            ["skipped", "a.zip!/x.html"]
        );
    }
}

#[test]
fn a_damaged_archive_fails_even_if_it_misses_the_includes() {
    let folder = Folder::with(&[("a.zip", &spoiled(zip(&[("b.zip", &[b'?'; 200])])))]);
    assert_eq!(
        outline(Crawl {
            selection: Selection { filter: filter(&["*.html"], &[]), ..Selection::default() },
            ..folder.crawl()
        }),
        ["failed a.zip!/b.zip"]
    );
}

#[test]
fn macos_clutter_is_skipped_unless_it_is_kept() {
    let folder = Folder::with(&[(".DS_Store", b""), ("a.zip", &zip(&[("__MACOSX/x", b""), ("d/._y", b"")]))]);
    assert_eq!(outline(folder.crawl()), ["skipped"; 3]);
    let kept = outline(Crawl {
        selection: Selection { keep_os_clutter: true, ..Selection::default() },
        ..folder.crawl()
    });
    assert_eq!(kept, [".DS_Store", "a.zip!/__MACOSX/x", "a.zip!/d/._y"]);
}

#[test]
fn a_glob_that_cannot_be_read_is_named() {
    assert!(Filter::new(&["[A".into()], &[]).unwrap_err().to_string().contains("`[A`"));
}

#[test]
fn the_plain_walk_filters_alike_and_opens_no_archive() {
    let folder = site();
    let selection = Selection { filter: filter(&["*.html", "*.zip"], &[]), ..Selection::default() };
    let path = |listed| if let Listed::Found(FoundFile { path, .. }) = listed { Some(path) } else { None };
    let paths: Vec<_> = files(&[folder.root()], selection).unwrap().map(path).collect();
    assert_eq!(paths, [Some(folder.path("docs/a.html")), None, Some(folder.path("site.zip"))]);
}
