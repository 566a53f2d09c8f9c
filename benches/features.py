#!/usr/bin/env python3
"""Measure start-up, compiling, memory, time, reloading, ripples and saves through `tin --no-jit`.

Times are processor time, the best of several whole runs. Where a run also has set-up, a run that
only sets up is subtracted.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SCRIPTS = Path(__file__).parent / "features"
EXAMPLES = Path(__file__).parent.parent / "examples"
Command = list[str | int | Path]


def ms(command: Command, runs: int = 3) -> float:
    def once() -> float:
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{command} failed")
        return (usage.ru_utime + usage.ru_stime) * 1000

    return min(once() for _ in range(runs))


def mib(command: Command) -> float:
    # A process starts with its parent's peak memory, so a small one goes between.
    timed = ["/usr/bin/time", "--format=%M", *map(str, command)]
    return int(subprocess.run(timed, capture_output=True, text=True, check=True).stderr) / 1024


def source(lines: int) -> str:
    """A class, and methods of ten lines each."""
    method = """int Unit::Think{0}(int level)
{{
    int total = self.health + level * {0};
    for (int i = 0; i < level; ++i)
        total += i % 3;
    if (total > 100)
        self.label = "busy";
    return total;
}}

"""
    methods = "".join(method.format(number) for number in range(lines // 10))
    return "class Unit { int health = 10; string label; }\n" + methods


def diagnostics_ms(binary: str, file: Path) -> float:
    """The median time from an edit to the language server's diagnostics for it."""
    with subprocess.Popen([binary, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def exchange(**message: object) -> float:
            assert server.stdin and server.stdout
            body, start = json.dumps(message).encode(), time.perf_counter()
            server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            server.stdin.flush()
            server.stdout.read(int(server.stdout.readline().split()[1]) + 2)
            return (time.perf_counter() - start) * 1000

        exchange(id=0, method="initialize", params={})
        item = {"uri": file.as_uri(), "languageId": "tin", "version": 0, "text": file.read_text()}
        exchange(method="textDocument/didOpen", params={"textDocument": item})
        # Typing a statement leaves the file broken at most keystrokes.
        times = []
        for column, character in enumerate("total += Missing(level) * 2;"):
            at = {"line": 5004, "character": column}
            changes = [{"range": {"start": at, "end": at}, "text": character}]
            params = {"textDocument": {**item, "text": ""}, "contentChanges": changes}
            times.append(exchange(method="textDocument/didChange", params=params))
        return statistics.median(times)


def measure(binary: str, work: Path) -> Iterator[tuple[str, str]]:
    def tin(script: str | Path, *args: str | int | Path) -> Command:
        return [binary, "run", "--no-jit", SCRIPTS / script, "--", *args]

    def written(name: str, text: str) -> Path:
        (work / name).write_text(text)
        return work / name

    empty = written("empty", "")
    start, lua = ms(tin(empty), 200), ms(["lua5.4", empty], 200)
    yield "An empty script", f"{start:.2f} ms; Lua 5.4 {lua:.2f} ms"
    for lines in (100_000, 1_000_000):
        ours = ms(tin(written("large.tin", source(lines)))) - start
        rate = f"{round(lines / ours) * 1000:,} lines a second"
        yield f"Compiling {lines:,} lines", f"{ours:.0f} ms, {rate}"
    ours = mib(tin("objects.tin", "keep", 1_000_000))
    lua = mib(["lua5.4", SCRIPTS / "objects.lua", 1_000_000])
    yield "A million objects with three members", f"{ours:.0f} MiB; Lua 5.4 {lua:.0f} MiB"
    few, many = (mib(tin("objects.tin", "churn", count)) for count in (1000, 10_000_000))
    yield "Ten million `create` and `destroy`", f"{many:.1f} MiB; a thousand {few:.1f} MiB"

    for pending in (0, 100_000):
        ours = ms(tin("ticks.tin", pending, 1_000_000)) - ms(tin("ticks.tin", pending, 0))
        yield f"A tick with one call due and {pending:,} pending", f"{ours:.0f} ns"
    ours, lua = ms(tin("tasks.tin", 300)), ms(["lua5.4", SCRIPTS / "tasks.lua", 300])
    yield "10,000 tasks, 300 ticks", f"{ours:.0f} ms; Lua 5.4 coroutines {lua:.0f} ms"
    game = written("game.tin", source(2000))
    for edit, old, new in (("method", "busy", "idle"), ("property", "label; }", "label; int n; }")):
        other = written("edited.tin", source(2000).replace(old, new))
        ours = (ms(tin("reload.tin", game, other, 40)) - ms(tin("reload.tin", game, other, 0))) / 40
        yield f"Reloading 2,000 lines with 100,000 objects, a {edit} changed", f"{ours:.1f} ms"

    for count in (1000, 10_000):
        command: Command = [binary, "run", SCRIPTS / "recompile.tin", "--", work / "hot.tin", count]
        written("hot.tin", "int Step(int n) { return n % 7; }")
        yield f"{count:,} reloads of a compiled function", f"{mib(command):.1f} MiB"
    ours = diagnostics_ms(binary, written("typed.tin", source(10_000)))
    yield "Diagnostics after an edit to 10,000 lines", f"{ours:.0f} ms"
    on, off = (
        ms([binary, "run", *flags, EXAMPLES / "hello.tin"], 200) for flags in ([], ["--no-jit"])
    )
    yield "A short script", f"{on:.2f} ms; with `--no-jit` {off:.2f} ms"

    ours, member = (ms(tin("property.tin", kind)) for kind in ("property", "member"))
    yield "50 million updates of a property", f"{ours:.0f} ms; of a member {member:.0f} ms"
    ours, twin = ms(tin("ripple.tin")), SCRIPTS / "ripple.lua"
    lua, jit = ms(["lua5.4", twin]), ms(["luajit", "-joff", twin])
    peers = f"Lua 5.4 {lua:.0f} ms; LuaJIT's interpreter {jit:.0f} ms"
    yield "100,000 firings to 100 methods", f"{ours:.0f} ms; {peers}"
    for count in (100_000, 1_000_000):
        yield f"{count:,} connects and disconnects", f"{ms(tin('connections.tin', count)):.0f} ms"
    for shape in ("wide", "deep"):
        sizes = (100_000, 1_000_000)
        few, many = (ms(tin("tree.tin", shape, n, work / "save.json"), 1) for n in sizes)
        what = f"Build, clone, save, load and destroy a {shape} tree"
        yield what, f"100,000 objects {few:.0f} ms; a million {many:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tin", required=True, help="the tin binary")
    binary = parser.parse_args().tin
    print("| What | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as work:
        for what, measured in measure(binary, Path(work)):
            print(f"| {what} | {measured} |", flush=True)


if __name__ == "__main__":
    main()
