//! Random processes under random events. Whatever happens, an instance ends, answers each request
//! once, and leaves nothing behind.

use fastrand::Rng;

use super::rig::*;
use crate::interpreter::{Ending, Event};
use crate::{Diagnostic, Fault};

const PROCESSES: u64 = 400;

struct Author {
    random: Rng,
    links: usize,
}

#[derive(Clone, Copy, Default)]
struct Place {
    depth: u32,
    in_handler: bool,
    in_catch: bool,
    is_isolated: bool,
}

impl Author {
    fn activity(&mut self, place: Place) -> String {
        let inner = Place { depth: place.depth + 1, ..place };
        match self.random.u32(if place.depth < 2 {
            8..18
        } else if place.depth < 5 {
            0..18
        } else {
            0..8
        }) {
            0 => THROW.into(),
            1 if place.in_catch => "<rethrow/>".into(),
            1 | 2 if place.in_handler => "<compensate/>".into(),
            1..=3 => CALL.into(),
            4 => wait("PT1S"),
            5 => receive("tell"),
            6 | 7 => "<empty/>".into(),
            8 | 9 => sequence(&[&self.activity(inner), &self.activity(inner), &self.activity(inner)]),
            10 => flow(&[&self.activity(inner), &self.activity(inner)]),
            11 => self.linked_pair(inner),
            12 => {
                let condition = [
                    "",
                    "<completionCondition><branches successfulBranchesOnly='yes'>1</branches></completionCondition>",
                ];
                for_each(
                    ["yes", "no"][self.random.usize(..2)],
                    2,
                    condition[self.random.usize(..2)],
                    &self.scope(inner),
                )
            }
            13 => format!(
                "<pick><onMessage partnerLink='L' operation='cancel' variable='got'>{BY_KEY}{}</onMessage><onAlarm><for>'PT1S'</for>{}</onAlarm></pick>",
                self.activity(inner),
                self.activity(inner)
            ),
            _ => self.scope(inner),
        }
    }

    /// The link leaves one scope, and enters another.
    fn linked_pair(&mut self, place: Place) -> String {
        self.links += 1;
        let name = format!("link{}", self.links);
        let ends =
            [linked(&[&name], &self.activity(place), &[]), linked(&[], &self.activity(place), &[&name])];
        let [target, source] = ends.map(|end| {
            let isolated = if !place.is_isolated && !end.contains("isolated") && self.random.bool() {
                " isolated='yes'"
            } else {
                ""
            };
            format!("<scope{isolated}>{}{}</scope>", catch_all("<empty/>"), sequence(&[CALL, &end, CALL]))
        });
        with_links(&name, &[&target, &source])
    }

    fn scope(&mut self, place: Place) -> String {
        let isolates = !place.is_isolated && self.random.u8(..6) == 0;
        let inner = Place { depth: place.depth + 1, is_isolated: place.is_isolated || isolates, ..place };
        let handler = Place { in_handler: true, ..inner };
        let mut parts = self.activity(inner);
        if self.random.bool() {
            parts += &catch_all(&self.activity(Place { in_catch: true, ..handler }));
        }
        if self.random.u8(..3) == 0 {
            parts += &on_termination(&self.activity(handler));
        }
        if self.random.bool() && !place.in_handler {
            parts += &format!("<compensationHandler>{}</compensationHandler>", self.activity(handler));
        }
        if self.random.u8(..5) == 0 {
            let answer = sequence(&[
                &self.activity(inner),
                "<reply partnerLink='L' operation='ask' variable='asked'/>",
            ]);
            parts += &format!(
                "<eventHandlers><onEvent partnerLink='L' operation='ask' variable='asked' messageType='t:Pair'>{BY_KEY}{}</onEvent>\
                 <onAlarm><for>'PT1S'</for>{}</onAlarm></eventHandlers>",
                scope(&[&answer]),
                self.scope(inner)
            );
        }
        format!("<scope{}>{parts}</scope>", if isolates { " isolated='yes'" } else { "" })
    }
}

fn play(rig: &mut Rig, random: &mut Rng) {
    for _ in 0..5000 {
        match random.u8(..8) {
            _ if rig.instance.ending().is_some() => return,
            _ if rig.instance.has_yielded() => rig.step(Event::Resume),
            0 if !rig.calls.is_empty() => {
                rig.answer(random.usize(..rig.calls.len()), Err(Fault::partner_failure("down")))
            }
            1..=4 if !rig.calls.is_empty() => rig.succeed(random.usize(..rig.calls.len())),
            5 if !rig.timers.is_empty() => rig.fire(random.usize(..rig.timers.len())),
            6 => rig.send(["tell", "tell", "cancel", "ask"][random.usize(..4)], "1", "v"),
            _ => rig,
        };
    }
}

#[test]
fn any_process_ends_cleanly_under_any_events() {
    let mut completed = 0;
    for seed in 0..PROCESSES {
        let mut author = Author { random: Rng::with_seed(seed), links: 0 };
        let body = scope(&[&catch_all("<compensate/>"), &author.activity(Place::default())]);
        let (_, diagnostics) = compile_in(&files(), &after_start(&body));
        // Isolation inside a linked pair is the one rule that the author does not keep.
        if diagnostics
            .iter()
            .filter(|found| Diagnostic::is_error(found))
            .any(|error| error.problem().rule().unwrap() == "SA00091")
        {
            continue;
        }
        let mut rig = Rig::after_start(&body);
        play(&mut rig, &mut author.random);
        let trace = rig.trace();
        let mut answered: Vec<_> = trace
            .split(' ')
            .filter_map(|word| word.strip_prefix('#')?.split_once(':'))
            .map(|(id, _)| id)
            .collect();
        answered.sort_unstable();
        assert!(answered.windows(2).all(|pair| pair[0] != pair[1]), "seed {seed}: {trace}");
        assert!(rig.timers.is_empty() && rig.calls.is_empty(), "seed {seed} still waits: {body}");
        if let Ending::Completed =
            rig.instance.ending().unwrap_or_else(|| panic!("seed {seed} is stuck: {body}"))
        {
            assert_eq!(rig.instance.size(), (0, 1), "seed {seed} leaks frames or scope runs: {body}");
            completed += 1;
        }
    }
    assert!(completed > PROCESSES / 2, "{completed}");
}
