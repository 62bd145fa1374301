"""What a study says in sentences: its findings, and a paragraph on its methods."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from psodbn_cli.evaluation.scoreboard import in_prose, sign
from psodbn_cli.evaluation.verdict import OPTIMISM
from psodbn_cli.formatting import aligned, counted, first_few
from psodbn_cli.report.labels import optimiser_label
from psodbn_cli.report.standings import SIGNIFICANT
from psodbn_cli.report.study.contest import Contest, Duel, Study, qualifiers
from psodbn_cli.report.study.tables import averaged, evaluations
from psodbn_cli.report.summary import BASELINES
from psodbn_cli.report.wording import setting

OPTIMISERS = {
    "pso": "particle swarm optimisation",
    "ga": "a genetic algorithm",
    "gwo": "the grey wolf optimiser",
    "woa": "the whale optimisation algorithm",
    "ssa": "the sparrow search algorithm",
    "de": "differential evolution",
    "tpe": "the tree-structured Parzen estimator",
    "cbo": "colliding bodies optimisation",
    "ecbo": "enhanced colliding bodies optimisation",
    "random": "random search",
    "grid": "grid search",
}
_MEMBERS = {
    "nets": "the finalists",
    "kernel": "Gaussian processes",
    "trees": "tree ensembles",
    "ridge": "a linear model",
    "smoothing": "exponential smoothing",
    "naive": "naive forecasts",
}
_ABLATED = {
    "swarm": "the swarm",
    "final round": "the final round (the search's best, trained as briefly as there)",
    "encoding": "the input encoding (standardised inputs instead)",
    **{kind: "the ensemble's " + re.sub("^(a|the) ", "", text) for kind, text in _MEMBERS.items()},
}
SAME_ROWS = (
    "Every seed is scored on the same rows, so the SDs and tests cover the luck of training, "
    "and not that of the rows."
)
_LIBRARIES = {"psodbn": "psodbn", "torch": "PyTorch", "scikit-learn": "scikit-learn"}


def findings(contest: Contest) -> list[str]:
    """Return which net ranks first, and what the tests show."""
    lines, metric, winner = [], in_prose(contest.metric), contest.winner
    if sum(not net.arm.without for net in contest.of("net")) > 1:
        mean = winner.column("validation", contest.metric).mean()
        lines.append(
            f"Of the searched nets, {winner.label} ranks first by its mean validation {metric}, "
            f"{aligned(mean, mean)}."
        )
    for ours in dict.fromkeys(duel.ours for duel in contest.duels):
        lines += _standing(contest, [duel for duel in contest.duels if duel.ours is ours])
    if not contest.duels:
        lines.append("One split allows no test. Give the study more seeds.")
    lines += [SAME_ROWS] * _has_fixed_rows(contest)
    return lines + [OPTIMISM] * (contest.split != "test")


def notes(study: Study) -> list[str]:
    """Return what a reader should know of how the study went."""
    lines = [*study.manifest.notes]
    if len(study.contests) > 1:
        lines.append("These alternatives predict different things, so they are compared in parts.")
    if study.missing:
        runs = [f"{p.relative_to(study.folder.path)} ({why})" for p, why in study.missing.items()]
        lines.append(f"In no score: {first_few(runs, 3, '; ')}.")
    records = [run.record for c in study.contests for net in c.of("net") for run in net.group.runs]
    if len({repr(a.versions) for record in records for a in record.manifest.attempts}) > 1:
        lines.append("The runs were made with different library versions; see their manifests.")
    if any(record.config.get("budget") for record in records):
        lines.append("Under a budget, the clock decides how much each run trains.")
    dropped = (note for contest in study.contests for note in contest.record.result["omissions"])
    sampled = (n for c in study.contests for n in c.record.notes if "baseline learns from" in n)
    return list(dict.fromkeys([*lines, *dropped, *sampled]))


def methods(contest: Contest) -> str:
    """Return a paragraph on what was run, from the runs' own records."""
    describe = _METHODS.get(contest.record.config["mode"], lambda contest: iter(()))
    parts = (
        _data(contest),
        describe(contest),
        _alternatives(contest),
        _rivals(contest),
        _tests(contest),
    )
    return " ".join(sentence for part in parts for sentence in part)


def _has_fixed_rows(contest: Contest) -> bool:
    runs = contest.entries[0].group.runs
    return len(runs) > 1 and len({run.scored_rows for run in runs}) == 1


def _standing(contest: Contest, duels: Sequence[Duel]) -> Iterator[str]:
    rivals: dict[str, list[str]] = {"better": [], "worse": [], "alike": [], "few": []}
    for duel in duels:
        if duel.p < SIGNIFICANT:
            standing = "better" if duel.test.higher == (sign(contest.metric) > 0) else "worse"
        else:
            standing = "alike" if duel.test.least_p * duel.family < SIGNIFICANT else "few"
        rivals[standing].append(duel.theirs.label)
    ours, names = duels[0].ours.label, {key: _listed(each) for key, each in rivals.items() if each}
    score = f"{contest.split} {in_prose(contest.metric)}"
    for standing in ("better", "worse"):
        if standing in names:
            yield f"In {score}, {ours} is {standing} than {names[standing]} by more than chance."
    if "alike" in names:
        yield f"{ours} differs from {names['alike']} by no more than chance."
    if "few" in names:
        # Holm's correction multiplies the least p, 2 / 2 ** pairs, by the number of tests.
        seeds = math.floor(math.log2(2 * max(duel.family for duel in duels) / SIGNIFICANT)) + 1
        who = "any other model" if len(names) == 1 else names["few"]
        yield f"There are too few runs to tell {ours} from {who}: use {seeds} seeds or more."


