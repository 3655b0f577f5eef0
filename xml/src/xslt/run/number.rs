//! `xsl:number`: which numbers a node has.

use smallvec::SmallVec;

use super::scope::Frame;
use super::sink::Sink;
use super::{Ran, Run};
use crate::node::ancestors_or_self;
use crate::xpath::{number_to_string, round, string_to_number};
use crate::xslt::format::{Grouping, format_list};
use crate::xslt::instruction::{Escaping, Level, Number};
use crate::{Node, NodeRef};

type Numbers = SmallVec<[u64; 8]>;

impl Run<'_> {
    #[inline(never)]
    pub(super) fn number(&self, number: &Number, frame: &Frame<'_>, out: &mut Sink<'_>) -> Ran {
        let numbers = match &number.value {
            None => self.place_of(number, frame)?,
            Some(value) => {
                let value = self.value(value, frame)?.to_number();
                if !(0.0..u64::MAX as f64).contains(&round(value)) {
                    out.text(&number_to_string(value), Escaping::Enabled);
                    return Ok(());
                }
                Numbers::from_elem(round(value) as u64, 1)
            }
        };
        let separator =
            self.expand_optional(&number.grouping_separator, frame)?.and_then(|text| text.chars().next());
        let size =
            self.expand_optional(&number.grouping_size, frame)?.map(|size| string_to_number(&size) as usize);
        let grouping = separator.zip(size).map(|(separator, size)| Grouping { separator, size });
        let format = self.expand_optional(&number.format, frame)?.unwrap_or_default();
        out.text(&format_list(&numbers, &format, grouping), Escaping::Enabled);
        Ok(())
    }

    fn place_of(&self, number: &Number, frame: &Frame<'_>) -> Ran<Numbers> {
        let (current, mut numbers) = (frame.node, Numbers::new());
        if number.level == Level::Any {
            let earlier = (0..=current.ordinal()).rev().map(|index| current.document().node(index));
            let earlier = earlier.filter(|&node| node != current && !node.kind().is_in_start_tag());
            numbers.push(self.count(number, current, earlier, frame)?);
            return Ok(numbers);
        }
        for node in ancestors_or_self(current) {
            if node != current && self.is_start(number, node, frame)? {
                break;
            }
            if self.is_counted(number, node, frame)? {
                numbers.push(self.count(number, node, node.preceding_siblings(), frame)?);
                if number.level == Level::Single {
                    break;
                }
            }
        }
        numbers.reverse();
        Ok(numbers)
    }

    /// Counts backwards, and no further than a node whose count is known, which keeps numbering linear.
    fn count<'n>(
        &self,
        number: &Number,
        last: NodeRef<'n>,
        earlier: impl Iterator<Item = NodeRef<'n>>,
        frame: &Frame<'_>,
    ) -> Ran<u64> {
        let document = last.document();
        let (mut total, mut passed) = (0, SmallVec::<[(u32, bool); 8]>::new());
        let memo = number.memo.filter(|_| !last.kind().is_in_start_tag());
        for node in std::iter::once(last).chain(earlier) {
            self.tick()?;
            let is_counted = self.is_counted(number, node, frame)?;
            // Without a pattern, a node's count holds only for nodes of its own name.
            if is_counted || number.count.is_some() {
                if let Some(known) =
                    memo.and_then(|memo| self.trees.of(document).counts.get(&(memo, node.ordinal())).copied())
                {
                    total = known;
                    break;
                }
                passed.push((node.ordinal(), is_counted));
            }
            if number.level == Level::Any && self.is_start(number, node, frame)? {
                break;
            }
        }
        let counts = &mut self.trees.of(document).counts;
        for (index, is_counted) in passed.into_iter().rev() {
            total += u32::from(is_counted);
            counts.extend(memo.map(|memo| ((memo, index), total)));
        }
        Ok(total.into())
    }

    fn is_counted(&self, number: &Number, node: NodeRef<'_>, frame: &Frame<'_>) -> Ran<bool> {
        let (kind, name) = (frame.node.kind(), frame.node.name());
        match &number.count {
            Some(count) => self.matches(count, node, frame),
            None => Ok(node.kind() == kind && node.name().is(name.namespace, name.local)),
        }
    }

    fn is_start(&self, number: &Number, node: NodeRef<'_>, frame: &Frame<'_>) -> Ran<bool> {
        number.from.as_ref().map_or(Ok(false), |from| self.matches(from, node, frame))
    }
}
