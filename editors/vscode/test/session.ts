import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { TestContext } from "node:test";
import { DebugClient } from "@vscode/debugadapter-testsupport";
import type { DebugProtocol as Protocol } from "@vscode/debugprotocol";

export const BUILT = resolve("../../target/debug");

/** `tin dap` and a script, in which `// name` at the end of a line names that line. */
export class Session {
  readonly client = new DebugClient(join(BUILT, "tin"), "dap", "tin");
  readonly folder = mkdtempSync(join(tmpdir(), "tin é "));
  readonly path = join(this.folder, "game.tin");
  output = "";
  threadId = 1;
  private script = "";

  static async start(context: TestContext, script: string): Promise<Session> {
    const session = new Session();
    session.save(script);
    session.client.defaultTimeout = 60_000;
    session.client.on("output", (event: Protocol.OutputEvent) => {
      session.output += event.body.output;
    });
    await session.client.start();
    context.after(async () => {
      await Promise.race([session.client.stop(), new Promise((done) => setTimeout(done, 500))]);
      rmSync(session.folder, { recursive: true });
    });
    await Promise.all([
      session.client.waitForEvent("initialized"),
      session.client.initializeRequest(),
    ]);
    return session;
  }

  save(script: string): void {
    this.script = script;
    writeFileSync(this.path, script);
  }

  line(name: string): number {
    const index = this.script
      .split("\n")
      .findIndex((line) => line.trimEnd().endsWith(`// ${name}`));
    assert(index >= 0, `no line is named ${name}`);
    return index + 1;
  }

  async breakAt(
    name: string,
    more: Partial<Protocol.SourceBreakpoint> = {},
  ): Promise<Protocol.Breakpoint | undefined> {
    const breakpoints = [{ line: this.line(name), ...more }];
    const response = await this.client.setBreakpointsRequest({
      source: { path: this.path },
      breakpoints,
    });
    return response.body.breakpoints[0];
  }

  async launch(options: object = {}): Promise<void> {
    await this.client.send("launch", { program: this.path, ...options });
    await this.client.configurationDoneRequest();
  }

  /** Does something, and expects the script to stop on a line for a reason. */
  async stops(
    action: () => Promise<unknown>,
    reason: string,
    name?: string,
  ): Promise<string | undefined> {
    const [event] = await Promise.all([this.client.waitForEvent("stopped"), action()]);
    const { body } = event as Protocol.StoppedEvent;
    this.threadId = body.threadId ?? 0;
    assert.equal(body.reason, reason);
    if (name !== undefined) {
      const [top] = await this.stack();
      assert.deepEqual([top?.source?.name, top?.line], ["game.tin", this.line(name)], name);
    }
    return body.text;
  }

  async step(request: "next" | "stepIn" | "stepOut", name: string): Promise<void> {
    await this.stops(() => this.client.send(request, { threadId: this.threadId }), "step", name);
  }

  goOn = (): Promise<unknown> => this.client.continueRequest({ threadId: this.threadId });

  /** Does something, and returns the status that the script then ends with. */
  async ends(action: () => Promise<unknown>): Promise<number> {
    const [event] = await Promise.all([
      this.client.waitForEvent("exited"),
      this.client.waitForEvent("terminated"),
      action(),
    ]);
    return (event as Protocol.ExitedEvent).body.exitCode;
  }

  async stack(threadId = this.threadId): Promise<Protocol.StackFrame[]> {
    return (await this.client.stackTraceRequest({ threadId })).body.stackFrames;
  }

  async evaluate(expression: string, depth = 0): Promise<string> {
    const frameId = (await this.stack())[depth]?.id;
    return (await this.client.evaluateRequest({ expression, frameId })).body.result;
  }

  /** The reference of a scope of the top frame, or of what lies beneath it. */
  async reference(scope: string, ...names: string[]): Promise<number> {
    const frameId = (await this.stack())[0]?.id ?? 0;
    const { scopes } = (await this.client.scopesRequest({ frameId })).body;
    let variablesReference = scopes.find(({ name }) => name === scope)?.variablesReference ?? 0;
    for (const wanted of names) {
      const { variables } = (await this.client.variablesRequest({ variablesReference })).body;
      variablesReference = variables.find(({ name }) => name === wanted)?.variablesReference ?? 0;
    }
    return variablesReference;
  }

  async variables(scope: string, ...names: string[]): Promise<Record<string, string>> {
    const variablesReference = await this.reference(scope, ...names);
    const { variables } = (await this.client.variablesRequest({ variablesReference })).body;
    return Object.fromEntries(variables.map(({ name, value }) => [name, value]));
  }
}
