"""Free text: telling it from labels, and counting its words."""

from __future__ import annotations

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from psodbn_cli.data.cells import MISSING, end_numbers, is_numeric, sample_cells

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PROSE_WORDS = 5  # in the average cell; names, places and written dates have fewer

# Chinese and Japanese leave no spaces, so their characters and pairs of them stand for words.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]{{2,}}|[{_UNSPACED}]")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_LETTERS = re.compile(rf"[^\W\d_{_UNSPACED}]{{2,}}|[{_UNSPACED}]{{2}}")


@dataclass(frozen=True, eq=False)
class WordCounts:
    words: np.ndarray  # sorted, so that a word's rank among others depends on no further text
    counts: csr_array  # (texts, words)


def is_prose(cells: pd.Series) -> bool:
    """Tell whether a column holds sentences, most of them different."""
    if is_numeric(cells) or end_numbers(cells) is not None:
        return False
    written = sample_cells(cells).astype("string[pyarrow]").dropna()
    written = written[written.str.strip() != ""]
    if written.nunique() <= len(written) / 2:
        return False
    some = written.iloc[:: 1 + len(written) // 50]
    return bool(np.mean([len(_LETTERS.findall(text[:1000])) for text in some]) >= PROSE_WORDS)


def plain_texts(cells: pd.Series, missing: Collection[str] = ()) -> np.ndarray:
    """Return the cells as strings in one letter case and spacing; empty where missing."""
    absent = MISSING | {word.casefold() for word in missing}
    texts = (
        " ".join(unicodedata.normalize("NFKC", text).casefold().split())
        for text in cells.astype("string[pyarrow]").fillna("").tolist()
    )
    return np.array(["" if text in absent else text for text in texts], object)


def text_codes(texts: np.ndarray) -> np.ndarray:
    """Return a number that equal texts share, NaN for an empty one.

    It serves to compare rows only.
    """
    return np.where(texts == "", np.nan, pd.util.hash_array(texts) >> 11)  # exact in a float


def count_words(texts: Iterable[str]) -> WordCounts:
    """Count how often each word occurs in each text."""
    from scipy.sparse import csr_array

    seen: dict[str, int] = {}
    columns, counts, ends = array("i"), array("f"), [0]
    for text in texts:
        found = Counter(_WORD.findall(text) + ([] if text.isascii() else _PAIR.findall(text)))
        columns.extend([seen.setdefault(word, len(seen)) for word in found])
        counts.extend(found.values())
        ends.append(len(columns))
    words = np.array([*seen], object)
    order = np.argsort(words)
    table = csr_array((counts, np.argsort(order)[columns], ends), (len(ends) - 1, len(words)))
    return WordCounts(words[order], table.sorted_indices())
