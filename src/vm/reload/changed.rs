//! Reloading whichever files have been saved.

use std::path::PathBuf;

use super::checkpoint::atomically;
use super::files::{read_source, reload_excusing};
use crate::value::{Error, ErrorKind, Result};
use crate::vm::Runtime;

/// A file that is not as it was loaded.
struct Changed {
    identity: PathBuf,
    path: PathBuf,
    text: String,
    /// Whether it has been saved since it was last tried.
    is_new: bool,
    failure: Option<Error>,
}

/// Reloads the files that have changed, and tries again those that had failed. A mistake is
/// reported once for each save. Returns the paths of those that took.
pub fn reload_changed_files(vm: &mut Runtime) -> Result<Vec<PathBuf>> {
    let (mut changed, mut reloaded) = (changed_files(vm), Vec::new());
    changed.sort_by_key(|file| !file.is_new);
    // An edit may span several files, so each that takes gives the others another chance.
    let mut has_progress = changed.iter().any(|file| file.is_new);
    while has_progress {
        let taken = reloaded.len();
        for file in &mut changed {
            if (file.is_new || !reloaded.is_empty()) && is_stale(vm, file) {
                reloaded.extend(file.reload(vm)?.then(|| file.path.clone()));
            }
        }
        if reloaded.len() == taken {
            reloaded.extend(reload_together(vm, &mut changed)?);
        }
        has_progress = reloaded.len() > taken;
    }
    for file in changed.into_iter().filter(|file| file.is_new) {
        file.failure.map(|error| vm.report_at_entry(error)).transpose()?;
    }
    Ok(reloaded)
}

/// Reloads several files as one change, since each may remove what another's old version uses.
fn reload_together(vm: &mut Runtime, changed: &mut [Changed]) -> Result<Vec<PathBuf>> {
    let may_take = |file: &&mut Changed| {
        is_stale(vm, file) && file.failure.as_ref().is_none_or(|it| it.kind() == ErrorKind::Compile)
    };
    let mut group: Vec<&mut Changed> = changed.iter_mut().filter(may_take).collect();
    group.retain(|file| vm.files.versions.contains_key(&file.identity));
    while group.len() > 1 {
        let names: Vec<String> =
            group.iter().map(|it| it.path.to_string_lossy().into_owned()).collect();
        let mut taken = 0;
        let outcome = atomically(vm, |vm, saved| {
            saved.save(vm)?;
            group
                .iter()
                .try_for_each(|file| reload_excusing(vm, &file.path, &names).map(|()| taken += 1))
        });
        match outcome {
            Ok(()) => {
                group.iter_mut().for_each(|file| file.mark_taken(vm));
                return Ok(group.into_iter().map(|file| file.path.clone()).collect());
            }
            Err(error) if error.stops_everything() => return Err(error),
            Err(error) => group.remove(taken).failure = Some(error),
        }
    }
    Ok(Vec::new())
}

fn changed_files(vm: &mut Runtime) -> Vec<Changed> {
    let loaded = vm.files.versions.iter().filter(|(_, version)| version.source.is_file());
    let loaded = loaded.map(|(identity, it)| (identity.clone(), PathBuf::from(it.source.name())));
    let mut changed = Vec::new();
    for (identity, path) in loaded.chain(vm.files.failed.clone()).collect::<Vec<_>>() {
        // A file is missing or empty for a moment while some editors save it.
        let text = match read_source(vm, &path) {
            Ok(source) => source.text().to_owned(),
            Err(error) if error.kind() == ErrorKind::Compile => error.message().to_owned(),
            Err(_) => continue,
        };
        let is_new = vm.files.last_tried.get(&identity) != Some(&text);
        let file = Changed { identity, path, text, is_new, failure: None };
        if !is_stale(vm, &file) {
            vm.files.last_tried.remove(&file.identity);
        } else if !file.text.is_empty() {
            changed.push(file);
        }
    }
    changed
}

/// Whether another version is in force, or none.
fn is_stale(vm: &Runtime, file: &Changed) -> bool {
    vm.files.versions.get(&file.identity).is_none_or(|it| it.source.text() != file.text)
}

impl Changed {
    /// Tells whether it took. It fails only with an error that stops everything.
    fn reload(&mut self, vm: &mut Runtime) -> Result<bool> {
        vm.files.last_tried.insert(self.identity.clone(), self.text.clone());
        match reload_excusing(vm, &self.path, &[]) {
            Ok(()) => self.mark_taken(vm),
            Err(error) if error.stops_everything() => return Err(error),
            Err(error) => self.failure = Some(error),
        }
        Ok(self.failure.is_none())
    }

    fn mark_taken(&mut self, vm: &Runtime) {
        self.failure = None;
        // The file may have been saved again since it was read, and is not stale for that.
        let version = vm.files.versions.get(&self.identity);
        version.into_iter().for_each(|it| it.source.text().clone_into(&mut self.text));
    }
}
