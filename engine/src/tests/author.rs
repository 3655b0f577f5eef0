//! Writes random processes, which between them use every construct.

use fastrand::Rng;

use super::rig::*;

/// Timers that are set at full hours are then never due within a minute of each other, unless at once.
const DURATIONS: [&str; 3] = ["PT23M", "PT101M", "PT167M"];

pub struct Author {
    pub random: Rng,
    /// It gives each link and each call a name of its own.
    count: usize,
}

#[derive(Clone, Copy, Default)]
struct Place {
    depth: u32,
    in_handler: bool,
    in_catch: bool,
    is_isolated: bool,
}

impl Author {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), count: 0 }
    }

    /// `None` if it breaks the one rule that the author does not keep, on isolation inside a linked pair.
    pub fn body(&mut self) -> Option<String> {
        let guarded = scope(&[&catch_all("<compensate/>"), &self.activity(Place::default())]);
        let body = sequence(&[&copy("'nothing'", "$note.text"), &guarded]);
        let (_, diagnostics) = compile_in(&files(), &after_start(&body));
        diagnostics.iter().all(|found| found.problem().rule().as_deref() != Some("SA00091")).then_some(body)
    }

    /// A call whose message tells where it is, and all that the instance has seen.
    fn call(&mut self) -> String {
        self.count += 1;
        let seen = format!("concat('call{} ', $n, ' ', $item/t:count, ' ', $note.text)", self.count);
        sequence(&[&copy("$n + 1", "$n"), &copy(&seen, "$in.value"), CALL, &copy("$got.value", "$note.text")])
    }

    fn wait(&mut self) -> String {
        wait(DURATIONS[self.random.usize(..DURATIONS.len())])
    }

    fn data(&mut self) -> String {
        match self.random.u8(..5) {
            0 => copy("bpel:doXslTransform('double.xsl', $item)", "$item"),
            1 => "<validate variables='item'/>".into(),
            2 => copy("string($n mod 7)", "$item/t:count"),
            3 if self.random.u8(..8) == 0 => "<exit/>".into(),
            _ => "<empty/>".into(),
        }
    }

    fn conditional(&mut self, place: Place) -> String {
        let counted = |activity: String| sequence(&[&copy("$n + 1", "$n"), &activity]);
        match self.random.u8(..3) {
            0 => format!(
                "<if><condition>$n mod 2</condition>{}<else>{}</else></if>",
                self.activity(place),
                self.activity(place)
            ),
            1 => format!("<while><condition>$n &lt; 4</condition>{}</while>", counted(self.activity(place))),
            _ => format!(
                "<repeatUntil>{}<condition>$n > 3</condition></repeatUntil>",
                counted(self.activity(place))
            ),
        }
    }

    fn activity(&mut self, place: Place) -> String {
        let inner = Place { depth: place.depth + 1, ..place };
        match self.random.u32(if place.depth < 2 {
            8..20
        } else if place.depth < 5 {
            0..20
        } else {
            0..8
        }) {
            0 => THROW.into(),
            1 if place.in_catch => "<rethrow/>".into(),
            1 | 2 if place.in_handler => "<compensate/>".into(),
            1..=3 => self.call(),
            4 => self.wait(),
            5 => sequence(&[&receive("tell"), &copy("$got.value", "$note.text")]),
            6 | 7 => self.data(),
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
                "<pick><onMessage partnerLink='L' operation='cancel' variable='got'>{BY_KEY}{}</onMessage><onAlarm><for>'PT101M'</for>{}</onAlarm></pick>",
                self.activity(inner),
                self.activity(inner)
            ),
            14 | 15 => self.conditional(inner),
            _ => self.scope(inner),
        }
    }

    /// The link leaves one scope, and enters another.
    fn linked_pair(&mut self, place: Place) -> String {
        self.count += 1;
        let name = format!("link{}", self.count);
        let ends =
            [linked(&[&name], &self.activity(place), &[]), linked(&[], &self.activity(place), &[&name])];
        let [target, source] = ends.map(|end| {
            let isolated = if !place.is_isolated && !end.contains("isolated") && self.random.bool() {
                " isolated='yes'"
            } else {
                ""
            };
            format!(
                "<scope{isolated}>{}{}</scope>",
                catch_all("<empty/>"),
                sequence(&[&self.call(), &end, &self.call()])
            )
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
                 <onAlarm><for>'PT167M'</for>{}{}</onAlarm></eventHandlers>",
                scope(&[&answer]),
                if self.random.bool() { "<repeatEvery>'PT1201M'</repeatEvery>" } else { "" },
                self.scope(inner)
            );
        }
        format!("<scope{}>{parts}</scope>", if isolates { " isolated='yes'" } else { "" })
    }
}