def _data(contest: Contest) -> Iterator[str]:
    record = contest.record
    config, data, rows = record.config, record.manifest.data, record.result["rows"]
    targets, folds = _listed(map(record.labels.column, record.targets)), config["split"]["folds"]
    inputs = sum(column["role"] == "input" for column in data.columns)
    if record.horizon:
        ahead = f"{'up to ' * record.has_paths}{counted(record.horizon, 'step')} ahead"
        yield f"We forecast {targets} {ahead} on {counted(data.rows, 'row')} of {record.source}."
    else:
        classes = f" ({len(record.classes)} classes)" if record.classes else ""
        size = f"{counted(inputs, 'input')} in {counted(data.rows, 'row')}"
        yield f"We predicted {targets}{classes} from {size} of {record.source}."
    seeds = [run.record.config["seed"] for run in contest.entries[0].group.runs]
    each = (
        f"each of {len(seeds)} seeds ({seeds[0]} to {seeds[-1]})"
        if seeds[1:]
        else f"seed {seeds[0]}"
    )
    each += f" and {record.splits}" if record.result.get("repeats") else ""
    unit = "forecast" if record.horizon else "row"
    if rows["test"]:
        which = "the latest " if record.in_time_order else "the same " * _has_fixed_rows(contest)
        yield (
            f"For {each}, {which}{counted(rows['test'], unit)} were held out for testing and "
            f"took part in no decision; the other {rows['train']:,} were used for training."
        )
    else:
        yield f"All rows were used for training with {each}, and none for testing."
    if (folds or 1) > 1:
        kind = "forward validation in time" if record.in_time_order else "cross-validation"
        yield f"Models were validated by {folds}-fold {kind} on the training rows."
    elif rows["validation"]:
        yield f"Models were validated on {rows['validation']:,} of the training rows."


def _optimisers(contest: Contest) -> str:
    """Return the optimisers that ran, and their effort if that is the same."""
    nets = [net for net in contest.of("net") if not net.arm.without] or contest.of("net")
    sections = [net.record.config["pso"] for net in nets if "pso" in net.record.config]
    sizes = {(pso["particles"], pso["iterations"]) for pso in sections}
    counts = {count for net in nets for count in evaluations(net)}
    text = _listed(dict.fromkeys(map(_optimiser, sections)), "or")
    if len(sizes) == 1:
        particles, iterations = sizes.pop()
        text += f", with {counted(particles, 'candidate')} in each of "
        text += f"{'up to ' * (len(counts) > 1)}{counted(iterations, 'iteration')}"
    return text + (f" ({counted(counts.pop(), 'evaluation')} per run)" if len(counts) == 1 else "")


def _optimiser(pso: dict[str, Any]) -> str:
    method = str(pso["method"])
    short = "" if method in ("random", "grid") else f" ({optimiser_label(method)})"
    screens = method == "pso" and (pso.get("moves") or 1) > 1
    aid = f" in which a surrogate model chose among {pso.get('moves')} moves of each particle"
    return OPTIMISERS.get(method, method) + short + aid * screens


def _structure(contest: Contest) -> Iterator[str]:
    net, record = contest.of("net")[0], contest.record
    config, result, finals = record.config, record.result, record.config["finals"]
    yield (
        "A deep belief network (DBN) was pretrained layer by layer as restricted Boltzmann "
        "machines by contrastive divergence, and fine-tuned by AdamW."
    )
    if result["search"]["trials"] > 1:
        searched = [_SETTINGS.get(key, key.replace("_", " ")) for key in result["searched"]]
        fitness = in_prose(config["fitness"]["metric"])
        yield f"Its settings ({', '.join(searched)}) were searched by {_optimisers(contest)}."
        folds = counted(config["fitness"]["folds"], "fold")
        warm = (
            " The first iteration included built-in starting points." * config["dbn"]["warm_start"]
        )
        yield f"Fitness was the validation {fitness} on {folds} after brief training.{warm}"
        if config["fitness"].get("racing") and config["fitness"]["folds"] > 1:
            yield "Only the candidates that did best on one fold were trained on the others."
    epochs = f" for up to {finals['epochs']:,} epochs" if finals["epochs"] else ""
    several = sum(not other.arm.without for other in contest.of("net")) > 1
    name = f"Each searched net, such as {net.label}," if several else net.label
    chosen = "the best pretrained net" if net.model == "pso-dbn" else "the best net"
    most = max(run.record.result["finals"]["finalists"] for run in net.group.runs)
    kept = f"Up to {most} finalists were" if most > 1 else "The best was"
    yield f"{kept} then retrained{epochs} with {counted(finals['seeds'], 'seed')} on each fold."
    yield f"{name} is {chosen} by validation error, averaged over those seeds and folds."
    if members := [_MEMBERS[k] for k in finals["members"] if k in (result.get("members") or ())]:
        yield (
            f"The ensemble is a weighted mean of {_listed(members)}, chosen greedily on "
            "out-of-fold predictions; it is reported apart, as the optimiser tunes only its nets."
        )


