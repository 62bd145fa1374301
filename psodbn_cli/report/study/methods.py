"""A paragraph on a study's methods, from its runs' own records."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from psodbn_cli.evaluation.scoreboard import in_prose
from psodbn_cli.formatting import counted, in_words
from psodbn_cli.report.labels import BASELINES, optimiser_label
from psodbn_cli.report.significance import SIGNIFICANT
from psodbn_cli.report.study.findings import SAME_ROWS
from psodbn_cli.report.study.naming import qualifiers
from psodbn_cli.report.study.ranking import Ranking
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
_SETTINGS = {
    "hidden": "layer widths",
    "bins": "input bins",
    "pretrain_epochs": "pretraining epochs",
    "lasso": "group lasso",
}
_LIBRARIES = {"psodbn": "psodbn", "torch": "PyTorch", "scikit-learn": "scikit-learn"}


def paragraph(ranking: Ranking) -> str:
    """Return what was run, in sentences that a paper can take over."""
    describe = _METHODS.get(ranking.record.config["mode"], lambda ranking: iter(()))
    parts = (
        _data(ranking),
        describe(ranking),
        _alternatives(ranking),
        _rivals(ranking),
        _tests(ranking),
    )
    return " ".join(sentence for part in parts for sentence in part)


def _data(ranking: Ranking) -> Iterator[str]:
    record = ranking.record
    config, data, rows = record.config, record.manifest.data, record.result["rows"]
    targets, folds = in_words(map(record.labels.column, record.targets)), config["split"]["folds"]
    source = record.source
    if test_path := config["dataset"].get("test_path"):
        source += f" and {Path(test_path).name}"
    if record.horizon:
        ahead = f"{'up to ' * record.has_paths}{counted(record.horizon, 'step')} ahead"
        yield f"We forecast {targets} {ahead} from {source}."
    else:
        classes = f" ({len(record.classes)} classes)" if record.classes else ""
        size = f"{counted(len(record.inputs), 'input')} in {counted(data.rows, 'row')}"
        yield f"We predicted {targets}{classes} from {size} of {source}."
    seeds = [run.config["seed"] for run in ranking.entries[0].group.runs]
    each = (
        f"each of {len(seeds)} seeds ({seeds[0]} to {seeds[-1]})"
        if seeds[1:]
        else f"seed {seeds[0]}"
    )
    each += f" and {config['repeats']:,} repeats" * (config["repeats"] > 1)
    unit = "forecast" if record.horizon else "row"
    if (windows := config["split"]["windows"]) > 1:
        yield (
            f"For {each}, the latest {unit}s were tested in {windows:,} successive windows, each "
            "by models that learnt only from the rows before it."
        )
    elif rows["test"]:
        which = "the latest " if record.in_time_order else "the same " * ranking.has_fixed_rows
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


def _optimisers(ranking: Ranking) -> str:
    """Return the optimisers that ran, and their effort if that is the same."""
    nets = ranking.unablated_nets
    sections = [net.record.config["pso"] for net in nets if "pso" in net.record.config]
    sizes = {(pso["particles"], pso["iterations"], pso["restarts"]) for pso in sections}
    counts = {count for net in nets for count in net.evaluations}
    text = in_words(dict.fromkeys(map(_optimiser, sections)), "or")
    if len(sizes) == 1:
        particles, iterations, restarts = sizes.pop()
        stops = counts != {particles * iterations * restarts}
        text += f", with {counted(particles, 'candidate')} in each of "
        text += f"{'up to ' * stops}{counted(iterations, 'iteration')}"
        text += f", started {restarts} times" * (restarts > 1)
    return text + (f" ({counted(counts.pop(), 'evaluation')} per run)" if len(counts) == 1 else "")


def _optimiser(pso: dict[str, Any]) -> str:
    method = str(pso["method"])
    short = "" if method in ("random", "grid") else f" ({optimiser_label(method)})"
    screens = method == "pso" and (pso.get("moves") or 1) > 1
    aid = f" in which a surrogate model chose among {pso.get('moves')} moves of each particle"
    return OPTIMISERS.get(method, method) + short + aid * screens


def _structure(ranking: Ranking) -> Iterator[str]:
    net, record = ranking.of("net")[0], ranking.record
    config, result, finals = record.config, record.result, record.config["finals"]
    pretrained = net.model == "pso-dbn"
    yield (
        "A deep belief network (DBN) was pretrained layer by layer as restricted Boltzmann "
        "machines by contrastive divergence, and fine-tuned by AdamW."
        if pretrained
        else "A multilayer net was trained by AdamW, without pretraining."
    )
    if result["search"]["trials"] > 1:
        searched = [_SETTINGS.get(key, key.replace("_", " ")) for key in result["searched"]]
        fitness = in_prose(config["fitness"]["metric"])
        yield f"Its settings ({', '.join(searched)}) were searched by {_optimisers(ranking)}."
        folds = counted(config["fitness"]["folds"], "fold")
        warm = (
            " The first iteration included built-in starting points." * config["dbn"]["warm_start"]
        )
        yield f"Fitness was the validation {fitness} on {folds} after brief training.{warm}"
        if config["fitness"].get("racing") and config["fitness"]["folds"] > 1:
            yield "Only the candidates that did best on one fold were trained on the others."
    epochs = f" for up to {finals['epochs']:,} epochs" if finals["epochs"] else ""
    name = f"Each searched net, such as {net.label}," if ranking.unablated_nets[1:] else net.label
    chosen = "the best pretrained net" if pretrained else "the best net"
    most = max(run.result["finals"]["finalists"] for run in net.group.runs)
    kept = f"Up to {most} finalists were" if most > 1 else "The best was"
    yield f"{kept} then retrained{epochs} with {counted(finals['seeds'], 'seed')} on each fold."
    yield f"{name} is {chosen} by validation error, averaged over those seeds and folds."
    if members := [_MEMBERS[k] for k in finals["members"] if k in (result.get("members") or ())]:
        yield (
            f"The ensemble is a weighted mean of {in_words(members)}, chosen greedily on "
            "out-of-fold predictions; it is reported apart, as the optimiser tunes only its nets."
        )
        if "smoothing" in result["members"]:
            yield "It is drawn towards exponential smoothing where its validation is thin."


def _rfid(ranking: Ranking) -> Iterator[str]:
    config = ranking.record.config
    widths, steps = setting(config["dbn"]["layers"]), config["pso"]["gradient_steps"]
    weights = f"The weights of a deep belief network with hidden layers of {widths} units"
    if steps and config["pso"]["particles"] == 1:
        yield f"{weights} were trained by {steps * config['pso']['iterations']:,} gradient steps."
    else:
        yield f"{weights} were searched by {_optimisers(ranking)}."
        if steps:
            yield f"Each candidate took {counted(steps, 'gradient step')} in an iteration."
    if ranking.of("ensemble"):
        yield "The nets were also blended with weighted k-nearest neighbours (WKNN)."


def _ecbo(ranking: Ranking) -> Iterator[str]:
    ecbo = ranking.record.config["ecbo"]
    polish = f", and refined by {ecbo['polish']:,} iterations of L-BFGS" if ecbo["polish"] else ""
    yield (
        f"The weights of an autoencoding classifier with {ecbo['hidden']:,} hidden units were "
        f"searched by {OPTIMISERS['ecbo']}, with {ecbo['bodies']:,} bodies for "
        f"{counted(ecbo['iterations'], 'iteration')}{polish}."
    )


def _coevolution(ranking: Ranking) -> Iterator[str]:
    config = ranking.record.config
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


def _alternatives(ranking: Ranking) -> Iterator[str]:
    arms = list({entry.arm.name: entry.arm for entry in ranking.entries}.values())
    varied = dict.fromkeys(", ".join(qualifiers(a, optimiser=False)) for a in arms if not a.without)
    if len(varied) > 1:
        yield f"That describes the first of these alternatives: {'; '.join(varied)}."
    if parts := [arm.without for arm in arms if arm.without]:
        words = dict(_ABLATED)
        if ranking.record.config["mode"] == "structure":
            words["swarm"] += " (random search with as many evaluations instead)"
        removed = in_words(words.get(part, f"the {part}") for part in parts)
        yield f"An ablation of {ranking.of('net')[0].label} took out in turn {removed}."


def _rivals(ranking: Ranking) -> Iterator[str]:
    texts = {name: text for name, (_, text) in BASELINES.items()}
    texts["mean"] = "the commonest class" if ranking.record.classes else "the training mean"
    names = []
    for model in dict.fromkeys(entry.model for entry in ranking.of("baseline")):
        text = texts.get(model, label := ranking.record.labels.model(model))
        names.append(text if label.lower() in text.lower() else f"{text} ({label})")
    yield f"The baselines were {in_words(names)}."
    if "tuned" in ranking.record.result:
        yield "Each that has settings was tuned briefly on the same folds."
    else:
        yield "They were not tuned, beyond what each chooses for itself."


def _tests(ranking: Ranking) -> Iterator[str]:
    configs = [net.record.config for net in ranking.of("net")]
    splits = {repr((config["split"], config["repeats"])) for config in configs}
    rows = {(key.seed, key.test_rows) for entry in ranking.entries for key in entry.headline}
    if len(splits) == 1 and len(rows) == len(dict(rows)):  # each seed has one set of rows
        yield "All models shared the same splits."
    yield f"Scores are given {ranking.mean_in_words}."
    if ranking.contrasts:
        kinds = {True: "signed-rank", False: "rank-sum"}
        used = in_words(
            dict.fromkeys(kinds[contrast.test.alone.paired] for contrast in ranking.contrasts), "or"
        )
        yield (
            f"Differences in {ranking.split} {in_prose(ranking.metric)} were tested by Wilcoxon's "
            f"two-sided {used} test with Holm's correction, at the {SIGNIFICANT:.0%} level; as "
            "the splits share rows, p-values are somewhat optimistic."
        )
    if ranking.has_fixed_rows:
        yield SAME_ROWS
    versions = ranking.record.manifest.attempts[-1].versions
    used = in_words(
        f"{name} {versions[key]}" for key, name in _LIBRARIES.items() if key in versions
    )
    yield f"We used {used}."


_METHODS = {"structure": _structure, "rfid": _rfid, "ecbo": _ecbo, "coevolution": _coevolution}
