//! `--watch`: noticing that a loaded file may have been saved.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use crate::value::{Result, error};
use crate::vm::Vm;

/// How long the files must be left alone, so that a save in several writes is taken whole.
const QUIET: Duration = Duration::from_millis(60);

/// It watches folders and not files, since many editors save by replacing the file.
pub struct Watch {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<notify::Event>>,
    folders: HashSet<PathBuf>,
    /// How many files the VM knew when the folders were last gone through.
    file_counts: (usize, usize),
    last_change: Option<Instant>,
}

impl Watch {
    pub fn new() -> Result<Watch> {
        let (sender, events) = mpsc::channel();
        let watcher = notify::recommended_watcher(sender)
            .map_err(|cause| error!("cannot watch files: {cause}"))?;
        Ok(Watch {
            watcher,
            events,
            folders: HashSet::new(),
            file_counts: (0, 0),
            last_change: None,
        })
    }

    pub fn has_settled_change(&mut self, vm: &Vm) -> bool {
        let (loaded, failed) = (&vm.files.loaded, &vm.files.failed);
        let counts = (loaded.len(), failed.len());
        if std::mem::replace(&mut self.file_counts, counts) != counts {
            loaded
                .keys()
                .chain(failed.keys())
                .filter(|it| it.is_absolute())
                .filter_map(|it| it.parent())
                .for_each(|it| self.add(it));
        }
        let is_known = |path: &PathBuf| {
            loaded.contains_key(path)
                || failed.contains_key(path)
                || failed.keys().any(|it| it.file_name() == path.file_name())
        };
        for event in self.events.try_iter() {
            // Reading a file is an event too, and a reload must not set off the next.
            let is_change = |event: notify::Event| {
                event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(is_known))
            };
            if event.map_or(true, is_change) {
                self.last_change = Some(Instant::now());
            }
        }
        self.last_change.take_if(|change| change.elapsed() >= QUIET).is_some()
    }

    fn add(&mut self, folder: &Path) {
        if !self.folders.contains(folder)
            && self.watcher.watch(folder, RecursiveMode::NonRecursive).is_ok()
        {
            self.folders.insert(folder.to_owned());
            // A file may have been saved between its loading and now.
            self.last_change = Some(Instant::now());
        }
    }
}
