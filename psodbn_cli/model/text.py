"""A model some of whose inputs are free text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from psodbn_cli.data.topics import TextInputs, Topics
from psodbn_cli.data.words import count_words
from psodbn_cli.model.ensemble import prefixed, under
from psodbn_cli.model.row_warnings import Findings, Reason
from psodbn_cli.model.table import Model
from psodbn_cli.nets.net import Arrays

UNKNOWN_WORDS = "no word that training knew"


@dataclass(frozen=True, repr=False)
class TextModel(Model):
    """Its ensemble takes the other inputs, and then the topics of each text column."""

    kind: ClassVar[str] = "text"

    topics: Sequence[Topics]  # one per text column

    def store(self) -> tuple[dict[str, Any], Arrays]:
        description, arrays = super().store()
        for number, topics in enumerate(self.topics):
            arrays |= prefixed(
                f"text/{number}", {"idf": topics.idf, "projection": topics.projection}
            )
        return description | {"words": [topics.words.tolist() for topics in self.topics]}, arrays

    @classmethod
    def _restored_fields(cls, description: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        topics = [
            Topics(np.array(words, object), **under(f"text/{number}", arrays))
            for number, words in enumerate(description["words"])
        ]
        return super()._restored_fields(description, arrays) | {"topics": topics}

    def _member_inputs(self, frame: pd.DataFrame, table: np.ndarray) -> np.ndarray:
        texts = [count_words(column) for column in self.schema.text_matrix(frame).T]
        return TextInputs(self.schema, self.topics).matrix(table, texts)

    def _findings(self, table: np.ndarray, x: np.ndarray) -> Findings:
        found, start = super()._findings(table, x), len(self.schema.inputs) - len(self.topics)
        for column, topics in zip(self.schema.texts, self.topics, strict=True):
            stop = start + topics.projection.shape[1]
            written = ~np.isnan(table[:, self.schema.inputs.index(column)])
            if stop > start:  # or else the column plays no part
                found[Reason(UNKNOWN_WORDS, column.name)] = written & ~x[:, start:stop].any(axis=1)
            start = stop
        return found
