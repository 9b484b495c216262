"""What the bench server costs its author: lines, crates and binary size."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ..programs import BENCHES, OURS, REPOSITORY, RUST_PEERS, Programs, run_tool, staged
from ..row import Measurement, Row, Trial, Verdict
from ..targets import against, shown

SOURCE_LINES = "Non-blank lines of source"
CRATES = "Crates"
BINARY = "Stripped binary, MB"
MOST_LINES = 40
SCRIPTS = {"typescript": "bench.js", "fastmcp": "bench.py"}


def timed_build(build: Callable[[], Path]) -> tuple[Path, float, float]:
    """The executable, the compilers' CPU seconds, and the elapsed seconds."""
    before, began = os.times(), time.perf_counter()
    executable = build()
    after, elapsed = os.times(), time.perf_counter() - began
    user = after.children_user - before.children_user
    return executable, user + after.children_system - before.children_system, elapsed


def package_of(name: str) -> tuple[Path, str]:
    """Where to run cargo for this bench server, and the option that chooses it."""
    if name == OURS:
        return REPOSITORY, "--package=bench-server"
    return staged(name), f"--package=bench-{name}"


def _line_trials(programs: Programs, _seconds: int) -> Iterator[Trial]:
    for name in [OURS, *programs.peers]:
        folder = BENCHES / "bench-server" if name == OURS else BENCHES / "peers" / name
        lines = (folder / SCRIPTS.get(name, "src/main.rs")).read_text("utf-8").splitlines()
        yield name, iter([{SOURCE_LINES: sum(1 for line in lines if line.strip())}])


def _size_trials(programs: Programs, _seconds: int) -> Iterator[Trial]:
    for name in [OURS, *(peer for peer in programs.peers if peer in RUST_PEERS)]:
        folder, package = package_of(name)
        tree = run_tool(folder, "cargo", "tree", package, "--edges=normal,build", "--prefix=none")
        crates = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}
        size = Path(programs.command(name)[0]).stat().st_size
        yield name, iter([{CRATES: len(crates), BINARY: size / 1e6}])


def _judge_lines(run: Measurement) -> Iterator[Verdict]:
    if (lines := run.median(OURS, SOURCE_LINES)) is not None:
        yield Verdict(SOURCE_LINES, f"at most {MOST_LINES}", shown(lines), lines <= MOST_LINES)


def _below_rmcp(*figures: str) -> Callable[[Measurement], list[Verdict]]:
    return lambda run: [against(run, figure, ["rmcp"], "below rmcp's") for figure in figures]


LINES = Row("lines", "Source", _line_trials, _judge_lines, most_rounds=1)
SIZE = Row("size", "Crates and binary", _size_trials, _below_rmcp(BINARY), most_rounds=1)
