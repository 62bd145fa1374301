"""A saved model as one ONNX graph: raw columns in, original units out."""

import json
from contextlib import suppress

import numpy as np

from psodbn_cli.data.cells import MISSING
from psodbn_cli.data.encoding import Encoder
from psodbn_cli.data.features import BLANK, Features
from psodbn_cli.data.schema import Schema
from psodbn_cli.data.targets import TargetScale, Transform
from psodbn_cli.errors import InputError
from psodbn_cli.model.calibrated import Calibrated
from psodbn_cli.model.ensemble import Ensemble, Member
from psodbn_cli.model.graph import Graph
from psodbn_cli.model.heads import Head
from psodbn_cli.model.locator import Locator
from psodbn_cli.model.neighbours import DIRECTION_POWER, TOUCHING, Blend, Blended, Neighbours
from psodbn_cli.model.nets import NetEnsemble
from psodbn_cli.model.table import Model
from psodbn_cli.nets.net import Net

ZERO, ONE = np.zeros((), np.float32), np.ones((), np.float32)


def to_onnx(model: Model, wide: type[np.floating] = np.float64) -> bytes:
    """Return a graph from `inputs` (rows, columns) to `predicted` (rows, targets) of type `wide`.

    Categories come in as text, in a second input. A classifier gives `probabilities`
    (rows, classes) and `label` (rows) instead.
    """
    _require_rows(model)
    schema, graph = model.schema, Graph(wide, len(model.schema.inputs))
    x = _matrix(graph, schema)
    if isinstance(model, Locator):
        outputs = _located(graph, model, x)
    else:
        outputs = _member(graph, model.ensemble, x)
    if schema.classes:
        graph.output("probabilities", outputs, wide, len(schema.classes))
        labels = np.array(schema.classes, object)
        graph.output("label", graph("Gather", labels, _classes(graph, schema, outputs)), object)
    else:
        graph.output("predicted", outputs, wide, len(schema.targets))
    names = {
        **graph_inputs(schema),
        "dates": [column.name for column in schema.inputs if column.kind == "date"],
        "targets": schema.targets,
        "classes": schema.classes,
    }
    metadata = {key: json.dumps(value, ensure_ascii=False) for key, value in names.items() if value}
    return graph.model(metadata).SerializeToString()


def graph_inputs(schema: Schema) -> dict[str, list[str]]:
    """Return the columns of each input of the graph: `inputs` (numbers) and `categories` (text)."""
    inputs = {
        "inputs": [column.name for column in schema.inputs if column.kind != "category"],
        "categories": [column.name for column in schema.inputs if column.kind == "category"],
    }
    return {name: columns for name, columns in inputs.items() if columns}


def _require_rows(model: Model) -> None:
    if model.kind not in (Model.kind, Locator.kind):
        raise InputError(
            f"ONNX export takes numbers, dates and categories row by row, and this is a "
            f"{model.kind} model. Use `psodbn predict`, or `psodbn_cli.load_model` in Python."
        )


def _matrix(graph: Graph, schema: Schema) -> str:
    """Add the graph's inputs, and the operators of `Schema.matrix`."""
    names, missing, parts = graph_inputs(schema), schema.conventions.missing, []
    if "inputs" in names:
        x = graph.input("inputs", len(names["inputs"]))
        for code in missing:
            with suppress(ValueError):  # a word cannot occur in a matrix of numbers
                x = graph(
                    "Where", graph("Equal", x, graph.numbers(float(code))), graph.numbers(np.nan), x
                )
        parts.append(x)
    if "categories" in names:
        labels = graph.input("categories", len(names["categories"]), object)
        blanks = {spelling(word) for word in MISSING for spelling in (str, str.upper, str.title)}
        for place, column in enumerate(c for c in schema.inputs if c.kind == "category"):
            codes = dict.fromkeys([*sorted(blanks), "NaN", *missing], np.nan)
            codes |= {level: float(code) for code, level in enumerate(column.levels)}
            parts.append(
                graph.cast(graph.lookup(graph.columns(labels, [place]), codes, -1.0), graph.wide)
            )
    given = [name for columns in names.values() for name in columns]
    order = [given.index(column.name) for column in schema.inputs]
    return graph.columns(graph("Concat", *parts, axis=1), order)


