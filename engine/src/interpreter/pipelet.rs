//! `proc:invokePipelet`.

use millrace_xml::xpath::number_to_string;

use super::frames::FrameId;
use super::variables::uninitialised;
use super::{Effect, Step};
use crate::data::Datum;
use crate::program::{Kind, PipeletCall};
use crate::{ActivityId, Fault, Handle};

impl Step<'_> {
    #[inline(always)]
    pub(super) fn call_pipelet(
        &mut self,
        frame: FrameId,
        activity: ActivityId,
        call: &PipeletCall,
    ) -> Result<Effect, Fault> {
        let position = call.index.map(|index| self.variables(frame).number(index)).transpose()?;
        let (Datum::Records(list), board) = self.datum_and_board(frame, call.input.records) else {
            return Err(uninitialised(self.program, call.input.records));
        };
        let range = match position {
            None => 0..list.0.len(),
            Some(position) if let Some(index) = list.index_at(position) => index..index + 1,
            Some(position) => return Err(no_record_at(position, list.0.len())),
        };
        let records = list.merge(range, board);
        Ok(Effect::CallPipelet { ticket: self.instance.issue_ticket(frame), activity, records })
    }

    #[inline(always)]
    pub(super) fn pipelet_returned(
        &mut self,
        frame: FrameId,
        records: &[Handle],
        failures: Vec<(Handle, Fault)>,
    ) -> Result<(), Fault> {
        let kind = &self.program.activity(self.instance.frames[frame].at).kind;
        let Kind::Pipelet(call) = kind else { return Ok(()) };
        if let PipeletCall { input, output: Some(output), .. } = &**call {
            if input != output {
                *self.datum_mut(frame, output.id) = self.variables(frame).get(input.id).clone();
            }
            self.render(frame, output.records, records);
        }
        if !failures.is_empty() {
            return self.fail_records(frame, call, records, failures);
        }
        self.go_on(frame);
        Ok(())
    }

    /// An uncaught `proc:pipeletError` costs only its record, so it stops only the work that has no
    /// other record left: the `forEach` branch, or a process that takes no more messages.
    #[cold]
    fn fail_records(
        &mut self,
        frame: FrameId,
        call: &PipeletCall,
        records: &[Handle],
        failures: Vec<(Handle, Fault)>,
    ) -> Result<(), Fault> {
        if let Some((_, fault)) = failures.first().filter(|_| call.is_caught) {
            return Err(fault.clone());
        }
        let activity = self.program.describe(self.instance.frames[frame].at);
        for (record, fault) in failures {
            self.board.fail(record, fault.raised_at(&activity));
        }
        if let Some((_, fault)) =
            self.board.failures().last().filter(|_| !self.program.converses && self.board.all_have_failed())
        {
            return Err(fault.clone());
        }
        let has_no_record_left = records.iter().all(|record| self.board.has_failed(*record));
        if !(has_no_record_left && self.abandon_branch(frame)) {
            self.go_on(frame);
        }
        Ok(())
    }
}

#[cold]
fn no_record_at(position: f64, count: usize) -> Fault {
    let cause = format!("the index is {}, but the input has {count} records", number_to_string(position));
    Fault::standard("selectionFailure", cause)
}
