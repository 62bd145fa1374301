"""Time and peak memory of every command and mode as a whole process, beside the fastest peer.

    python benchmarks/speed.py DATA --out /tmp/speed

Each result goes to stderr as it arrives. The tables go to stdout at the end, also
after Ctrl-C.
"""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from harness import PSODBN, Ending, attempt, matrix_peak, table_config, workspace
from speed_cells import COPY, DATASETS, REFUSED, Bench
from synthetic import Shape

from psodbn_cli import load_model
from psodbn_cli.model.ensemble import Ensemble, Member
from psodbn_cli.model.heads import Part
from psodbn_cli.model.kernel import GaussianProcess
from psodbn_cli.model.neighbours import Blended
from psodbn_cli.model.nets import NetEnsemble
from psodbn_cli.model.trees import Trees

SHAPES = [Shape(rows, columns) for rows in (100, 20_000, 1_000_000) for columns in (8, 500)]
SMALL, LONG = Shape(100, 8), Shape(1_000_000, 8)
ON_TABLES = ["init", "check", "search", "predict"]
ON_RUNS = ["finals", "resume", "report", "compare", "export"]
EVERY_MODE = ["search", "predict"]  # the others are timed in structure mode
SINGLE = ["help", "config-error", "status", "ten-rows", "california"]  # these have no shape
# Without collecting garbage or tearing down, as psodbn spares itself most of both.
LIBRARIES = "import gc, os; gc.disable(); import numpy, pandas, pyarrow, torch, typer; os._exit(0)"
START, TEN_ROWS, REAL = "Start-up", "Ten rows", "California Housing"
REPEATS = 3  # of a quick command; the best counts


def quickest(command: Sequence[object]) -> Ending:
    return min((attempt(command) for _ in range(REPEATS)), key=lambda own: own.cost.seconds)


def start_up(bench: Bench, command: str) -> None:
    wrong = bench.folder / "wrong.yaml"
    wrong.write_text("dataset: {builtin: iris}\npso: {particle: 10}\n")
    label, *parts = {
        "help": ("`--help`", "--help"),
        "config-error": ("a config error", "search", wrong),
        "status": ("`status`", "status", workspace(bench.folder / "runs")),
    }[command]
    imports = attempt([sys.executable, "-X", "importtime", "-m", "psodbn_cli", *parts]).stderr
    torch = "imports torch" if re.search(r"\| +torch$", imports, re.MULTILINE) else "no torch"
    ending = quickest([*PSODBN, *parts])
    if command == "config-error" and ending.code == REFUSED:
        ending = replace(ending, code=0)
    bench.note(START, label, "Cost", ending, torch)


def ten_rows(bench: Bench, modes: Iterable[str], shape: Shape) -> None:
    """With the model that predicts files of `shape`."""
    commands = {"importing the libraries": [sys.executable, "-c", LIBRARIES]}
    for mode in modes:
        if run := bench.model_for(mode, shape):
            data = bench.data(mode, shape._replace(rows=10))
            commands[f"`predict`, {mode}"] = [*PSODBN, "predict", run, data]
    for label, command in commands.items():
        bench.note(TEN_ROWS, label, "Cost", quickest(command))


def operations(member: Member) -> int:
    """Return the operations for one row: two for a weight, a coordinate or a level of a tree.

    A column's ramps count as two weights at most.
    """
    if isinstance(member, Ensemble):
        return sum(map(operations, member.members))
    if isinstance(member, Blended):
        return operations(member.member)
    if isinstance(member, NetEnsemble):
        return 2 * sum(
            part.net.size
            - int(np.maximum(part.preprocessing.encoder.ramps - 2, 0).sum()) * part.net.hidden[0]
            for part in member.members
        )
    return 2 * sum(map(part_size, member.parts))


def part_size(part: Part) -> int:
    if isinstance(part, GaussianProcess):
        return part.cells.shape[1] * (sum(part.mapping.shape) + len(part.offset))
    return (
        int(part.depths.sum()) * part.roots.shape[1]
        if isinstance(part, Trees)
        else part.weights.size
    )


