//! `xsl:sort`.

use std::borrow::Cow;
use std::cmp::Ordering;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::scope::Frame;
use super::{Failure, Ran, Run};
use crate::NodeRef;
use crate::xpath::{NodeSet, string_to_number};
use crate::xslt::instruction::Sort;

/// The values of one `xsl:sort`, in the order of the nodes.
struct Column<'s> {
    values: Values<'s>,
    is_descending: bool,
}

enum Values<'s> {
    /// In a form that compares as the numbers do.
    Numbers(Vec<u64>),
    Texts(Vec<Cow<'s, str>>),
}

impl<'s, 't: 's> Run<'t> {
    /// Nodes with equal keys keep their order.
    #[inline(never)]
    pub(super) fn sorted(
        &self,
        nodes: &[NodeRef<'s>],
        sorts: &'s [Sort],
        frame: &Frame<'s>,
    ) -> Ran<NodeSet<NodeRef<'s>>> {
        let columns = sorts
            .iter()
            .map(|sort| self.column(sort, nodes, frame).map_err(|failure| failure.at(sort.select.place)));
        let columns = columns.collect::<Ran<Vec<_>>>()?;
        // Most comparisons end at the prefix, and then stay within this list.
        let mut rows = Vec::from_iter((0..nodes.len()).map(|row| (columns[0].prefix(row), row)));
        rows.sort_by(|&(left_prefix, left), &(right_prefix, right)| {
            let by_columns =
                || columns.iter().map(|column| column.compare(left, right)).find(|order| order.is_ne());
            left_prefix.cmp(&right_prefix).then_with(|| by_columns().unwrap_or(Ordering::Equal))
        });
        Ok(rows.into_iter().map(|(_, row)| nodes[row]).collect())
    }

    fn column(&self, sort: &'s Sort, nodes: &[NodeRef<'s>], frame: &Frame<'s>) -> Ran<Column<'s>> {
        let is_second = |template, what, [first, second]: [&str; 2], expected| match self
            .expand_optional(template, frame)?
        {
            Some(value) if value != first && value != second => Err(Failure::invalid(what, &value, expected)),
            value => Ok(value.map(|value| value == second)),
        };
        let is_number = is_second(&sort.data_type, "`data-type`", ["text", "number"], "`text` or `number`")?;
        let is_descending =
            is_second(&sort.order, "`order`", ["ascending", "descending"], "`ascending` or `descending`")?;
        let upper_first = is_second(
            &sort.case_order,
            "`case-order`",
            ["lower-first", "upper-first"],
            "`lower-first` or `upper-first`",
        )?;

        let (mut account, mut bytes) = (self.memory.account(), 0);
        let texts = (1..).zip(nodes).map(|(position, &node)| {
            let text = self.string(&sort.select, &Frame { node, position, size: nodes.len(), ..*frame })?;
            self.tick()?;
            Ok(text)
        });
        let values = if is_number == Some(true) {
            Values::Numbers(
                texts
                    .map(|text: Ran<Cow<'s, str>>| Ok(ordered_bits(string_to_number(&text?))))
                    .collect::<Ran<_>>()?,
            )
        } else {
            let keys = texts.map(|text| {
                let key = match upper_first.or(sort.has_language.then_some(false)) {
                    Some(upper_first) => dictionary_key(&text?, upper_first).into(),
                    None => text?,
                };
                if let Cow::Owned(key) = &key {
                    bytes += key.len();
                }
                account.set(bytes).map(|()| key)
            });
            Values::Texts(keys.collect::<Ran<_>>()?)
        };
        Ok(Column { values, is_descending: is_descending == Some(true) })
    }
}

impl Column<'_> {
    /// Orders as [`Self::compare`] does, except that it may find unequal values equal.
    fn prefix(&self, row: usize) -> u64 {
        let prefix = match &self.values {
            Values::Numbers(numbers) => numbers[row],
            Values::Texts(texts) => u64::from_be_bytes(std::array::from_fn(|at| {
                texts[row].as_bytes().get(at).copied().unwrap_or(0)
            })),
        };
        if self.is_descending { !prefix } else { prefix }
    }

    #[inline]
    fn compare(&self, left: usize, right: usize) -> Ordering {
        let order = match &self.values {
            Values::Numbers(numbers) => numbers[left].cmp(&numbers[right]),
            Values::Texts(texts) => texts[left].cmp(&texts[right]),
        };
        if self.is_descending { order.reverse() } else { order }
    }
}

/// NaN comes first, and the two zeros are equal.
fn ordered_bits(number: f64) -> u64 {
    match number {
        _ if number.is_nan() => 0,
        _ if number < 0.0 => !number.to_bits(),
        _ => number.to_bits() | 1 << 63,
    }
}

/// Orders by the bare letters, then by their accents, then by their case.
fn dictionary_key(text: &str, upper_first: bool) -> String {
    let lower = || text.nfd().flat_map(char::to_lowercase);
    let letters = lower().filter(|&character| !is_combining_mark(character));
    let accents = lower().map(|character| if is_combining_mark(character) { character } else { ' ' });
    let cases = text.chars().map(|character| if character.is_uppercase() == upper_first { '0' } else { '1' });
    letters.chain(['\0']).chain(accents).chain(['\0']).chain(cases).collect()
}
