//! Random processes under random events. Whatever happens, an instance ends, answers each request
//! once, and leaves nothing behind.

use fastrand::Rng;

use super::author::Author;
use super::rig::*;
use crate::Fault;
use crate::interpreter::{Ending, Event};

const PROCESSES: u64 = 400;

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
        let mut author = Author::new(seed);
        let Some(body) = author.body() else { continue };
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
        let has_exited = matches!(rig.instance.ending(), Some(Ending::Exited(_)));
        assert!(
            has_exited || (rig.timers.is_empty() && rig.calls.is_empty()),
            "seed {seed} still waits: {body}"
        );
        if let Ending::Completed =
            rig.instance.ending().unwrap_or_else(|| panic!("seed {seed} is stuck: {body}"))
        {
            assert_eq!(rig.instance.size(), (0, 1), "seed {seed} leaks frames or scope runs: {body}");
            completed += 1;
        }
    }
    assert!(completed > PROCESSES / 2, "{completed}");
}
