"""Arithmetic on columns and numbers, such as `Water (kg) <= 0.5 * Cement`.

Names and numbers are replaced by placeholders, and what is left is parsed into a tree of the few
operations below. Nothing is executed as code.
"""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import itemgetter
from typing import Any, Self

import numpy as np

from psodbn_cli.data.names import find, fold, tidy
from psodbn_cli.errors import InputError

Columns = Mapping[str, np.ndarray]
Names = Mapping[str, "Formula | str"]  # a text says why a formula may not read that name

MOST_TOKENS, MOST_DEPTH = 800, 300
FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.absolute,
    "exp": np.exp,
    "ln": np.log,
    "log": np.log,
    "log10": np.log10,
    "max": np.maximum,
    "min": np.minimum,
    "sqrt": np.sqrt,
}
_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.GtE: ">=", ast.Gt: ">"}
_SIGNS = {sign: sign for sign in ("**", "<=", ">=", "==", *"+-*/(),<>")}
_SIGNS |= {"^": "**", "=": "==", "≤": "<=", "≥": ">=", "×": "*", "·": "*", "÷": "/", "−": "-"}
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # as Chinese keyboards type
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?"


@dataclass(frozen=True)
class Formula:
    """Arithmetic that can be called on columns by name."""

    text: str
    names: tuple[str, ...]  # of the columns that it reads
    _evaluate: Callable[[Columns], Any]

    @classmethod
    def of_column(cls, name: str) -> Self:
        return cls(name, (name,), itemgetter(name))

    def __call__(self, columns: Columns) -> np.ndarray:
        """Return its values, which are NaN or infinite where it is undefined."""
        with np.errstate(all="ignore"):
            return np.asarray(self._evaluate(columns), float)


@dataclass(frozen=True)
class Comparison:
    """The demand that `gap` be below zero, at most zero, or zero."""

    gap: Formula
    relation: str  # <, <= or ==


def parse_formula(text: str, known: Names, key: str) -> Formula:
    """Parse arithmetic on the `known` names. Errors begin with `key`, the setting that holds it."""
    parser = _Parser(text, known, key)
    return parser.formula(parser.tree)


def parse_comparisons(text: str, known: Names, key: str) -> list[Comparison]:
    """Parse a comparison, or a chain of them such as `1 < a / b < 2`."""
    parser = _Parser(text, known, key)
    tree, comparisons = parser.tree, []
    if not isinstance(tree, ast.Compare):
        raise parser.error("compares nothing. Use <, <=, ==, >= or >")
    for sign, sides in zip(tree.ops, pairwise([tree.left, *tree.comparators]), strict=True):
        relation = _RELATIONS[type(sign)]
        less, more = sides[::-1] if ">" in relation else sides
        gap = parser.formula(ast.BinOp(less, ast.Sub(), more))
        if not gap.names:
            raise parser.error("has a part without any column")
        comparisons.append(Comparison(gap, relation.replace(">", "<")))
    return comparisons


class _Parser:
    def __init__(self, text: str, known: Names, key: str) -> None:
        self._text, self._known, self._key = tidy(text), known, key
        self._leaves: dict[str, Formula | float] = {}  # by placeholder
        tokens = self._tokens(self._text.translate(_FULL_WIDTH))
        try:
            self.tree = ast.parse(" ".join(tokens), mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            raise self.error(
                "cannot be read. Check its brackets and signs, write a product with *, and put "
                "the whole in quotes if it holds a comma"
            ) from None

    def error(self, problem: str) -> InputError:
        return InputError(f"{self._key}: {self._text[:200]!r} {problem}.")

    def formula(self, tree: ast.expr) -> Formula:
        leaves = (self._leaves.get(n.id) for n in ast.walk(tree) if isinstance(n, ast.Name))
        names = tuple(
            dict.fromkeys(n for leaf in leaves if isinstance(leaf, Formula) for n in leaf.names)
        )
        return Formula(self._text, names, self._compiled(tree, 0))

    def _tokens(self, text: str) -> list[str]:
        """Split the text. Of the names that fit at a place, the longest is taken."""
        folded = fold(text)
        present = sorted(
            (n for n in self._known if fold(n) and fold(n) in folded), key=len, reverse=True
        )
        spellings = [_spelling(name) for name in present if not re.fullmatch(_NUMBER, name)]
        pattern = "|".join(
            [
                r"`(?P<quoted>[^`]*)`",
                rf"(?P<function>{'|'.join(FUNCTIONS)}) ?(?=\()",
                rf"(?P<name>{'|'.join(spellings) or '(?!)'})",
                rf"(?P<number>{_NUMBER})",
                rf"(?P<sign>{'|'.join(map(re.escape, _SIGNS))})",
                r"(?P<unknown>\w+(?: \w+)*|\S)",
            ]
        )
        matches = list(re.finditer(pattern, text, re.IGNORECASE))
        if len(matches) > MOST_TOKENS:
            raise self.error(f"has more than {MOST_TOKENS} parts")
        return [self._token(str(match.lastgroup), match[str(match.lastgroup)]) for match in matches]

    def _token(self, kind: str, text: str) -> str:
        """Return a token as Python writes it, with a placeholder for a name or a number."""
        if kind == "sign":
            return _SIGNS[text]
        if kind == "unknown" and text.lower().split()[0] in ("and", "or"):
            raise self.error("joins comparisons. List each by itself, and all of them will hold")
        if kind == "function":
            return text.lower()
        if kind == "unknown" and not re.match(r"[^\W\d]", text):
            raise self.error(f"has {text!r}, which is no column, number or sign of arithmetic")
        if kind == "number" and text in self._known:
            raise self.error(
                f"has {text}, which is also a column. Write `{text}` for the column, or "
                f"{text}e0 for the number"
            )
        leaf = (
            float(text) if kind == "number" else self._known[find(text, [*self._known], self._key)]
        )
        if isinstance(leaf, str):
            raise self.error(leaf)
        self._leaves[placeholder := f"leaf{len(self._leaves)}"] = leaf
        return placeholder

    def _compiled(self, tree: ast.expr, depth: int) -> Callable[[Columns], Any]:
        if depth > MOST_DEPTH:
            raise self.error("is too long, or nested too deeply")
        match tree:
            case ast.Name(placeholder) if placeholder in self._leaves:
                leaf = self._leaves[placeholder]
                return leaf if isinstance(leaf, Formula) else lambda _: leaf
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                function, operands = _OPERATORS[type(sign)], [operand]
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                function, operands = _OPERATORS[type(sign)], [left, right]
            case ast.Call(ast.Name(name), operands, []) if name in FUNCTIONS:
                function = FUNCTIONS[name]
                if min(len(operands), 2) != function.nin:
                    raise self.error(f"gives {name} {len(operands)} value(s)")
            case _:
                raise self.error("is no arithmetic. Write a product with *, and 0.5 for 0,5")
        first, *others = [self._compiled(operand, depth + 1) for operand in operands]
        if not others:
            return lambda columns: function(first(columns))
        return lambda columns: reduce(function, [part(columns) for part in others], first(columns))


def _spelling(name: str) -> str:
    """Return a pattern for a name, whatever its spaces and underscores."""
    words = re.findall(r"[^\W_]+|[^\s_]", tidy(name).translate(_FULL_WIDTH))
    return "[ _]*".join(map(re.escape, words)) + r"(?!\w)" * words[-1].isalnum()