def _rfid(contest: Contest) -> Iterator[str]:
    config = contest.record.config
    widths, steps = setting(config["dbn"]["layers"]), config["pso"]["gradient_steps"]
    yield (
        f"The weights of a deep belief network with hidden layers of {widths} units were searched "
        f"by {_optimisers(contest)}."
    )
    if steps:
        yield f"Each candidate took {counted(steps, 'gradient step')} in an iteration."
    if contest.of("ensemble"):
        yield "The nets were also blended with weighted k-nearest neighbours (WKNN)."


def _ecbo(contest: Contest) -> Iterator[str]:
    ecbo = contest.record.config["ecbo"]
    polish = f", and refined by {ecbo['polish']:,} iterations of L-BFGS" if ecbo["polish"] else ""
    yield (
        f"The weights of an autoencoding classifier with {ecbo['hidden']:,} hidden units were "
        f"searched by {OPTIMISERS['ecbo']}, with {ecbo['bodies']:,} bodies for "
        f"{counted(ecbo['iterations'], 'iteration')}{polish}."
    )


def _coevolution(contest: Contest) -> Iterator[str]:
    config = contest.record.config
    evolution, rule = config["evolution"], config["pruning"]["rule"]
    start = f"evolved for {counted(evolution['generations'], 'generation')} in "
    start += (
        "cooperating populations" if evolution["populations"] == "cooperative" else "a population"
    )
    start = (
        "drawn at random"
        if evolution["populations"] == "none"
        else f"{start} of {evolution['size']:,}"
    )
    yield (
        f"A net with hidden layers of up to {setting(config['network']['hidden'])} units was "
        f"{start}, and trained by up to {config['backprop']['iterations']:,} iterations of L-BFGS."
    )
    if rule != "none":
        yield f"It was then pruned by the saliency of its weights, under the {rule} rule."


def _alternatives(contest: Contest) -> Iterator[str]:
    arms = list({entry.arm.name: entry.arm for entry in contest.entries}.values())
    varied = dict.fromkeys(", ".join(qualifiers(a, optimiser=False)) for a in arms if not a.without)
    if len(varied) > 1:
        yield f"That describes the first of these alternatives: {'; '.join(varied)}."
    if parts := [arm.without for arm in arms if arm.without]:
        words = dict(_ABLATED)
        if contest.record.config["mode"] == "structure":
            words["swarm"] += " (random search with as many evaluations instead)"
        removed = _listed(words.get(part, f"the {part}") for part in parts)
        yield f"An ablation of {contest.of('net')[0].label} took out in turn {removed}."


def _rivals(contest: Contest) -> Iterator[str]:
    naive = "the commonest class" if contest.record.classes else "the training mean"
    names = []
    for model in dict.fromkeys(entry.model for entry in contest.of("baseline")):
        label = contest.record.labels.model(model)
        text = (BASELINES | {"mean": naive, "seasonal_naive": "the value one season earlier"}).get(
            model, label
        )
        names.append(text if label.lower() in text.lower() else f"{text} ({label})")
    yield f"The baselines were {_listed(names)}."
    if "tuned" in contest.record.result:
        yield "Each that has settings was tuned briefly on the same folds."
    else:
        yield "They were not tuned, beyond what each chooses for itself."


def _tests(contest: Contest) -> Iterator[str]:
    shared = all(duel.test.paired for duel in contest.duels)
    yield (
        "All models shared the same splits. " * shared + f"Scores are given {averaged(contest)}."
    )
    if contest.duels:
        kinds = {True: "signed-rank", False: "rank-sum"}
        used = _listed(dict.fromkeys(kinds[duel.test.paired] for duel in contest.duels), "or")
        yield (
            f"Differences in {contest.split} {in_prose(contest.metric)} were tested by Wilcoxon's "
            f"two-sided {used} test with Holm's correction, at the {SIGNIFICANT:.0%} level; as "
            "the splits share rows, p-values are somewhat optimistic."
        )
    if _has_fixed_rows(contest):
        yield SAME_ROWS
    versions = contest.record.manifest.attempts[-1].versions
    used = _listed(f"{name} {versions[key]}" for key, name in _LIBRARIES.items() if key in versions)
    yield f"We used {used}."


def _listed(names: Iterable[str], last: str = "and") -> str:
    *others, final = names
    return f"{', '.join(others)} {last} {final}" if others else final


_SETTINGS = {
    "hidden": "layer widths",
    "bins": "input bins",
    "pretrain_epochs": "pretraining epochs",
    "lasso": "group lasso",
}
_METHODS = {"structure": _structure, "rfid": _rfid, "ecbo": _ecbo, "coevolution": _coevolution}
