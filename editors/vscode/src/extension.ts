import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

function tinCommand(): string {
  return vscode.workspace.getConfiguration("tin").get("path", "tin");
}

/** With no launch.json, F5 debugs the script that is open. */
function withDefaults(
  folder: vscode.WorkspaceFolder | undefined,
  configuration: vscode.DebugConfiguration,
): vscode.DebugConfiguration {
  const fallback = { type: "tin", request: "launch", name: "Run this script", program: "${file}" };
  return { cwd: folder?.uri.fsPath, ...fallback, ...configuration };
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const scripts = vscode.workspace.createFileSystemWatcher("**/*.tin");
  context.subscriptions.push(
    scripts,
    vscode.debug.registerDebugConfigurationProvider("tin", {
      resolveDebugConfiguration: withDefaults,
    }),
    vscode.debug.registerDebugAdapterDescriptorFactory("tin", {
      createDebugAdapterDescriptor: () => new vscode.DebugAdapterExecutable(tinCommand(), ["dap"]),
    }),
  );
  client = new LanguageClient(
    "tin",
    "Tin",
    { command: tinCommand(), args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "tin" })),
      synchronize: { fileEvents: scripts },
    },
  );
  try {
    await client.start();
  } catch {
    void vscode.window.showErrorMessage(
      `Cannot run "${tinCommand()}". Install Tin, or give its place in the setting tin.path.`,
    );
  }
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) {
    await client.stop();
  }
}
