//! What an operator can do to an instance.

use super::Service;
use super::hall::Hall;
use super::history::Happening;
use super::turn::{Input, Turn};
use super::view::InstanceView;
use crate::deployment::Cleanup;
use crate::store::{Fate, InstanceId, Write};
use crate::{Fault, lock};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Show,
    /// It takes no step until it is resumed, and buffers the messages that it could take.
    Suspend,
    Resume,
    /// It ends at once. No handler runs.
    Terminate,
    /// The same, but that nothing of it is kept, and that its buffered messages become dead letters.
    Delete,
}

pub(super) type Done = Box<dyn FnOnce(Result<InstanceView, Fault>) + Send>;

pub(super) fn no_instance(id: InstanceId) -> Fault {
    Fault::engine("notFound", format_args!("there is no instance {id}"))
}

pub(super) fn deleted(id: InstanceId) -> Fault {
    Fault::engine("terminated", format_args!("the instance {id} was deleted"))
}

impl Service {
    /// `done` gets the instance as it is afterwards, once that is stored.
    pub fn command(
        &self,
        id: InstanceId,
        command: Command,
        done: impl FnOnce(Result<InstanceView, Fault>) + Send + 'static,
    ) {
        let stored = || {
            let (row, _) = self.store.instance(id)?.ok_or_else(|| no_instance(id))?;
            let books = lock(&self.books);
            let version = books.versions.iter().find(|version| version.id == row.version);
            version
                .and_then(|version| books.halls.get(&*version.process).cloned())
                .ok_or_else(|| no_instance(id))
        };
        match self
            .halls()
            .into_iter()
            .find(|hall| lock(&hall.table).seats.contains_key(&id))
            .map_or_else(stored, Ok)
        {
            Ok(hall) => {
                if hall.with(|table| table.enqueue(id, Some(Input::Command(command, Box::new(done))))) {
                    hall.turn(id);
                }
            }
            Err(fault) => done(Err(fault)),
        }
    }
}

impl Hall {
    /// Deletes an instance that cannot be read, so that it does not hold its keys for good.
    pub(super) fn delete_unread(&self, id: InstanceId) -> Result<InstanceView, Fault> {
        let (store, process) = (&self.service.store, &self.name);
        let (row, _) = store.instance(id)?.ok_or_else(|| no_instance(id))?;
        let mut writes = vec![
            Write::DeleteInstance { id, revision: row.revision },
            Write::TrimHistory { instance: id, end: u64::MAX >> 1 },
        ];
        writes.extend(row.keys.iter().cloned().map(|key| Write::Release {
            process: process.clone(),
            key,
            instance: id,
        }));
        let mut buffered = Vec::from_iter(
            store.letters_in(process, id)?.into_iter().filter_map(|id| self.pick_up_or_complain(id)),
        );
        buffered.retain(|mail| mail.fate() == Some(&Fate::Buffered));
        buffered.iter_mut().try_for_each(|mail| self.bury(mail, &deleted(id), &mut writes))?;
        store.write(writes)?;
        Ok(InstanceView { row, process: process.clone(), version: None, details: None })
    }
}

impl Turn {
    pub(super) fn obey(&mut self, command: Command, done: Done) {
        let (conversation, id) = (&mut self.resident.conversation, self.resident.row.id);
        let state = conversation.state();
        match command {
            Command::Show => return self.commands.push((command, done)),
            Command::Delete if state.has_ended() => {}
            _ if state.has_ended() => {
                let cause = format_args!("the instance {id} has ended; its state is {}", state.name());
                return done(Err(Fault::engine("instanceEnded", cause)));
            }
            Command::Suspend | Command::Resume => {
                conversation.is_suspended = command == Command::Suspend;
                if conversation.state() != state {
                    conversation.journal.add(self.now, Happening::Became(conversation.state()));
                }
            }
            Command::Terminate | Command::Delete => {
                conversation.is_terminated = true;
                conversation
                    .instance
                    .abort(Fault::engine("terminated", format_args!("the instance {id} was terminated")));
            }
        }
        if command == Command::Delete {
            self.cleanup |= Cleanup::ALL;
        }
        // What was buffered comes before any timer, and before any later message.
        self.step(None);
        self.commands.push((command, done));
    }

    pub(super) fn clean(&mut self, cleanup: Cleanup) {
        self.cleanup |= cleanup;
        self.resident.is_dirty = true;
    }

    pub(super) fn abort(&mut self, fault: Fault) {
        if !self.resident.conversation.state().has_ended() {
            self.resident.conversation.instance.abort(fault);
            self.clean(Cleanup::VARIABLES);
        }
    }
}
