//! Completion, signature help and hover.

use lsp_types::*;

use super::cursor::{self, Before};
use super::index::{Kind, Space};
use super::places::range_of;
use super::view::{Found, View};
use super::workspace::Workspace;
use crate::syntax::{KEYWORDS, Symbol, sym};

/// A name that many classes have is not worth a longer hover.
const MOST_SHOWN: usize = 5;

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

/// A doc is plain text, whatever marks it has.
fn documentation(found: Found) -> Option<Documentation> {
    Some(found.doc()).filter(|doc| !doc.is_empty()).map(Documentation::String)
}

fn item(view: View, found: Found) -> CompletionItem {
    let definition = found.definition;
    CompletionItem {
        label: view.text(definition.name).to_owned(),
        kind: Some(match (definition.kind, definition.space) {
            (Kind::Function, Space::Part) => CompletionItemKind::METHOD,
            (Kind::Function, _) => CompletionItemKind::FUNCTION,
            (Kind::Variable, Space::Part) => CompletionItemKind::FIELD,
            (Kind::Variable, _) => CompletionItemKind::VARIABLE,
            (Kind::Constant, _) => CompletionItemKind::CONSTANT,
            (Kind::Class, _) => CompletionItemKind::CLASS,
            (Kind::Struct, _) => CompletionItemKind::STRUCT,
        }),
        detail: Some(definition.label.clone()),
        documentation: documentation(found),
        ..Default::default()
    }
}

/// What an object of no known class may have: all but the methods of strings, arrays and the like.
fn is_of_object(owner: Option<Symbol>) -> bool {
    !matches!(owner, Some(sym::STRING | sym::ARRAY | sym::TABLE | sym::VECTOR | sym::RIPPLE))
}

impl Workspace {
    pub fn completions(&mut self, at: &TextDocumentPositionParams) -> Option<Vec<CompletionItem>> {
        let files = self.files_at(at, true)?;
        let view = self.view(&files);
        let start = cursor::word_start(view.file.source.text(), files.offset)?;
        let (before, mut keywords) = (view.before(start), &[][..]);
        let parts = || view.all().filter(|it| it.definition.space == Space::Part);
        let mut found: Vec<Found> = match (&before, view.namespaces_before(&before, start)) {
            (Before::Nothing, _) => {
                keywords = KEYWORDS;
                view.locals(start)
                    .chain(view.all().filter(|it| it.definition.space == Space::Top))
                    .collect()
            }
            (Before::Create, _) => {
                view.all().filter(|it| it.definition.kind == Kind::Class).collect()
            }
            (_, Some(namespaces)) => {
                // A member that is declared from outside a class may be on any object.
                let strays = namespaces.contains(&sym::SCRIPT_OBJECT).then_some(None);
                let owners = namespaces.into_iter().map(Some).chain(strays);
                owners
                    .flat_map(|owner| parts().filter(move |it| it.definition.owner == owner))
                    .collect()
            }
            (Before::Namespace(_), None) => Vec::new(),
            (_, None) => {
                let has_colon = view.file.source.text()[..start].ends_with(':');
                parts().filter(|it| has_colon != is_of_object(it.definition.owner)).collect()
            }
        };
        let mut seen = foldhash::HashSet::default();
        found.retain(|it| {
            (it.definition.kind == Kind::Function || !matches!(before, Before::Namespace(_)))
                && seen.insert(it.definition.name)
        });
        let keyword = |word: &&str| CompletionItem {
            label: (*word).to_owned(),
            kind: Some(CompletionItemKind::KEYWORD),
            ..Default::default()
        };
        Some(
            found
                .into_iter()
                .map(|it| item(view, it))
                .chain(keywords.iter().map(keyword))
                .collect(),
        )
    }

    pub fn signatures(&mut self, at: &TextDocumentPositionParams) -> Option<SignatureHelp> {
        let files = self.files_at(at, true)?;
        let (view, text) = (self.view(&files), files.all[0].source.text());
        let (name, argument) = cursor::open_call(&text[..files.offset])?;
        let signature = |found: Found| {
            let label = match found.definition.kind {
                Kind::Function => found.definition.label.clone(),
                Kind::Variable if found.definition.label.ends_with(')') => {
                    found.definition.label.clone()
                }
                Kind::Struct => constructor_label(view, found),
                _ => return None,
            };
            let units = |offset| label[..offset].encode_utf16().count() as u32;
            let ranges = cursor::parameters(&label);
            let takes_more = ranges.last().is_some_and(|it| label[it.clone()].ends_with("..."));
            let active_parameter =
                Some(if takes_more { argument.min(ranges.len() as u32 - 1) } else { argument });
            let parameters = ranges.iter().map(|it| ParameterInformation {
                label: ParameterLabel::LabelOffsets([units(it.start), units(it.end)]),
                documentation: None,
            });
            let parameters = Some(parameters.collect());
            Some(SignatureInformation {
                label,
                documentation: documentation(found),
                parameters,
                active_parameter,
            })
        };
        let mut meanings = view.meanings(view.symbol(&text[name.clone()])?, name.start);
        // A ripple is fired with the parameters that it is declared with.
        if let Some(ripple) = text[..name.end].strip_suffix(".Fire") {
            let start = cursor::word_start(text, ripple.len())?;
            let ripples = view
                .symbol(&ripple[start..])
                .map(|it| view.meanings(it, start))
                .unwrap_or_default();
            meanings
                .splice(0..0, ripples.into_iter().filter(|it| it.definition.label.ends_with(')')));
        }
        let signatures: Vec<_> = meanings.into_iter().filter_map(signature).collect();
        let active_parameter = signatures.first()?.active_parameter;
        Some(SignatureHelp { signatures, active_signature: Some(0), active_parameter })
    }

    pub fn hover(&mut self, at: &TextDocumentPositionParams) -> Option<Hover> {
        let files = self.files_at(at, false)?;
        let view = self.view(&files);
        let mention = view.file.mention_at(files.offset as u32)?;
        // The label goes in a fence that none of its own backticks can close.
        let section = |found: Found| {
            let fence = "`".repeat(3 + found.definition.label.matches('`').count());
            format!("{fence}tin\n{}\n{fence}\n{}", found.definition.label, found.doc())
        };
        let mut sections: Vec<String> = view.targets(mention).into_iter().map(section).collect();
        sections.dedup();
        sections.truncate(MOST_SHOWN);
        let range = Some(range_of(&view.file.source, mention.name.span));
        (!sections.is_empty()).then(|| Hover {
            contents: HoverContents::Markup(markdown(sections.join("\n\n"))),
            range,
        })
    }
}

fn constructor_label(view: View, found: Found) -> String {
    let name = found.definition.name;
    let all = found.file.iter().flat_map(|file| &file.definitions);
    let fields = all.filter(|it| it.owner == Some(name) && it.kind == Kind::Variable);
    format!("{}({})", view.text(name), fields.map(|it| &*it.label).collect::<Vec<_>>().join(", "))
}
