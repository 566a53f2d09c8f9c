//! What `tin check` would say of the open documents.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use lsp_types::{DiagnosticSeverity, PublishDiagnosticsParams};

use super::places::{range_of, uri_of};
use super::workspace::{Document, Paths, Workspace};
use crate::syntax::{Diagnostic, Severity};
use crate::tools::analysis::Analysis;
use crate::tools::known::Known;

const MOST_ENTRY_POINTS: usize = 8;

impl Workspace {
    /// If anything has changed, checks every document, and first the one that was edited last.
    pub fn check(&mut self, publish: impl Fn(PublishDiagnosticsParams)) {
        if !std::mem::take(&mut self.needs_check) {
            return;
        }
        let mut analyses: HashMap<PathBuf, Analysis> = HashMap::default();
        let mut faulty = Paths::default();
        for path in self.documents.keys().rev().cloned().collect::<Vec<_>>() {
            // A file that others load may rest on their globals, so it is checked where it fits
            // best.
            let entries: Vec<PathBuf> =
                self.entry_points(&path).into_iter().take(MOST_ENTRY_POINTS).collect();
            let mut count = |entry: &&PathBuf| {
                found_in(
                    analyses.entry((*entry).clone()).or_insert_with_key(|it| self.analyse(it)),
                    &path,
                )
                .len()
            };
            let best = entries
                .iter()
                .find(|entry| count(entry) == 0)
                .or_else(|| entries.iter().min_by_key(count));
            let Some(analysis) = best.map(|entry| &analyses[entry]) else { continue };
            let Document { uri, version, .. } = &self.documents[&path];
            publish(PublishDiagnosticsParams::new(
                uri.clone(),
                found_in(analysis, &path),
                Some(*version),
            ));

            // A mistake in a file that it loads may be the cause of its own.
            for file in
                analysis.files.iter().filter(|file| !self.documents.contains_key(&file.identity))
            {
                let mut errors = found_in(analysis, &file.identity);
                errors.retain(|it| it.severity == Some(DiagnosticSeverity::ERROR));
                if let Some(uri) = uri_of(&file.identity)
                    .filter(|_| !errors.is_empty() && faulty.insert(file.identity.clone()))
                {
                    publish(PublishDiagnosticsParams::new(uri, errors, None));
                }
            }
        }
        let mended = self.faulty.difference(&faulty).filter(|&it| !self.documents.contains_key(it));
        mended
            .filter_map(|it| uri_of(it))
            .for_each(|uri| publish(PublishDiagnosticsParams::new(uri, Vec::new(), None)));
        self.faulty = faulty;
    }

    fn analyse(&mut self, path: &Path) -> Analysis {
        let (mut analysis, mut known) = (Analysis::of(path, self.overlay()), Known::default());
        analysis.gather(&mut known);
        // A host may load all the files, so each may call into any other.
        for other in self
            .scripts()
            .iter()
            .filter(|&it| analysis.files.iter().all(|file| file.identity != *it))
        {
            self.index(other).inspect(|index| known.add(&index.known));
        }
        analysis.warn_of_unknown(&known);
        analysis
    }
}

fn found_in(analysis: &Analysis, path: &Path) -> Vec<lsp_types::Diagnostic> {
    let name =
        analysis.files.iter().find(|file| file.identity == path).map(|file| file.source.name());
    analysis
        .diagnostics
        .iter()
        .filter(|it| it.place.as_ref().map(|it| it.file()) == name)
        .map(translate)
        .collect()
}

fn translate(diagnostic: &Diagnostic) -> lsp_types::Diagnostic {
    lsp_types::Diagnostic {
        range: diagnostic
            .place
            .as_ref()
            .map(|it| range_of(&it.source, it.span))
            .unwrap_or_default(),
        severity: Some(match diagnostic.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Note => DiagnosticSeverity::INFORMATION,
        }),
        source: Some("tin".to_owned()),
        message: diagnostic.message.clone(),
        ..Default::default()
    }
}
