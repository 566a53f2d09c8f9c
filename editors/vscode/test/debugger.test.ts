import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BUILT, Session } from "./session";

const GAME = `class Troll { int health = 10; string[] loot; } // top
struct Stats { int armor = 2; }
int gHits = 0;                              // first

int Troll::Hit(int damage)
{                                           // brace
    Stats stats;                            // declare
    int taken = damage - stats.armor;       // taken
    self.health -= taken;                   // hurt
    return self.health;                     // return
}

object troll = create Troll("Grum");
troll.loot:push("club");
troll.SetParent(create CObjectGroup("Cave"));
for (int i = 0; i < 3; ++i)                 // loop
{
    int left = troll.Hit(3 + i);            // call
    gHits += 1;                             // count
}
Print("left ", troll.health);               // print
`;

test("a script runs to its end, with its output and its status", async (context) => {
  const session = await Session.start(context, 'Print("é ", Args()[0], ReadLine());\nQuit(3);');
  assert.equal(await session.ends(() => session.launch({ args: ["x"] })), 3);
  assert.equal(session.output, "é x\n");
});

test("a mistake in a script is output", async (context) => {
  const session = await Session.start(context, "int x = ;");
  assert.equal(await session.ends(() => session.launch()), 1);
  assert.match(session.output, /expected an expression/);
});

test("a breakpoint moves to the next statement, and stops each time", async (context) => {
  const session = await Session.start(context, GAME.replaceAll("\n", "\r\n"));
  assert.equal((await session.breakAt("brace"))?.line, session.line("declare"));
  await session.stops(() => session.launch(), "breakpoint", "declare");
  assert.deepEqual(
    (await session.stack()).map(({ name }) => name),
    ["Troll::Hit", "top level"],
  );
  await session.stops(session.goOn, "breakpoint", "declare");
  await session.stops(session.goOn, "breakpoint", "declare");
  assert.equal(await session.ends(session.goOn), 0);
});

test("stepping in, over and out", async (context) => {
  const session = await Session.start(context, GAME);
  await session.breakAt("call", { condition: "i == 0" });
  await session.stops(() => session.launch({ stopOnEntry: true }), "entry", "first");
  await session.stops(session.goOn, "breakpoint", "call");
  await session.step("stepIn", "declare");
  await session.step("next", "taken");
  await session.step("stepOut", "call");
  for (const name of ["count", "loop", "call", "count"]) {
    await session.step("next", name);
  }
});

test("conditions and log messages, also in code that would be compiled", async (context) => {
  const script = `int Twice(int n)
{
    return 2 * n;   // twice
}
int sum = 0;
for (int i = 0; i < 5000; ++i)
    sum += Twice(i);`;
  const session = await Session.start(context, script);
  await session.breakAt("twice", { condition: "n == 4000" });
  await session.stops(() => session.launch(), "breakpoint", "twice");
  assert.equal(await session.evaluate("sum"), String(4000 * 3999));
  await session.breakAt("twice", { condition: "n > 4997", logMessage: "n is {n}, {nope}" });
  await session.ends(session.goOn);
  assert.match(session.output, /^n is 4998, <.*nope.*>\nn is 4999, <.*>\n$/);
});

test("locals, self, globals, objects and requests", async (context) => {
  const session = await Session.start(context, `schedule(0, 500, "Print", 7);\n${GAME}`);
  await session.breakAt("hurt");
  await session.stops(() => session.launch(), "breakpoint", "hurt");
  const grum = 'object 1 (Troll) "Grum"';
  assert.deepEqual(await session.variables("Locals"), {
    self: grum,
    damage: "3",
    stats: "Stats{armor: 2}",
    taken: "1",
  });
  assert.deepEqual(await session.variables("Locals", "self"), { health: "10", loot: '{"club"}' });
  assert.deepEqual(await session.variables("Locals", "self", "loot"), { "[0]": '"club"' });
  assert.deepEqual(await session.variables("Globals"), {
    gHits: "0",
    troll: grum,
    i: "0",
    left: "0",
  });
  assert.deepEqual(await session.variables("Objects"), { 2: 'object 2 (CObjectGroup) "Cave"' });
  assert.deepEqual(await session.variables("Objects", "2", "[children]"), { 1: grum });
  assert.deepEqual(await session.variables("Requests"), { 1: "Print in 500 ms" });
});

