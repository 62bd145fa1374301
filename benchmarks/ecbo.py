"""The ECBO mode on iris, glass and Ling-Spam: the published methods and the defaults, on the
same splits. Scores are test accuracy, and for Ling-Spam the F1 of spam."""

import argparse
from pathlib import Path
from typing import Any

from harness import CONFIGS, search, show, workspace

from psodbn_cli.config.ecbo import AutoencoderConfig

DEFAULTS = f"ecbo={AutoencoderConfig().model_dump_json()}", "dataset.text_components=null"
SETTINGS = {
    "paper": ("baselines=[]",),
    "sequential": ("ecbo.variant=sequential", "baselines=[]"),
    "pdnn": ("ecbo.variant=pdnn", "baselines=[]"),
    "defaults": DEFAULTS,
    "paper-with-id": ("dataset={target: Type, features: [Id, '*']}", "baselines=[logistic]"),
    "defaults-without-search": (*DEFAULTS, "ecbo.iterations=1", "baselines=[]"),
}
# The config, the file, and the settings beside `paper` and `defaults`.
TABLES = {
    "iris": ("ecbo.yaml", None, ["sequential"]),
    "glass": ("ecbo-glass.yaml", "glass.csv", ["paper-with-id", "defaults-without-search"]),
    "lingspam": ("ecbo-lingspam.yaml", "lingspam.csv.gz", ["sequential", "pdnn"]),
}


def figure(result: dict[str, Any], baseline: str | None = None) -> str:
    def percent(part: dict[str, Any]) -> float:
        scores = part["baselines"][baseline] if baseline else part["test"]
        spam = scores["per_class"].get("spam")
        return 100 * (spam["f1"] if spam else scores["accuracy"])

    return f"{percent(result):.2f} ± {percent(result['sd']):.1f}"


def by_class(result: dict[str, Any]) -> dict[str, str]:
    """Of Ling-Spam: precision, recall and F1."""
    scores = result["test"]["per_class"]
    return {
        name: " / ".join(f"{100 * scores[name][key]:.2f}" for key in ("precision", "recall", "f1"))
        for name in ("ham", "spam")
        if name in scores
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data files")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=[*TABLES])
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--workers", type=int, help="default: every core")
    parser.add_argument("--out", type=Path, help="where the runs go; default: a temporary folder")
    given = parser.parse_args()
    folder = workspace(given.out)
    for table in given.tables:
        (config, file, more), rows = TABLES[table], []
        path = [f"dataset.path={given.data / file}"] if file else []
        for name in ("paper", "defaults", *more):
            sets = f"repeats={given.repeats}", *path, *SETTINGS[name]
            out, options = folder / f"{table}-{name}", ["--no-report"]
            result = search(CONFIGS / config, out, given.workers, *sets, options=options).result
            row = {"table": table, "settings": name, "model": figure(result), **by_class(result)}
            rows.append(row | {n: figure(result, n) for n in result["baselines"] if n != "mean"})
        show(rows)


if __name__ == "__main__":
    main()
