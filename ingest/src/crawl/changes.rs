//! Compares the walk of one input with the delta state, folder by folder.

use std::collections::VecDeque;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pipelet_api::Text;

use super::input::Input;
use super::listed::{Listed, failure};
use super::names::text_of;
use super::volume::Volume;
use super::walk::{Step, Walk};
use super::{Crawler, FoundFile};
use crate::Item;
use crate::delta::{
    Entry, Gone, Holder, Kind, Mark, Roll, Row, StateError, Tracked, Tracker, Witness, stamp,
};

/// What holds the row of an input folder itself. No folder has it as its ID.
const ABOVE_ROOT: &str = "/";

pub(super) struct Changes {
    walk: Walk,
    tracker: Arc<Tracker>,
    root: Arc<Holder>,
    has_begun: bool,
    /// From the input folder to the one that the walk is in. A lone file has none.
    open: Vec<Folder>,
    ready: VecDeque<Listed<(FoundFile, Tracked)>>,
}

struct Folder {
    path: PathBuf,
    volume: Option<Volume>,
    /// An input folder or a mount point. If that is suddenly empty, it is more likely out of reach.
    is_volume: bool,
    roll: Roll,
    is_fully_listed: bool,
    /// These two cover its subfolders too.
    has_files: bool,
    gone: Vec<Gone>,
}

/// Why a file or folder is left as the state has it.
#[derive(Debug, thiserror::Error)]
enum Hold {
    #[error(
        "it had files and now has none, as after a lost mount, so nothing of it is deleted; if they have really gone, give --confirm-deletes"
    )]
    Empty,
    #[error(
        "a file system was mounted here and is not now, so it is left as it was; mount it again, or give --confirm-deletes"
    )]
    Unmounted,
    #[error("its ID is that of {} in the same source; give another --source, or --reprocess to take the ID over", .0.display())]
    Taken(PathBuf),
    #[error("its files would have the IDs of members of the file beside it; rename one of the two")]
    LikeCompound,
    #[error(transparent)]
    State(#[from] StateError),
}

impl Changes {
    pub fn new(
        walk: Walk,
        given: &Path,
        crawler: &Crawler,
        tracker: &Arc<Tracker>,
    ) -> Result<Self, StateError> {
        let root_of = |folder: &Path, file: Option<&str>| {
            // A source without a name goes by the real folder, and so must its root.
            let given = std::path::absolute(given).ok().filter(|_| crawler.source.is_some());
            let spelled = given.as_deref().and_then(|given| given.ancestors().nth(file.is_some().into()));
            tracker.root(&crawler.source_of(folder), folder, spelled.unwrap_or(folder), file)
        };
        let lone_file = if let Input::File(file) = &walk.input { Some(file.id.as_str()) } else { None };
        let (root, mut ready) = (root_of(walk.input.folder(), lone_file)?, VecDeque::new());
        // There is no telling whether it was a folder or a lone file.
        if let Input::Missing(path) = &walk.input
            && let Some((folder, name)) = path.parent().zip(path.file_name().map(text_of))
        {
            let gone = Gone::confirmed(root_of(folder, Some(&name))?, &name);
            ready.push_back(Listed::Ready(Mark::gone(gone)));
        }
        Ok(Self { walk, tracker: Arc::clone(tracker), root, has_begun: false, open: Vec::new(), ready })
    }

    fn enter_root(&mut self) -> Result<(), Hold> {
        let holder =
            Holder { source: Arc::clone(&self.root.source), root: self.root.root, id: ABOVE_ROOT.into() };
        let (path, old) = (self.walk.input.folder().to_owned(), self.tracker.child(&holder, "")?);
        let volume_above = path.parent().and_then(Volume::of);
        self.enter(holder.into(), String::new(), old, path, volume_above)
    }

    fn enter_subfolder(&mut self, id: &str, path: PathBuf) -> Result<(), Hold> {
        let Some(above) = self.open.last_mut() else { return Ok(()) };
        let id = format!("{id}/");
        let (holder, old, volume_above) =
            (Arc::clone(&above.roll.holder), above.roll.strike(&id), above.volume);
        if id.ends_with("!/")
            && path.to_str().is_some_and(|path| Path::new(&path[..path.len() - 1]).is_file())
        {
            return Err(Hold::LikeCompound);
        }
        self.enter(holder, id, old, path, volume_above)
    }

    fn enter(
        &mut self,
        holder: Arc<Holder>,
        id: String,
        old: Option<Entry>,
        path: PathBuf,
        volume_above: Option<Volume>,
    ) -> Result<(), Hold> {
        let (volume, was_mount) = (Volume::of(&path), old.is_some_and(|old| old.kind == Kind::Mount));
        let is_mount = volume.zip(volume_above).is_some_and(|(own, above)| own != above);
        if was_mount && !is_mount && self.tracker.is_wary() {
            return Err(Hold::Unmounted);
        }
        let kind = if is_mount || (was_mount && !self.tracker.delta.is_confirmed) {
            Kind::Mount
        } else {
            Kind::Folder
        };
        let row = Row { holder, id, entry: Entry { kind, ..Entry::default() } };
        let (roll, is_volume) = (self.tracker.roll(row.inside())?, is_mount || self.open.is_empty());
        if old.is_none_or(|old| old.kind != kind) {
            self.tracker.delta.state.put_ahead(row);
        }
        self.open.push(Folder {
            path,
            volume,
            is_volume,
            roll,
            is_fully_listed: true,
            has_files: false,
            gone: Vec::new(),
        });
        Ok(())
    }