test("setting, evaluating and redefining change what the script does", async (context) => {
  const session = await Session.start(context, GAME);
  await session.breakAt("hurt");
  await session.stops(() => session.launch(), "breakpoint", "hurt");
  const set = async (path: [string, ...string[]], name: string, value: string): Promise<string> => {
    const variablesReference = await session.reference(...path);
    return (await session.client.setVariableRequest({ variablesReference, name, value })).body
      .value;
  };
  assert.equal(await set(["Locals"], "taken", "damage * 2.5"), "7");
  assert.equal(await set(["Locals", "self"], "health", "100"), "100");
  assert.equal(await set(["Locals", "stats"], "armor", "9"), "9");
  assert.equal(await set(["Globals"], "i", "1"), "1");
  await assert.rejects(set(["Locals"], "taken", '"many"'), /cannot convert/);
  assert.equal(await session.evaluate("taken += stats.armor"), "16");
  await assert.rejects(session.evaluate("damage", 1), /damage/);
  await session.evaluate("int Troll::Hit(int damage) { return self.health -= 50; }");
  await session.ends(session.goOn);
  assert.equal(session.output, "left 34\n");
});

test("an endless expression is given up", async (context) => {
  const session = await Session.start(context, "DebugBreak(); // here\nPrint(1);");
  assert.equal(await session.stops(() => session.launch(), "breakpoint", "here"), "DebugBreak");
  await assert.rejects(session.evaluate("while (true) {}"), /time limit/);
  assert.equal(await session.ends(session.goOn), 0);
});

test("an error stops the script, but under Try only on request", async (context) => {
  const script = `int Divide(int n)
{
    return 1 / n;   // divide
}
Try(Divide, 0);
DebugBreak();
Try(Divide, 0);
Divide(0);`;
  const session = await Session.start(context, script);
  await session.stops(() => session.launch(), "breakpoint");
  await session.client.setExceptionBreakpointsRequest({ filters: ["caught", "uncaught"] });
  assert.equal(await session.stops(session.goOn, "exception", "divide"), "division by zero");
  await session.stops(session.goOn, "exception", "divide");
  assert.deepEqual(await session.variables("Locals"), { n: "0" });
  assert.equal(await session.ends(session.goOn), 1);
});

test("an error in a handler stops the script, since no Try can catch it", async (context) => {
  const script = `ripple Alarm();
void Hear() { Assert(false); } // hear
void Sound() { Alarm.Fire(); }
Alarm.Connect(Hear);
Try(Sound);`;
  const session = await Session.start(context, script);
  await session.stops(() => session.launch(), "exception", "hear");
});

test("breakpoints in getters and long statements, and a step off the end", async (context) => {
  const script = `class Box {
    int size = 2;                           // plain
    computed int area = sqr(self.size);     // getter
}
void Later()
{
    int[] sizes = {1};                      // later
    Print(sizes);                           // print
}
schedule(0, 1,                              // start
    "Later");                               // middle
Print((create Box()).area);`;
  const session = await Session.start(context, script);
  assert.equal((await session.breakAt("plain"))?.verified, false);
  assert.equal((await session.breakAt("middle"))?.line, session.line("start"));
  await session.breakAt("getter");
  await session.stops(() => session.launch(), "breakpoint", "getter");
  await session.stops(() => session.client.stepOutRequest({ threadId: 1 }), "step");
  await session.step("next", "later");
  await session.step("next", "print");
  const variablesReference = await session.reference("Locals");
  await session.client.setVariableRequest({ variablesReference, name: "sizes", value: "{7, 8}" });
  await session.ends(session.goOn);
  assert.equal(session.output, "4\n{7, 8}\n");
});

test("a change of a member stops the script", async (context) => {
  const session = await Session.start(context, GAME);
  await session.breakAt("taken", { condition: "damage == 3" });
  await session.stops(() => session.launch(), "breakpoint", "taken");
  const variablesReference = await session.reference("Locals", "self");
  const { dataId } = (
    await session.client.dataBreakpointInfoRequest({ variablesReference, name: "health" })
  ).body;
  await session.client.setDataBreakpointsRequest({ breakpoints: [{ dataId: dataId ?? "" }] });
  for (const change of ["10 to 9", "9 to 7"]) {
    const text = await session.stops(session.goOn, "data breakpoint", "return");
    assert.equal(text, `health of object 1 (Troll) changed from ${change}`);
  }
});

