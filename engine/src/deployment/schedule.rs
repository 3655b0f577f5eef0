//! Apache ODE's `schedule`: clean-ups at the times of a cron expression, for the instances that filters select.

use std::cmp::Ordering;

use croner::Cron;
use croner::parser::{CronParser, Seconds};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use millrace_xml::{NodeRef, QName};
use serde::{Deserialize, Serialize};

use super::descriptor::NAMESPACE;
use super::policy::{Cleanup, bad_value, ending_of, expect_no_elements, expect_only};
use crate::Problem;
use crate::element::{Element, Read};
use crate::interpreter::time;
use crate::store::{InstanceRow, InstanceState};

const OPERATOR_SIGNS: [char; 3] = ['<', '>', '='];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Schedule {
    when: String,
    rules: Vec<Rule>,
}

/// It applies to an instance that meets all the conditions of any one filter.
#[derive(Clone, Serialize, Deserialize)]
struct Rule {
    on: String,
    filters: Vec<Vec<Condition>>,
    cleanup: Cleanup,
}

#[derive(Clone, Serialize, Deserialize)]
enum Condition {
    /// It may end in `*`.
    Name(String),
    Namespace(String),
    Status(Vec<InstanceState>),
    /// With its operator.
    Started(String, Moment),
    LastActive(String, Moment),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Moment {
    At(Timestamp),
    Ago(Span),
}

impl Schedule {
    pub(super) fn read(schedule: NodeRef<'_>) -> Read<Self> {
        expect_only(schedule, "cleanup", "when")?;
        let when = schedule.required("when")?;
        cron(when).ok_or_else(|| {
            bad_value(schedule, "when", when, "a Quartz cron expression, such as 0 30 2 * * ?")
        })?;
        let rules = schedule.elements(NAMESPACE, "cleanup").map(|cleanup| {
            expect_only(cleanup, "category filter", "on")?;
            let filters = cleanup.elements(NAMESPACE, "filter").map(|filter| {
                expect_no_elements(filter)?;
                let text = filter.own_text();
                conditions(&text).ok_or_else(|| filter.mistake(Problem::Filter(text.trim().into())))
            });
            Ok(Rule {
                on: ending_of(cleanup)?.into(),
                filters: filters.collect::<Read<_>>()?,
                cleanup: Cleanup::read(cleanup)?.check(cleanup)?,
            })
        });
        Ok(Self { when: when.into(), rules: rules.collect::<Read<_>>()? })
    }

    /// Its times are in UTC.
    pub(crate) fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let next = cron(&self.when)?.find_next_occurrence(&time.to_zoned_datetime(TimeZone::UTC), false);
        next.ok().map(|next| next.timestamp())
    }

    /// What it drops of an instance that has ended.
    pub(crate) fn cleanup_of(&self, process: &QName, instance: &InstanceRow, now: Timestamp) -> Cleanup {
        let selects = |filter: &Vec<Condition>| filter.iter().all(|it| it.holds(process, instance, now));
        let other_ending = if instance.state == InstanceState::Completed { "failure" } else { "success" };
        let applies = |rule: &&Rule| {
            rule.on != other_ending && (rule.filters.is_empty() || rule.filters.iter().any(selects))
        };
        self.rules.iter().filter(applies).fold(Cleanup::default(), |sum, rule| sum | rule.cleanup)
    }
}

fn cron(text: &str) -> Option<Cron> {
    let quartz =
        CronParser::builder().seconds(Seconds::Required).alternative_weekdays(true).sloppy_ranges(true);
    quartz.build().parse(text).ok()
}

/// Each condition is a word, an operator, and a value that lasts up to the next condition's word.
fn conditions(filter: &str) -> Option<Vec<Condition>> {
    let (mut found, mut rest) = (Vec::new(), filter.trim());
    while !rest.is_empty() {
        let (key, tail) = rest.split_at(rest.find(OPERATOR_SIGNS)?);
        let (operator, tail) = tail.split_at(tail.find(|sign| !OPERATOR_SIGNS.contains(&sign))?);
        let next_word = |sign| tail[..sign].trim_end().rfind(char::is_whitespace);
        let (value, tail) = tail.split_at(tail.find(OPERATOR_SIGNS).map_or(Some(tail.len()), next_word)?);
        found.push(Condition::of(key.trim(), operator, value.trim())?);
        rest = tail.trim_start();
    }
    Some(found).filter(|found| !found.is_empty())
}

impl Condition {
    fn of(key: &str, operator: &str, value: &str) -> Option<Self> {
        let moment = || {
            let ago = || time::period(value).filter(|_| value.parse::<f64>().is_err()).map(Moment::Ago);
            time::deadline(value).ok().map(Moment::At).or_else(ago)
        };
        Some(match (key.to_ascii_lowercase().as_str(), operator) {
            ("name", "=") => Self::Name(value.into()),
            ("namespace", "=") => Self::Namespace(value.into()),
            ("status", "=") => {
                let mut states = value
                    .split('|')
                    .map(|name| InstanceState::named(name.trim()))
                    .collect::<Option<Vec<_>>>()?;
                // To ODE, an instance that exits is terminated.
                states.extend(states.contains(&InstanceState::Terminated).then_some(InstanceState::Exited));
                Self::Status(states)
            }
            ("started", "<" | "<=" | "=" | ">=" | ">") => Self::Started(operator.into(), moment()?),
            ("last-active", "<" | "<=" | "=" | ">=" | ">") => Self::LastActive(operator.into(), moment()?),
            _ => return None,
        })
    }

    fn holds(&self, process: &QName, instance: &InstanceRow, now: Timestamp) -> bool {
        let fits = |pattern: &str, text: &str| {
            pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start))
        };
        let compares = |time: Timestamp, operator: &str, moment: &Moment| {
            let limit = match *moment {
                Moment::At(limit) => limit,
                Moment::Ago(span) => now.to_zoned_datetime(TimeZone::UTC).saturating_sub(span).timestamp(),
            };
            operator.contains(match time.cmp(&limit) {
                Ordering::Less => '<',
                Ordering::Equal => '=',
                Ordering::Greater => '>',
            })
        };
        match self {
            Self::Name(pattern) => fits(pattern, &process.local),
            Self::Namespace(pattern) => fits(pattern, &process.namespace),
            Self::Status(states) => states.contains(&instance.state),
            Self::Started(operator, moment) => compares(instance.started, operator, moment),
            Self::LastActive(operator, moment) => compares(instance.changed, operator, moment),
        }
    }
}