    fn leave(&mut self) {
        let Some(Folder { path, is_volume, roll, is_fully_listed, has_files, mut gone, .. }) =
            self.open.pop()
        else {
            return;
        };
        let is_missing = matches!(self.walk.input, Input::Missing(_));
        let witness = || Arc::new(if is_missing { Witness::Operator } else { Witness::Folder(path.clone()) });
        gone.extend(roll.into_gone(witness).filter(|_| is_fully_listed));
        let had_records = || gone.iter().any(|gone| gone.has_records(&self.tracker.delta.state));
        if is_volume && !has_files && self.tracker.is_wary() && had_records() {
            gone.clear();
            self.fail(text_of(path.as_os_str()), Hold::Empty);
        }
        match self.open.last_mut() {
            Some(above) => {
                above.has_files |= has_files;
                above.gone.extend(gone);
            }
            None => self.ready.extend(gone.into_iter().map(Mark::gone).map(Listed::Ready)),
        }
    }

    fn take(&mut self, step: Step) {
        if let Step::Failed(id, _) = &step {
            let is_cut_short =
                |folder: &&mut Folder| id.is_empty() || folder.roll.holder.id.strip_suffix('/') == Some(id);
            self.open.iter_mut().filter(is_cut_short).for_each(|folder| folder.is_fully_listed = false);
        }
        let (Step::Folder(id, _)
        | Step::File(FoundFile { id, .. })
        | Step::Skipped(id)
        | Step::Ignored(id)
        | Step::Failed(id, _)) = &step;
        while !id.is_empty() && self.open.last().is_some_and(|folder| !id.starts_with(&folder.roll.holder.id))
        {
            self.leave();
        }
        if let (Step::Skipped(_) | Step::Ignored(_) | Step::Failed(..), Some(folder)) =
            (&step, self.open.last_mut())
        {
            let known = [folder.roll.strike(id), folder.roll.strike(&format!("{id}/"))];
            folder.has_files |= known.iter().any(Option::is_some);
        }
        match step {
            Step::Folder(id, path) => self.enter_subfolder(&id, path).unwrap_or_else(|hold| {
                self.walk.skip_folder();
                self.fail(id, hold);
            }),
            Step::File(file) => {
                let listed = self.compare(file);
                self.ready.push_back(listed);
            }
            Step::Skipped(_) => self.ready.push_back(Listed::Ready(Item::Skipped)),
            Step::Failed(_, failure) => self.ready.push_back(Listed::Ready(Item::Failed(failure))),
            Step::Ignored(_) => {}
        }
    }

    fn compare(&mut self, file: FoundFile) -> Listed<(FoundFile, Tracked)> {
        let (entry, stamp) = match self.entry_of(&file) {
            Ok(entry) => (entry, stamp::of_file(&file.metadata)),
            Err(hold) => return Listed::Ready(Item::Failed(failure(file.id, hold))),
        };
        if let Some(item) = self.tracker.pass_over(&entry, stamp) {
            return Listed::Ready(item);
        }
        let holder = Arc::clone(self.open.last().map_or(&self.root, |folder| &folder.roll.holder));
        let (row, witness) =
            (Row { holder, id: file.id.clone(), entry }, Witness::File(file.path.clone(), stamp).into());
        Listed::Found((file, Tracked { row, stamp, witness }))
    }

    fn entry_of(&mut self, file: &FoundFile) -> Result<Entry, Hold> {
        let known = match self.open.last_mut() {
            Some(folder) => {
                folder.has_files = true;
                folder.roll.strike(&file.id)
            }
            None => self.tracker.child(&self.root, &file.id)?,
        };
        // A file that is new here may be known under another folder of the source.
        if known.is_some() || !self.tracker.has_other_roots(&self.root) {
            return Ok(known.unwrap_or_default());
        }
        let Some((moved, root)) = self.tracker.namesake(&self.root, &file.id)? else {
            return Ok(Entry::default());
        };
        let other = Path::new(&root).join(&file.id);
        if moved.has_results() && !self.tracker.delta.reprocesses && other.is_file() {
            return Err(Hold::Taken(other));
        }
        Ok(Entry { delivered: None, settled: None, ..moved })
    }

    fn fail(&mut self, place: impl Into<Text>, cause: impl Display) {
        self.ready.push_back(Listed::Ready(Item::Failed(failure(place, cause))));
    }
}

impl Iterator for Changes {
    type Item = Listed<(FoundFile, Tracked)>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_lone_file = matches!(self.walk.input, Input::File(_));
        if !std::mem::replace(&mut self.has_begun, true)
            && !is_lone_file
            && let Err(hold) = self.enter_root()
        {
            self.fail(Text::from(text_of(self.walk.input.folder().as_os_str())), hold);
        }
        while self.ready.is_empty() && (is_lone_file || !self.open.is_empty()) {
            match self.walk.next() {
                Some(step) => self.take(step),
                None if is_lone_file => break,
                None => self.leave(),
            }
        }
        self.ready.pop_front()
    }
}
