"""YAML as people mean it: `1e-3` is a number, `no` can be a column, a repeated key is a mistake."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from psodbn_cli.errors import InputError

MAX_DEPTH = 20
MAX_VALUES = 100_000  # counted with aliases expanded
NO_BREAK = "\xa0"  # reads as a space in a file, as web pages indent with it; so it is written `\_`

_TAG = "tag:yaml.org,2002:"
_TEXT = _TAG + "str"
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"(?i:true|false|yes|no|on|off)",
    "merge": r"<<",
    "int": r"[-+]?(0|[1-9][0-9_]{0,30})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
}
_KEPT_AS_TEXT = {_TAG + name for name in ("bool", "int", "float")}
_SECTIONS_OF_NAMES = {"dataset", "labels", "goal", "fixed", "bounds", "whole"}
_TAGS = {_TAG + name for name in (*_PLAIN_SCALARS, "str", "seq", "map")}


class _Loader(yaml.SafeLoader):
    """Reads only _PLAIN_SCALARS as anything but text: no dates, octals or base 60."""

    def check_printable(self, data: str) -> None:
        """Let surrogates pass, as they stand for the bytes of a file name that is not UTF-8."""
        super().check_printable(data.encode(errors="replace").decode())


_Loader.yaml_implicit_resolvers = {}
for _name, _pattern in _PLAIN_SCALARS.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(rf"(?:{_pattern})\Z"), None)


class _Dumper(yaml.SafeDumper):
    """Writes lists on one line, and text that needs an escape in double quotes."""

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        return self.represent_sequence(_TAG + "seq", data, flow_style=True)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar(_TEXT, data, style='"' if NO_BREAK in data else None)


_Dumper.add_representer(list, _Dumper.represent_list)
_Dumper.add_representer(str, _Dumper.represent_str)


def dump_yaml(data: Any) -> str:
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
    return text.replace(NO_BREAK, r"\_")


def parse_yaml(text: str, source: str, under: tuple[str, ...] = ()) -> Any:
    """Return the value of `text`, which stands at the key `under`. Errors name `source`."""
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        for count, (keys, node) in enumerate(_walk(root, under, depth=len(under))):
            if count > MAX_VALUES:
                raise ValueError(f"it holds more than {MAX_VALUES:,} values, aliases included")
            if node.tag not in _TAGS:
                raise _error_at(node, f"the tag {node.tag} is not supported")
            # Columns, labels and sheets may be called no, 2020 or 1.50, and keep that spelling.
            if _SECTIONS_OF_NAMES.intersection(keys[:1]) and node.tag in _KEPT_AS_TEXT:
                node.tag = _TEXT
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{source}{_explain(error, text)}") from None
    except RecursionError:
        raise InputError(f"{source}: it is nested more than {MAX_DEPTH} deep.") from None
    except (yaml.YAMLError, ValueError, LookupError) as error:
        raise InputError(f"{source}: {str(error).splitlines()[0]}.") from None


def _walk(
    node: yaml.Node, keys: tuple[str, ...], depth: int
) -> Iterator[tuple[tuple[str, ...], yaml.Node]]:
    """Yield every value with the keys that lead to it. Keys are checked and made text."""
    if depth > MAX_DEPTH:
        raise RecursionError
    yield keys, node
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _walk(item, keys, depth + 1)
    elif isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _error_at(key, "a key must be a single word")
            if not (key.style or value.value) and re.search("[:：]", key.value):
                raise _error_at(key, f"{key.value} needs a plain colon with a space after it")
            if key.value in lines:
                name = ".".join((*keys, key.value))
                raise _error_at(key, f"{name} is given twice, first on line {lines[key.value]}")
            lines[key.value] = key.start_mark.line + 1
            if key.tag != _TAG + "merge":
                key.tag = _TEXT
            yield from _walk(value, (*keys, key.value), depth + 1)


def _error_at(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _explain(error: yaml.MarkedYAMLError, text: str) -> str:
    problem = ", ".join(filter(None, (error.context, error.problem)))
    place = ""
    if error.problem_mark and "\n" in text:
        place = f", line {error.problem_mark.line + 1}"
    hints = {
        "alias": ' Put a pattern that starts with * in quotes: "*_id".',
        "'\\t'": " Indent with spaces, not tabs.",
        "',' or": " Close each bracket, and put a name that holds one in quotes.",
        "escape": " Put a path with backslashes in single quotes.",
    }
    hint = next((hint for symptom, hint in hints.items() if symptom in problem), "")
    return f"{place}: {problem}.{hint}"
