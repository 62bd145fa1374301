"""A study's folder: study.json says which runs in it make up the study."""

import hashlib
import re
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from psodbn_cli.store.folder import DamagedRunError, RunFolder

STUDY, SUMMARY, LOSSES = "study.json", "summary.csv", "losses.csv"
_LONGEST_NAME = 60  # of an alternative's folder, as Windows limits the length of a path


class Arm(BaseModel):
    """One of the alternatives that a study compares."""

    name: str
    values: dict[str, Any] = {}  # of the varied settings, by dotted key
    without: str | None = None  # in an ablation, the part that is taken out

    def run_folder(self, study: Path, seed: int) -> Path:
        """Return the folder of one run. A name that not every file system takes gets a hash."""
        name = self.name.replace(", ", ",").replace(" ", "-")
        plain = re.sub(r"[^a-z0-9_.,=-]+", "_", name.lower())[:_LONGEST_NAME].rstrip(".")
        if plain != name:
            plain += "-" + hashlib.sha256(ascii(self.name).encode()).hexdigest()[:8]
        return study / "runs" / plain / f"seed-{seed}"


class StudyManifest(BaseModel):
    arms: list[Arm] = Field(min_length=1)
    seeds: list[int] = Field(min_length=1)
    notes: list[str] = []  # on settings that the study changed, and ablations that it left out

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        try:
            return cls.model_validate(folder.read_json(STUDY))
        except ValidationError as error:
            raise DamagedRunError(folder.path / STUDY, "is not as a study writes it") from error

    def write(self, folder: RunFolder) -> None:
        folder.write_json(STUDY, self.model_dump())
