//! `tin lsp`: the language server. It answers one request at a time, and checks the open files
//! whenever it has caught up with the editor.

mod assist;
mod builtins;
mod cursor;
mod diagnostics;
mod index;
mod navigation;
mod places;
mod view;
mod workspace;

use std::io;
use std::sync::mpsc;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self, Notification as _};
use lsp_types::{request, *};

use workspace::Workspace;

use crate::debug::wire::{self, Json, LONGEST_MESSAGE, json};

type Refusal = (ErrorCode, String);

#[derive(Default)]
struct Server {
    /// There is none before `initialize`.
    workspace: Option<Workspace>,
    is_shut_down: bool,
}

pub fn serve() -> u8 {
    let (sender, inbox) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        std::iter::from_fn(|| wire::read(&mut input, LONGEST_MESSAGE))
            .try_for_each(|it| sender.send(it))
    });
    let mut server = Server::default();
    while let Ok(received) = inbox.try_recv().or_else(|_| {
        server.publish_diagnostics();
        inbox.recv()
    }) {
        let id = received.as_ref().map_or(Json::Null, |json| json["id"].clone());
        let message = received.map_err(|cause| (ErrorCode::ParseError, cause)).and_then(|json| {
            let is_response = json.get("result").or(json.get("error")).is_some();
            let message = serde_json::from_value(json).ok();
            let message = message.filter(|it| is_response || !matches!(it, Message::Response(_)));
            message.ok_or_else(|| {
                (ErrorCode::InvalidRequest, "expected a request or a notification".to_owned())
            })
        });
        match message {
            Ok(Message::Request(request)) => server.respond(request),
            Ok(Message::Notification(it)) if it.method == notification::Exit::METHOD => break,
            Ok(Message::Notification(notification)) => server.notice(notification),
            Ok(Message::Response(_)) => {}
            Err((code, message)) => {
                let error = json!({ "code": code as i32, "message": message });
                _ = wire::write(
                    &mut io::stdout(),
                    &json!({ "jsonrpc": "2.0", "id": id, "error": error }),
                );
            }
        }
    }
    u8::from(!server.is_shut_down)
}

/// An editor that has gone away also closes the input, which ends the server.
fn send(message: impl Into<Message>) {
    _ = message.into().write(&mut io::stdout().lock());
}

fn answer<R: request::Request>(
    params: Json,
    work: impl FnOnce(R::Params) -> R::Result,
) -> Result<Json, Refusal> {
    let params = serde_json::from_value(params)
        .map_err(|cause| (ErrorCode::InvalidParams, cause.to_string()))?;
    Ok(json!(work(params)))
}

fn capabilities() -> ServerCapabilities {
    let characters = |all: &[&str]| Some(all.iter().map(|&it| it.to_owned()).collect());
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..Default::default()
    };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: characters(&[".", ":"]),
            ..Default::default()
        }),
        signature_help_provider: Some(SignatureHelpOptions {
            trigger_characters: characters(&["(", ","]),
            ..Default::default()
        }),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        ..Default::default()
    }
}

impl Server {
    fn respond(&mut self, Request { id, method, params }: Request) {
        send(match self.carry_out(&method, params) {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        });
    }

    fn carry_out(&mut self, method: &str, params: Json) -> Result<Json, Refusal> {
        use request::*;
        let workspace = match (&mut self.workspace, method) {
            (None, Initialize::METHOD) => return Ok(self.initialize(&params)),
            (None, _) => {
                return Err((ErrorCode::ServerNotInitialized, "initialize first".to_owned()));
            }
            _ if self.is_shut_down => {
                return Err((ErrorCode::InvalidRequest, "the server has shut down".to_owned()));
            }
            (_, Initialize::METHOD) => {
                return Err((ErrorCode::InvalidRequest, "the server is initialized".to_owned()));
            }
            (Some(workspace), _) => workspace,
        };
        match method {
            Shutdown::METHOD => {
                self.is_shut_down = true;
                Ok(Json::Null)
            }
            Completion::METHOD => answer::<Completion>(params, |it| {
                workspace.completions(&it.text_document_position).map(Into::into)
            }),
            SignatureHelpRequest::METHOD => answer::<SignatureHelpRequest>(params, |it| {
                workspace.signatures(&it.text_document_position_params)
            }),
            HoverRequest::METHOD => answer::<HoverRequest>(params, |it| {
                workspace.hover(&it.text_document_position_params)
            }),
            GotoDefinition::METHOD => answer::<GotoDefinition>(params, |it| {
                workspace.definitions(&it.text_document_position_params).map(Into::into)
            }),
            References::METHOD => answer::<References>(params, |it| {
                workspace.references(&it.text_document_position, it.context.include_declaration)
            }),
            DocumentSymbolRequest::METHOD => answer::<DocumentSymbolRequest>(params, |it| {
                workspace.outline(&it.text_document.uri).map(Into::into)
            }),
            WorkspaceSymbolRequest::METHOD => answer::<WorkspaceSymbolRequest>(params, |it| {
                Some(WorkspaceSymbolResponse::Nested(workspace.symbols(&it.query)))
            }),
            _ => Err((ErrorCode::MethodNotFound, format!("unknown request `{method}`"))),
        }
    }

    /// It reads only what it needs, so that no unknown capability of a client can fail it.
    fn initialize(&mut self, params: &Json) -> Json {
        let folders =
            params["workspaceFolders"].as_array().into_iter().flatten().map(|it| &it["uri"]);
        let uris = folders.chain([&params["rootUri"]]).filter_map(|uri| uri.as_str()?.parse().ok());
        self.workspace = Some(Workspace::new(uris.map(|uri| places::path_of(&uri)).collect()));
        let server_info = ServerInfo {
            name: "tin".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        };
        json!(InitializeResult { capabilities: capabilities(), server_info: Some(server_info) })
    }

    fn notice(&mut self, Notification { method, params }: Notification) {
        use notification::*;
        use serde_json::from_value;
        let Some(workspace) = &mut self.workspace else { return };
        let outcome = match &*method {
            DidOpenTextDocument::METHOD => from_value(params)
                .map(|it: DidOpenTextDocumentParams| workspace.open(it.text_document)),
            DidChangeTextDocument::METHOD => from_value(params).map(|it| workspace.edit(it)),
            DidCloseTextDocument::METHOD => {
                from_value(params).map(|it: DidCloseTextDocumentParams| {
                    workspace.close(&it.text_document.uri);
                    publish(PublishDiagnosticsParams::new(it.text_document.uri, Vec::new(), None));
                })
            }
            DidSaveTextDocument::METHOD | DidChangeWatchedFiles::METHOD => {
                return workspace.look_at_disk();
            }
            _ => return,
        };
        // A notification has no answer to carry an error.
        if let Err(cause) = outcome {
            let params =
                LogMessageParams { typ: MessageType::ERROR, message: format!("{method}: {cause}") };
            send(lsp_server::Notification::new(LogMessage::METHOD.to_owned(), params));
        }
    }

    fn publish_diagnostics(&mut self) {
        self.workspace.iter_mut().for_each(|workspace| workspace.check(publish));
    }
}

fn publish(params: PublishDiagnosticsParams) {
    send(Notification::new(notification::PublishDiagnostics::METHOD.to_owned(), params));
}
