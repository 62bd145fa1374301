"""The documented study on concrete, against the same runs in a shell loop, and after a kill.

The loop runs each run's own config.yaml, without a report, and ends in `psodbn compare`. Its time
on the first `--loop-seeds` seeds is scaled up to all of them.
"""

import argparse
from pathlib import Path

from harness import CONFIGS, PSODBN, attempt, psodbn, show, workspace

VARY = "pso.method=[pso, ga, gwo, ssa, woa]"


def command(out: Path, seeds: int) -> list[object]:
    return ["study", CONFIGS / "study.yaml", "--vary", VARY, "--seeds", seeds, "--out", out]


def tables(folder: Path) -> dict[str, bytes]:
    paths = [*folder.glob("*.csv"), *folder.glob("tables/*"), folder / "methods.txt"]
    return {path.name: path.read_bytes() for path in paths}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--loop-seeds", type=int, default=2)
    parser.add_argument("--kill", action="store_true", help="also kill a study twice, and continue")
    parser.add_argument("--out", type=Path, help="where the runs go; default: a temporary folder")
    options = parser.parse_args()
    folder, seeds = workspace(options.out), options.seeds
    study = psodbn(*command(folder / "study", seeds))

    looped, seconds, same = min(options.loop_seeds, seeds), 0.0, True
    for run in (run for n in range(looped) for run in folder.glob(f"study/runs/*/seed-{n}")):
        alone = folder / "loop" / run.parent.name / run.name
        seconds += psodbn("search", run / "config.yaml", "--out", alone, "--no-report").seconds
        same &= (alone / "result.json").read_bytes() == (run / "result.json").read_bytes()
    loop = seconds * seeds / looped
    loop += psodbn("compare", folder / "study", "-o", folder / "comparison.html").seconds
    row = {"seeds": seeds, "study s": study.seconds, "GB": study.gigabytes, "loop s": loop}
    row |= {"ratio": study.seconds / loop, "same results": same}

    if options.kill:
        again = command(folder / "killed", seeds)
        kills = sum(attempt([*PSODBN, *again], study.seconds / 3).code is None for _ in range(2))
        psodbn(*again)
        row |= {
            "kills": kills,
            "same tables": tables(folder / "killed") == tables(folder / "study"),
        }
    show([row])


if __name__ == "__main__":
    main()
