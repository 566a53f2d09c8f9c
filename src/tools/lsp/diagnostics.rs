//! What `tin check` would say of the open documents.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use lsp_types::{DiagnosticSeverity, PublishDiagnosticsParams};

use super::places::range_of;
use super::workspace::Workspace;
use crate::syntax::{Diagnostic, Severity};
use crate::tools::analysis::Analysis;
use crate::tools::known::Known;

impl Workspace {
    /// If anything has changed, checks every document, and first the one that was edited last.
    pub fn check(&mut self, publish: impl Fn(PublishDiagnosticsParams)) {
        if !std::mem::take(&mut self.needs_check) {
            return;
        }
        let mut analyses: HashMap<PathBuf, Analysis> = HashMap::default();
        for path in self.documents.keys().rev().cloned().collect::<Vec<_>>() {
            // A file that another one loads may rest on that one's globals, so it is checked there.
            let analysis =
                analyses.entry(self.entry_point(&path)).or_insert_with_key(|it| self.analyse(it));
            let name = analysis
                .files
                .iter()
                .find(|file| file.identity == path)
                .map(|file| file.source.name());
            let own = analysis
                .diagnostics
                .iter()
                .filter(|it| it.place.as_ref().map(|it| it.file()) == name);
            let document = &self.documents[&path];
            publish(PublishDiagnosticsParams::new(
                document.uri.clone(),
                own.map(translate).collect(),
                Some(document.version),
            ));
        }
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