def _classes(graph: Graph, schema: Schema, probabilities: str) -> str:
    """Add the operators of `Schema.predicted_classes`."""
    if schema.positive is None or schema.threshold is None:
        return graph("ArgMax", probabilities, axis=1, keepdims=0)
    positive, other = (np.array(code, np.int64) for code in (schema.positive, 1 - schema.positive))
    probability = graph("Gather", probabilities, positive, axis=1)
    reached = graph("GreaterOrEqual", probability, graph.numbers(schema.threshold))
    return graph("Where", reached, positive, other)


def _located(graph: Graph, model: Locator, x: str) -> str:
    """Add the operators of `Locator.predict` on a wide table. A row not heard gets NaN."""
    hearing, scale, wide = model.reception.hearing, model.signal_range, graph.numbers
    heard = graph("And", graph("Greater", x, wide(hearing.low)), scale.ceiling > 0)
    heard = graph("And", heard, graph("LessOrEqual", x, wide(hearing.high)))
    for code in hearing.codes:
        heard = graph("And", heard, graph("Not", graph("Equal", x, wide(code))))
    above = graph("Where", heard, graph("Sub", x, wide(scale.floor)), wide(0))
    strengths = graph("Min", graph("Max", above, wide(0)), wide(scale.ceiling))
    positions = _member(graph, model.ensemble, strengths)
    if model.zones and model.zone_classifier:
        likeliest = graph(
            "ArgMax", _member(graph, model.zone_classifier, strengths), axis=1, keepdims=0
        )
        graph.output(
            "zone", graph("Gather", np.array(model.zones.levels, object), likeliest), object
        )
    readers = graph("ReduceSum", graph.cast(heard, np.float32), _axes(1))
    return graph("Where", graph("Greater", readers, ZERO), positions, wide(np.nan))


def _blended(graph: Graph, blend: Blend, known: Neighbours, strengths: str, estimates: str) -> str:
    """Add `Neighbours.match` and `Blend` in float64, since a close match's distance cancels."""
    queries, references = graph.cast(strengths, np.float32), known.strengths
    queries, k = graph.cast(queries, np.float64), min(blend.k, len(references))
    if known.by_direction:
        powers = graph("Pow", queries, np.array(DIRECTION_POWER))
        lengths = graph("Max", graph("ReduceL2", powers, axes=[1]), np.array(np.finfo(float).tiny))
        queries = graph.cast(graph.cast(graph("Div", powers, lengths), np.float32), np.float64)
    squares = graph("MatMul", queries, graph.cast(-2 * references.T, np.float64))
    squares = graph("Add", squares, np.square(references.astype(float)).sum(1))
    squares, nearest = graph.several(2, "TopK", squares, np.array([k], np.int64), largest=0)
    squares = graph("Add", squares, graph("ReduceSumSquare", queries, axes=[1]))
    distances = graph("Sqrt", graph("Max", squares, np.array(0.0)))
    positions = graph("Gather", known.positions.astype(float), nearest)  # (rows, k, axes)
    weights = graph("Div", np.array(1.0), graph("Add", distances, np.array(TOUCHING)))
    weights = graph("Div", weights, graph("ReduceSum", weights, _axes(1)))
    weighted = graph("Mul", graph("Unsqueeze", weights, _axes(2)), positions)
    wknn = graph.cast(graph("ReduceSum", weighted, _axes(1), keepdims=0), graph.wide)
    pull = graph("Mul", graph("Sub", wknn, estimates), graph.numbers(blend.share))
    close = graph("Less", graph.columns(distances, [0]), np.array(float(blend.reach)))
    first = graph.cast(graph("Gather", positions, np.array(0, np.int64), axis=1), graph.wide)
    return graph("Where", close, first, graph("Add", estimates, pull))


