//! `tin check`.

use std::path::PathBuf;

use foldhash::HashSet;

use super::analysis::Analysis;
use super::known::Known;
use super::session::Session;
use crate::api::FileSystem;
use crate::value::Result;
use crate::vm::reload::Loader;

pub fn check(session: &mut Session, files: &[PathBuf]) -> Result<()> {
    let mut analyses: Vec<(PathBuf, Analysis)> = Vec::new();
    for file in files {
        // A file that another one loads may rest on that one's globals, so it is checked there.
        let identity = FileSystem.identity(file);
        let reaches = |analysis: &Analysis, identity: &PathBuf| {
            analysis.files.iter().any(|file| file.identity == *identity)
        };
        if !analyses.iter().any(|(_, earlier)| reaches(earlier, &identity)) {
            let analysis = Analysis::of(file, FileSystem);
            analyses.retain(|(earlier, _)| !reaches(&analysis, earlier));
            analyses.push((identity, analysis));
        }
    }
    // A host may load all the files, so each may call into any other.
    let mut known = Known::default();
    analyses.iter_mut().for_each(|(_, analysis)| analysis.gather(&mut known));
    let mut shown = HashSet::default();
    for (_, analysis) in &mut analyses {
        analysis.warn_of_unknown(&known);
        let unseen =
            analysis.diagnostics.iter().filter(|diagnostic| shown.insert(diagnostic.to_string()));
        session.vm.with_infallible(|vm| unseen.for_each(|diagnostic| vm.emit(diagnostic)));
    }
    Ok(())
}
