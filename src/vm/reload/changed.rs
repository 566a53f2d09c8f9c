//! Reloading whichever files have been saved.

use std::path::PathBuf;

use super::files::{Mode, compile_source, read_source, reload_excusing};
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
    let mut excused = Vec::new();
    // An edit may span several files, so each that takes gives the others another chance.
    loop {
        let taken = reloaded.len();
        for file in &mut changed {
            let is_due = if reloaded.is_empty() && excused.is_empty() {
                file.is_new
            } else {
                is_stale(vm, file)
            };
            if is_due {
                file.reload(vm, &excused)?;
                reloaded.extend(file.failure.is_none().then(|| file.path.clone()));
            }
        }
        changed.retain(|file| is_stale(vm, file) || file.failure.is_some());
        if reloaded.len() == taken {
            if !excused.is_empty() || changed.len() < 2 || changed.iter().all(|it| !it.is_new) {
                break;
            }
            // Each of two may have removed what the other's old version still uses.
            excused = changed
                .iter()
                .filter(|file| compiles(vm, file))
                .map(|it| it.path.to_string_lossy().into_owned())
                .collect();
            if excused.len() < 2 {
                break;
            }
        }
    }
    for file in changed.into_iter().filter(|file| file.is_new) {
        file.failure.map(|error| vm.report_at_entry(error)).transpose()?;
    }
    Ok(reloaded)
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

fn compiles(vm: &mut Runtime, file: &Changed) -> bool {
    let Some(previous) = vm.files.versions.get(&file.identity).cloned() else { return false };
    read_source(vm, &file.path)
        .and_then(|it| compile_source(vm, &it, Mode::Reload(&previous)))
        .is_ok()
}

impl Changed {
    /// Fails only with an error that stops everything.
    fn reload(&mut self, vm: &mut Runtime, excused: &[String]) -> Result<()> {
        vm.files.last_tried.insert(self.identity.clone(), self.text.clone());
        self.failure = reload_excusing(vm, &self.path, excused).err();
        // The file may have been saved again since it was read, and must not count as stale for
        // that.
        if let (None, Some(version)) = (&self.failure, vm.files.versions.get(&self.identity)) {
            version.source.text().clone_into(&mut self.text);
        }
        self.failure.take_if(|error| error.stops_everything()).map_or(Ok(()), Err)
    }
}