test("tasks are threads, and a step follows one through its wait", async (context) => {
  const script = `void Patrol(string who)
{
    Wait(40);           // wait
    Print(who);         // after
}
void Idle() { while (true) Wait(1); }
Start(Idle);
Start(Patrol, "guard");`;
  const session = await Session.start(context, script);
  await session.breakAt("wait");
  await session.stops(() => session.launch(), "breakpoint", "wait");
  const { threads } = (await session.client.threadsRequest()).body;
  assert.deepEqual(
    threads.map(({ name }) => name),
    ["main", "task 1: Idle", "task 2: Patrol"],
  );
  const tops = await Promise.all(threads.map(async ({ id }) => (await session.stack(id))[0]?.name));
  assert.deepEqual(tops, ["top level", "Idle", "Patrol"]);
  await session.step("next", "after");
  assert.equal(await session.evaluate("who"), '"guard"');
});

test("pause stops a hot loop, and a game between its ticks", async (context) => {
  const script = `bool gSpins = true;
repeat(0, 100000, "Print");
while (gSpins) {} // spin`;
  const session = await Session.start(context, script);
  await session.launch();
  const pause = (): Promise<unknown> => session.client.pauseRequest({ threadId: 1 });
  await sleep(500);
  await session.stops(pause, "pause", "spin");
  await session.evaluate("gSpins = false");
  await session.goOn();
  await sleep(500);
  await session.stops(pause, "pause");
  assert.deepEqual(await session.variables("Globals"), { gSpins: "false" });
});

test("a breakpoint survives a reload", async (context) => {
  const version = (number: number): string => `void Beat()
{
    int version = ${number};
    Print(version);     // print
}
repeat(0, 20, "Beat");`;
  const session = await Session.start(context, version(1));
  await session.breakAt("print", { condition: "version == 2" });
  await session.launch({ watch: true });
  await session.client.waitForEvent("output");
  await session.stops(async () => session.save(version(2)), "breakpoint", "print");
});

test("a wrong request gets an error, and the session goes on", async (context) => {
  const session = await Session.start(context, "DebugBreak();");
  await assert.rejects(
    session.client.send("launch", { program: "nowhere.tin" }),
    /cannot read nowhere.tin/,
  );
  await session.stops(() => session.launch(), "breakpoint");
  await assert.rejects(session.client.send("dance"), /unknown request `dance`/);
  await assert.rejects(
    session.client.send("variables", { variablesReference: 99 }),
    /no variables/,
  );
  await assert.rejects(session.client.send("stackTrace", { threadId: "one" }), /threadId/);
  assert.equal(await session.evaluate("6 * 7"), "42");
});

test("attaching to a C++ host, which plays on when the debugger leaves", async (context) => {
  const script = `void Frame(int number)
{
    if (number > 0 && gTurret.range > 50)   // frame
        Finish();
}`;
  const session = await Session.start(context, script);
  const program = join(session.folder, "host");
  const sources = ["test/host.cpp", join(BUILT, "libtinscript.a")];
  execFileSync("c++", ["-std=c++17", "-I../../include", ...sources, "-o", program]);
  const host = spawn(program, [session.folder], { stdio: ["ignore", "pipe", "inherit"] });
  context.after(() => host.kill());
  const [line] = (await once(createInterface(host.stdout), "line")) as [string];
  const [port, token] = line.split(" ");

  const stranger = await Session.start(context, "");
  await assert.rejects(
    stranger.client.send("attach", { port: Number(port), token: "guess" }),
    /token/,
  );

  await session.breakAt("frame");
  await session.stops(
    () => session.client.send("attach", { port: Number(port), token }),
    "breakpoint",
    "frame",
  );
  assert.deepEqual(await session.variables("Globals", "gTurret"), { range: "10.0" });
  await session.evaluate("gTurret.range = 60");
  const [[status]] = await Promise.all([once(host, "exit"), session.client.disconnectRequest()]);
  assert.equal(status, 0);
});
