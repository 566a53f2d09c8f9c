//! `--watch`: noticing that a loaded file may have been saved.
//!
//! It looks at the files by their paths, and does not subscribe to their folders. A subscription
//! ends in silence when a folder or one above it is removed, renamed or relinked, as a change of
//! branch does, and cannot be made for a folder that is not there yet.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::{Duration, Instant};

/// Between two looks. A change counts once a look finds no further one, so that a save in several
/// writes is taken whole.
const PERIOD: Duration = Duration::from_millis(60);

#[derive(Default)]
pub struct Watch {
    last_look: Option<Instant>,
    /// Of all the files, at the last look.
    fingerprint: u64,
    has_changed: bool,
}

impl Watch {
    pub fn has_settled_change<'a>(&mut self, files: impl Iterator<Item = &'a Path>) -> bool {
        if self.last_look.is_some_and(|look| look.elapsed() < PERIOD) {
            return false;
        }
        let mut hasher = DefaultHasher::new();
        files.for_each(|path| path.metadata().ok().map(version).hash(&mut hasher));
        // The first look finds a change too: a file may have been saved since it was loaded.
        let is_changing =
            std::mem::replace(&mut self.fingerprint, hasher.finish()) != hasher.finish();
        self.last_look = Some(Instant::now());
        std::mem::replace(&mut self.has_changed, is_changing) && !is_changing
    }
}

/// What differs once a file has been written or replaced.
fn version(file: Metadata) -> impl Hash {
    // A copy may keep the length and the time of its original, but not these.
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = file.created().ok();
    (file.len(), file.modified().ok(), identity)
}
