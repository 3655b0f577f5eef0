//! Order, bounds and stopping of parallel work, and records that arrive in arbitrary pieces.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use millrace_ingest::{
    Failure, Feed, Item, Place, Portion, RecordLimits, Worker, flatten, in_multiples_of, in_order,
    read_records,
};
use pipelet_api::{Record, json};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[derive(Clone, Debug)]
enum Thing {
    Document(u64),
    Archive(Vec<Vec<Thing>>),
}

fn document(number: u64) -> Item {
    Item::Record(Record::new(), Place { input: "".into(), line: Some(number) })
}

fn feed(portions: Vec<Vec<Thing>>) -> Feed {
    let open = |thing| match thing {
        Thing::Document(number) => document(number),
        Thing::Archive(portions) => Item::Nested(feed(portions)),
    };
    Box::new(portions.into_iter().map(move |things| Box::new(things.into_iter().map(open)) as Portion))
}

#[derive(Default)]
struct Numbers(Vec<u64>);

impl Worker for Numbers {
    type Output = Vec<u64>;

    fn record(&mut self, _: Record, place: Place) -> ControlFlow<()> {
        std::thread::yield_now();
        self.0.extend(place.line);
        if place.line.is_some_and(|line| line % 5 == 1) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn skipped(&mut self) {}

    fn failed(&mut self, _: Failure) {}

    fn unchanged(&mut self) {}

    fn mark(&mut self, _: millrace_ingest::delta::Mark) {}

    fn take_output(&mut self) -> Vec<u64> {
        std::mem::take(&mut self.0)
    }
}

/// Gives its bytes a few at a time, as a pipe may.
struct Trickle(io::Cursor<String>, usize);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.1);
        self.0.read(&mut buffer[..length])
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn results_come_in_the_order_of_the_input(
        root in any::<u64>().prop_map(Thing::Document).prop_recursive(4, 300, 12, |inner| {
            prop::collection::vec(prop::collection::vec(inner, 0..4), 0..6).prop_map(Thing::Archive)
        }),
        threads in 1..6_usize,
    ) {
        let line = |item| if let Item::Record(_, place) = item { place.line } else { None };
        let expected: Vec<_> = flatten(feed(vec![vec![root.clone()]])).filter_map(line).collect();
        let mut delivered = Vec::new();
        let deliver = |numbers| {
            delivered.extend::<Vec<u64>>(numbers);
            ControlFlow::Continue(())
        };
        in_order(feed(vec![vec![root]]), threads.try_into().unwrap(), Numbers::default, deliver).unwrap();
        prop_assert_eq!(delivered, expected);
    }

    #[test]
    fn any_bytes_end_in_records_or_failures(text in "[\\]\\[{}<>\"\\\\,:a1 \\n\\r]{0,40}", piece in 1..20_usize, limit in 1..50_usize) {
        let limits = RecordLimits { bytes: limit, ..RecordLimits::default() };
        let items = flatten(read_records("in", Trickle(io::Cursor::new(text.clone()), piece), limits));
        prop_assert!(items.take(100).count() <= text.len() + 1);
    }

    #[test]
    fn records_and_their_lines_do_not_depend_on_how_the_bytes_arrive(
        texts in prop::collection::vec("[\\]\\[{}\"\\\\,a é]{0,40}", 1..12),
        (start, between, end) in prop::sample::select(vec![("", "\n", ""), ("[", ",\r\n", "]\n"), ("[ ", "\n, ", " ]")]),
        piece in 1..20_usize,
    ) {
        let records: Vec<_> = texts.iter().map(|text| format!(r#"{{"a":[{}]}}"#, json::to_string(&text.as_str().into()))).collect();
        let limits = RecordLimits { bytes: 40, ..RecordLimits::default() };
        let stream = Trickle(io::Cursor::new(format!("{start}{}{end}", records.join(between))), piece);
        let read = flatten(read_records("in", stream, limits)).map(|item| match item {
            Item::Record(record, place) => (place.line, Some(json::to_string(&record.into_attributes().into()))),
            Item::Failed(failure) => (failure.place.line, None),
            _ => (None, None),
        });
        let expected = (1..).zip(records).map(|(line, record)| (Some(line), Some(record).filter(|record| record.len() <= 40)));
        prop_assert_eq!(read.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }
}

#[test]
fn an_endless_input_is_read_only_a_little_ahead_and_stops_when_told() {
    let listed = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&listed);
    let endless = std::iter::repeat_with(move || {
        Box::new([document(counter.fetch_add(1, Ordering::Relaxed))].into_iter()) as Portion
    });
    let deliver = |numbers: Vec<u64>| {
        let Some(&number) = numbers.first() else { return ControlFlow::Continue(()) };
        assert!(listed.load(Ordering::Relaxed) <= number + 1 + 3 * 4);
        if number < 1000 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    in_order(Box::new(endless), NonZeroUsize::new(3).unwrap(), Numbers::default, deliver).unwrap();
    assert!(listed.load(Ordering::Relaxed) > 1000);
}

#[test]
fn regrouping_keeps_portions_of_large_records_small() {
    let lines = format!("{{\"a\":[\"{}\"]}}\n", "x".repeat(300_000)).repeat(9);
    let feed = read_records("in", io::Cursor::new(lines), RecordLimits::default());
    let sizes: Vec<_> = in_multiples_of(NonZeroUsize::new(2).unwrap(), feed).map(Iterator::count).collect();
    assert_eq!(sizes, [2, 2, 2, 2, 1]);
}