def _member(graph: Graph, member: Member, x: str) -> str:
    if isinstance(member, NetEnsemble):
        return _nets(graph, member, x)
    if isinstance(member, Blended):
        estimates = _member(graph, member.member, x)
        return _blended(graph, member.blend, member.neighbours, x, estimates)
    if isinstance(member, Calibrated):
        odds = graph("Pow", _member(graph, member.member, x), graph.numbers(member.power))
        return graph("Div", odds, graph("ReduceSum", odds, _axes(1)))
    if isinstance(member, Head):
        units = _encoded(graph, member.inputs.encoder, x)
        if member.inputs.dbn:
            top = graph.cast(_nets(graph, member.inputs.dbn, x), np.float32)
            units = graph("Concat", units, top, axis=1)
        return _decoded(graph, member.targets, member.write(graph, units))
    if isinstance(member, Ensemble):
        shares = np.divide(member.weights, np.sum(member.weights))
        terms = [
            graph("Mul", _member(graph, part, x), graph.numbers(share))
            for part, share in zip(member.members, shares, strict=True)
        ]
        return graph("Sum", *terms)
    raise InputError(f"ONNX export does not cover a member of the kind {member.kind!r}.")


def _nets(graph: Graph, ensemble: NetEnsemble, x: str) -> str:
    shared = dict.fromkeys(member.preprocessing for member in ensemble.members)
    units = {entry: _encoded(graph, entry.encoder, x) for entry in shared}
    weights, total = sum(member.weight for member in ensemble.members), None
    for member in ensemble.members:
        outputs = _net(graph, member.net, units[member.preprocessing])
        outputs = _decoded(graph, member.preprocessing.targets, outputs)
        share = graph("Mul", outputs, graph.numbers(member.weight / weights))
        total = graph("Add", total, share) if total else share
    assert total
    return total


def _encoded(graph: Graph, encoder: Encoder, x: str) -> str:
    """Add the operators of `Encoder.__call__`."""
    features, wide = encoder.features, graph.numbers
    if features.domain is not None:
        bounds = np.repeat([[-np.inf], [np.inf]], graph.width, axis=1)
        bounds[:, features.numeric] = features.domain
        beyond = graph(
            "Or", graph("Less", x, wide(bounds[0])), graph("Greater", x, wide(bounds[1]))
        )
        x = graph("Where", beyond, wide(np.nan), x)
    if not len(features.numeric):
        units = graph.cast(_indicators(graph, features, x), np.float32)
        return graph("Sub", units, encoder.centre.astype(np.float32))
    raw = graph.columns(x, features.numeric)
    known = graph("Equal", raw, raw)
    numbers = graph("Sub", _compressed(graph, features.limits, raw), wide(encoder.origin))
    numbers = graph("Where", known, graph("Div", numbers, wide(encoder.scale)), wide(encoder.fill))
    if encoder.power != 1:
        numbers = graph("Pow", numbers, wide(encoder.power))
    if encoder.knots.size:
        numbers = _quantile_map(graph, encoder.knots, numbers)
    parts = [numbers := graph.cast(numbers, np.float32)]
    if len(features.indicated):
        parts.append(graph.cast(_indicators(graph, features, x), np.float32))
    if len(encoder.ramp_start):
        ramps = graph.columns(numbers, encoder.sources[len(features) :])
        ramps = graph("Sub", ramps, encoder.ramp_start.astype(np.float32))
        ramps = graph("Mul", ramps, encoder.ramp_slope.astype(np.float32))
        parts.append(graph("Clip", ramps, ZERO, ONE))
    return graph("Sub", graph("Concat", *parts, axis=1), encoder.centre.astype(np.float32))


def _indicators(graph: Graph, features: Features, x: str) -> str:
    cells = graph.columns(x, features.indicated)
    blank = graph("And", graph("Not", graph("Equal", cells, cells)), features.levels == BLANK)
    return graph("Or", blank, graph("Equal", cells, graph.numbers(features.levels)))


