//! `proc:invokePipelet`.

use millrace_xml::xpath::{Environment, number_to_string};

use super::instance::FrameId;
use super::machine::Progress;
use super::variables::uninitialised;
use super::{Effect, Step};
use crate::data::Datum;
use crate::program::{Kind, PipeletCall};
use crate::{Fault, Handle};

impl Step<'_> {
    #[inline]
    pub(super) fn call_pipelet(&mut self, frame: FrameId, call: &PipeletCall) -> Result<Progress, Fault> {
        let index =
            call.index.map(|index| self.variables(frame).variable(index.0).map(|index| index.to_number()));
        let index = index.transpose()?;
        let (Datum::Records(list), board) = self.datum_and_board(frame, call.input.records) else {
            return Err(uninitialised(self.program, call.input.records));
        };
        let count = list.0.len();
        let range = match index.map(|index| (index, index as usize)) {
            None => 0..count,
            Some((index, whole)) if whole as f64 == index && (1..=count).contains(&whole) => whole - 1..whole,
            Some((index, _)) => {
                let cause =
                    format!("the index is {}, but the input has {count} records", number_to_string(index));
                return Err(Fault::standard("selectionFailure", cause));
            }
        };
        let records = list.merge(range, board)?;
        let activity = self.instance.frames[frame].at;
        let ticket = self.instance.issue_ticket(frame);
        self.effects.push(Effect::CallPipelet { ticket, activity, records });
        Ok(Progress::Blocked)
    }

    #[inline]
    pub(super) fn pipelet_returned(
        &mut self,
        frame: FrameId,
        records: &[Handle],
        failures: Vec<(Handle, Fault)>,
    ) -> Result<Progress, Fault> {
        if !failures.is_empty() {
            self.fail_records(frame, records, failures)?;
        }
        let kind = &self.program.activity(self.instance.frames[frame].at).kind;
        if let Kind::Pipelet(PipeletCall { input, output: Some(output), .. }) = kind {
            if input != output {
                *self.datum_mut(frame, output.id) = self.variables(frame).get(input.id).clone();
            }
            self.render(frame, output.records, records);
        }
        Ok(Progress::Completed)
    }

    /// An uncaught `proc:pipeletError` costs only its record, so it stops only the work that has no
    /// other record left: the process, or the `forEach` branch.
    #[cold]
    fn fail_records(
        &mut self,
        frame: FrameId,
        records: &[Handle],
        failures: Vec<(Handle, Fault)>,
    ) -> Result<(), Fault> {
        let activity = self.program.describe(self.instance.frames[frame].at);
        for (record, fault) in failures {
            self.board.fail(record, fault.raised_at(&activity));
        }
        if let Some((_, fault)) = self.board.failures().last().filter(|_| self.board.all_have_failed()) {
            return Err(fault.clone());
        }
        if records.iter().all(|record| self.board.has_failed(*record)) {
            self.cut_branch_short(frame);
        }
        Ok(())
    }
}