def targets(bench: Bench) -> Iterator[list[str]]:
    def seconds(table: str, row: str, column: object = "Cost") -> float | None:
        cell = bench.cells.get((table, row, str(column)))
        return cell.seconds if cell else None

    peak = matrix_peak()
    rates = f"{peak.alone:.0f} GFLOP/s on one core, {peak.total:.0f} on {peak.cores}"
    yield ["Matrix peak", rates, ""]
    for mode, shape in product(DATASETS, SHAPES[-2:]):
        if (mode, "`predict`", str(shape)) in bench.cells and (run := bench.model_for(mode, shape)):
            ours, pandas = seconds(mode, "`predict`", shape), seconds(mode, COPY, shape)
            arithmetic = shape.rows * operations(load_model(run).ensemble) / (peak.total * 1e9 / 2)
            measured = f"{'pandas' if ours else 'it'} did not finish"
            if ours and pandas:
                parts = f"{ours:.1f} s / ({pandas:.1f} s + {arithmetic:.1f} s)"
                measured = f"{parts} = {ours / (pandas + arithmetic):.2f}"
            yield [f"`predict`, {mode}, {shape} / (pandas + arithmetic)", measured, "under 2"]
    for mode in DATASETS:
        ours = seconds(TEN_ROWS, f"`predict`, {mode}")
        if ours and (imports := seconds(TEN_ROWS, "importing the libraries")):
            yield [
                f"`predict`, {mode}, ten rows − imports",
                f"{ours - imports:+.2f} s",
                "under 1 s",
            ]
    small, real = seconds("structure", "`search`", SMALL), seconds(REAL, "`search`")
    if small and real:
        measured = f"{small:.1f} s / {real:.1f} s = {small / real:.2f}"
        yield [f"`search`, {SMALL} / {REAL}", measured, "under 0.25"]


def markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    print(f"### {title}", "", lines[0], "|---" * len(header) + "|", *lines[1:], "", sep="\n")


def show_cells(bench: Bench) -> None:
    for title in dict.fromkeys(table for table, _, _ in bench.cells):
        cells = {key[1:]: cell.text for key, cell in bench.cells.items() if key[0] == title}
        rows, columns = (dict.fromkeys(sizes) for sizes in zip(*cells, strict=True))
        body = ([row, *(cells.get((row, column), "") for column in columns)] for row in rows)
        markdown(title, ["", *columns], body)


def main() -> None:
    everything = [*ON_TABLES, *ON_RUNS, *SINGLE]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds california_housing.csv")
    parser.add_argument("--shapes", nargs="+", type=Shape.parse, default=SHAPES, metavar="100x8")
    parser.add_argument("--modes", nargs="+", choices=DATASETS, default=list(DATASETS))
    parser.add_argument("--commands", nargs="+", choices=everything, default=everything)
    parser.add_argument("--limit", type=float, default=120, help="seconds for one process")
    parser.add_argument("--out", type=Path, help="keeps tables, runs and results for the next call")
    args = parser.parse_args()
    bench = Bench(workspace(args.out).resolve(), args.limit)
    wanted = [command for command in everything if command in args.commands]
    try:
        for shape in args.shapes:
            for mode in args.modes:
                for command in wanted:
                    if command in (ON_TABLES + ON_RUNS if mode == "structure" else EVERY_MODE):
                        bench.time(mode, shape, command)
        for command in wanted:
            if command == "ten-rows":
                ten_rows(bench, args.modes, LONG if LONG in args.shapes else args.shapes[0])
            elif command == "california":
                config = table_config("california", args.data, bench.folder)
                bench.note(REAL, "`search`", "Cost", bench.search(config)[1])
            elif command in SINGLE:
                start_up(bench, command)
    finally:
        show_cells(bench)
        markdown("Targets", ["", "Measured", "Target"], targets(bench))


if __name__ == "__main__":
    main()
