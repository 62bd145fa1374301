"""The rows of this mode's CSV files."""

from psodbn_cli.experiments.structure.finals import Round
from psodbn_cli.experiments.structure.search import Row, Search


def pareto_rows(search: Search) -> list[Row]:
    return [{"point": n} | search.row(recipe) for n, recipe in enumerate(search.front(), 1)]


def finals_rows(search: Search, final: Round) -> list[Row]:
    """A row per finalist and seed. The search's best is the first."""
    rows, ranked = [], search.ranked()
    for number, (recipe, own) in enumerate(zip(final.candidates, final.finalists, strict=True), 1):
        weight = (
            1.0 if own is final.winner and len(final.chosen) == 1 else final.chosen.get(own, 0.0)
        )
        for seed, error in enumerate(own.errors):
            failed = own.seed(seed).failed
            outcome = {
                "seed": seed + 1,
                "validation": error,
                "epoch": None if failed else own.seed(seed).kept_epoch(),
                "winner": own is final.winner,
                "weight": weight,
                "status": "failed" if failed else "ok",
            }
            rows.append(
                {"finalist": number, "search_rank": ranked.index(recipe) + 1}
                | search.row(recipe)
                | outcome
            )
    return rows


def curve_rows(final: Round) -> list[Row]:
    """The validation error of every net of the round, as it trained."""
    nets = {f"finalist {n}": own for n, own in enumerate(final.finalists, 1)} | final.baseline_nets
    return [
        {"net": name, "seed": seed, "fold": fold, "epoch": epoch, "validation": error}
        for name, own in nets.items()
        for seed, results in enumerate(own.results, 1)
        for fold, result in enumerate(results, 1)
        if "curve" in result
        for epoch, error in zip(
            result["epochs"].tolist(),
            (result["curve"] ** (0.5 if own.measure == "mse" else 1)).tolist(),
            strict=True,
        )
    ]
