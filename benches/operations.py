#!/usr/bin/env python3
"""Time each operation in operations.toml at two sizes, beside its twin in the Lua interpreters.

Times are processor time, less that of a run that only sets up.
"""

import argparse
import tempfile
import tomllib
from pathlib import Path

from features import Command, ms

TIN = """class Thing {{ int count; computed int twice = self.count * 2; ripple Poked(int a, int b); }}
void Thing::Notice(string member) {{}}
bool Less(int a, int b) {{ return a < b; }}
void Run(int n, int turns) {{
    int k; float x; {setup}
    for (int i = 0; i < turns; ++i) {{ {body} }}
}}
Run({n}, {turns});
Quit();
"""
LUA = """local n, k, x = {n}, 0, 0
{setup}
for i = 0, {turns} - 1 do {body} end
"""


def nanoseconds(command: Command, template: str, setup: str, body: str, count: int) -> float:
    with tempfile.NamedTemporaryFile("w") as script:

        def run(turns: int) -> float:
            Path(script.name).write_text(
                template.format(setup=setup, body=body, n=count, turns=turns)
            )
            return ms([*command, script.name], 2)

        return (run(count) - run(0)) * 1e6 / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tin", required=True, help="the tin binary")
    parser.add_argument("only", nargs="?", default="", help="a part of the names to time")
    args = parser.parse_args()
    tin: Command = [args.tin, "run", "--no-jit"]
    peers: list[Command] = [["lua5.4"], ["luajit", "-joff"]]
    print(
        "| ns each | Tin | At ten times the size | The faster Lua | Speed-up |\n|---|--:|--:|--:|--:|"
    )
    for name, case in tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).items():
        if args.only not in name:
            continue
        sizes = (case["count"], 10 * case["count"])
        few, many = (
            nanoseconds(tin, TIN, case.get("tin_setup", ""), case["tin"], n) for n in sizes
        )
        twin = "| |"
        if "lua" in case:
            setup = case.get("lua_setup", "")
            lua = min(nanoseconds(peer, LUA, setup, case["lua"], sizes[1]) for peer in peers)
            twin = f"{lua:.0f} | {lua / many:.1f}x |"
        print(f"| {name} | {few:.0f} | {many:.0f} | {twin}", flush=True)


if __name__ == "__main__":
    main()
