"""A study's folder: study.json says which runs in it make up the study."""

import hashlib
import re
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from psodbn_cli.errors import InputError
from psodbn_cli.store import atomic
from psodbn_cli.store.folder import LOCK, OWNER, DamagedRunError, RunFolder

STUDY, SUMMARY, LOSSES = "study.json", "summary.csv", "losses.csv"
_LONGEST_NAME = 60  # of an alternative's folder, as Windows limits the length of a path


class Arm(BaseModel):
    """One of the alternatives that a study compares."""

    name: str
    values: dict[str, Any] = {}  # of the varied settings, by dotted key
    without: str | None = None  # in an ablation, the part that is taken out

    def folder(self, study: Path) -> Path:
        """Return the folder of its runs. A name that no file system would take gets a hash."""
        name = self.name.replace(", ", ",").replace(" ", "-")
        plain = re.sub(r"[^a-z0-9_.,=-]+", "_", name.lower())[:_LONGEST_NAME].rstrip(".")
        if plain != name:
            plain += "-" + hashlib.sha256(ascii(self.name).encode()).hexdigest()[:8]
        return study / "runs" / plain

    def run_folder(self, study: Path, seed: int) -> Path:
        return self.folder(study) / f"seed-{seed}"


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


def require_place_for_study(path: Path) -> None:
    """Refuse anything but a study's folder or an empty place."""
    if path.is_file():
        raise InputError(f"{path} is a file. Give --out a new or empty folder.")
    names = {item.name for item in path.glob("*") if item.suffix != atomic.PARTIAL}
    if STUDY not in names and names - {LOCK, OWNER}:
        raise InputError(
            f"{path} holds other files and is no study. Give --out a new or empty folder."
        )
