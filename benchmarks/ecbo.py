"""The ECBO mode on iris, glass and Ling-Spam: the published settings, the two other variants and
the defaults, on the same splits. Scores are test accuracy, and for Ling-Spam the F1 of spam."""

import argparse
from pathlib import Path
from typing import Any

from harness import CONFIGS, search, show, workspace

from psodbn_cli.config.ecbo import AutoencoderConfig

TABLES = {
    "iris": ("ecbo.yaml", None),
    "glass": ("ecbo-glass.yaml", "glass.csv"),
    "lingspam": ("ecbo-lingspam.yaml", "lingspam.csv.gz"),
}
DEFAULTS = (
    f"ecbo={AutoencoderConfig().model_dump_json()}",
    "dataset.text_components=null",
)
SETTINGS = {
    "paper": (),
    "sequential": ("ecbo.variant=sequential", "baselines=[]"),
    "pdnn": ("ecbo.variant=pdnn", "baselines=[]"),
    "defaults": DEFAULTS,
}
GLASS_ONLY = {
    "paper-with-id": (
        "dataset={target: Type, features: [Id, '*']}",
        "baselines=[logistic, forest]",
    ),
    "defaults-without-search": (*DEFAULTS, "ecbo.iterations=1", "baselines=[]"),
}


def figure(result: dict[str, Any], baseline: str | None = None) -> str:
    def percent(part: dict[str, Any]) -> float:
        scores = part["baselines"][baseline] if baseline else part["test"]
        spam = scores["per_class"].get("spam")
        return 100 * (spam["f1"] if spam else scores["accuracy"])

    return f"{percent(result):.2f} ± {percent(result['sd']):.1f}"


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
        config, file = TABLES[table]
        common = [
            f"repeats={given.repeats}",
            *([f"dataset.path={given.data / file}"] if file else []),
        ]
        rows = []
        for name, sets in (SETTINGS | (GLASS_ONLY if table == "glass" else {})).items():
            out = folder / f"{table}-{name}"
            result = search(
                CONFIGS / config, out, given.workers, *common, *sets, options=["--no-report"]
            ).result
            baselines = {own: figure(result, own) for own in result["baselines"]}
            rows.append({"table": table, "settings": name, "model": figure(result)} | baselines)
        show(rows)


if __name__ == "__main__":
    main()