def _compressed(graph: Graph, limits: np.ndarray, raw: str) -> str:
    """Add the operators of `Features.numbers` and `compress`."""
    (low, high, margin), one = map(graph.numbers, limits), graph.numbers(1)
    ends = graph("Min", graph("Max", raw, low), high)
    excess = graph("Sub", raw, ends)
    margins = graph("Div", graph("Abs", excess), np.where(margin > 0, margin, one))
    left = graph("Div", margin, graph("Add", graph("Log", graph("Add", margins, one)), one))
    return graph("Add", ends, graph("Mul", graph("Sign", excess), graph("Sub", margin, left)))


def _quantile_map(graph: Graph, knots: np.ndarray, numbers: str) -> str:
    """Add the quantile map as a sum of clipped segments, since ONNX cannot interpolate."""
    values, shifts, wide = knots[0], knots[1] - knots[0], graph.numbers
    widths, last = np.diff(values), _axes(2)
    slopes = np.divide(np.diff(shifts), widths, out=np.zeros_like(widths), where=widths > 0)
    passed = graph("Sub", graph("Unsqueeze", numbers, last), wide(values[:, :-1]))
    passed = graph("Min", graph("Max", passed, wide(0)), wide(widths))
    rise = graph("ReduceSum", graph("Mul", passed, wide(slopes)), last, keepdims=0)
    return graph("Add", numbers, graph("Add", rise, wide(shifts[:, 0])))


def _net(graph: Graph, net: Net, inputs: str) -> str:
    """Add one net's forward pass, on (rows, units)."""
    arrays, depth, units = net.arrays, len(net.hidden), inputs

    def dense(below: str, weight: str, bias: str) -> str:
        return graph("Gemm", below, arrays[weight], arrays[bias][:, 0], transB=1)

    if "attention" in arrays:
        columns = len(arrays["attention"])
        logits = dense(graph.columns(inputs, range(columns)), "attention", "attention_bias")
        gates = graph("Mul", graph("Softmax", logits, axis=1), np.array(columns, np.float32))
        units = graph("Mul", inputs, graph.columns(gates, net.sources))
    for layer, width in enumerate(net.hidden):
        above = _activated(graph, net.activation, dense(units, f"weight{layer}", f"bias{layer}"))
        if net.residual and layer:  # a negative padding cuts
            padding = np.array([0, 0, 0, width - net.hidden[layer - 1]], np.int64)
            above = graph("Add", above, graph("Pad", units, padding))
        units = above
    outputs = dense(units, f"weight{depth}", f"bias{depth}")
    if (linear := arrays.get("linear")) is not None:
        straight = graph("MatMul", graph.columns(inputs, range(linear.shape[1])), linear.T)
        outputs = graph("Add", outputs, straight)
    return outputs


def _activated(graph: Graph, activation: str, pre_activation: str) -> str:
    if activation == "silu":
        return graph("Mul", pre_activation, graph("Sigmoid", pre_activation))
    return graph(activation.capitalize(), pre_activation)


def _decoded(graph: Graph, targets: TargetScale, outputs: str) -> str:
    if targets.classes:
        return graph.cast(graph("Softmax", outputs, axis=1), graph.wide)
    scaled = graph("Mul", graph.cast(outputs, graph.wide), graph.numbers(targets.gain))
    values = graph("Add", scaled, graph.numbers(targets.mean))
    if targets.floored:
        floors = np.where(np.isin(range(targets.outputs), targets.floored), 0, -np.inf)
        values = graph("Max", values, graph.numbers(floors))
    columns = [
        _inverted(graph, transform, graph.columns(values, [target]))
        for target, transform in enumerate(targets.transforms)
    ]
    return graph("Concat", *columns, axis=1) if columns else values


def _inverted(graph: Graph, transform: Transform, values: str) -> str:
    """Add the operators of `Transform.backward`. Runtimes have no Sinh for float64."""
    if transform.name != "log":
        return values
    wide = graph.numbers
    values = graph("Min", graph("Max", values, wide(transform.low)), wide(transform.high))
    twice = graph("Sub", graph("Exp", values), graph("Exp", graph("Neg", values)))
    return graph("Mul", twice, wide(transform.width / 2))


def _axes(axis: int) -> np.ndarray:
    return np.array([axis], np.int64)
