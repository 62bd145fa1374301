"""The alternatives of a study, as settings."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from psodbn_cli.config.loading import anchored, build_config
from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.settings import Settings, flatten, merged, override
from psodbn_cli.config.yaml_text import parse_yaml
from psodbn_cli.errors import InputError
from psodbn_cli.formatting import assignment
from psodbn_cli.store.study import Arm

MOST_ARMS, MOST_SEEDS = 200, 1000
EXAMPLE = '--vary "pso.method=[pso, gwo]"'

Varied = Mapping[str, Sequence[Any]]  # the values of each dotted key


@dataclass(frozen=True)
class Design:
    """What a user asks of a study."""

    settings: Settings  # as given, unchecked
    source: str  # where they come from, for messages
    vary: Varied
    seeds: int
    ablation: bool = False
    in_memory: bool = False  # the data is a table in memory

    def __post_init__(self) -> None:
        if not (isinstance(self.seeds, int) and 1 <= self.seeds <= MOST_SEEDS):
            raise InputError(f"seeds should be from 1 to {MOST_SEEDS:,} (got {self.seeds!r}).")
        for key, values in self.vary.items():
            if key.split(".")[0] in ("seed", "labels"):
                raise InputError(f"{key} cannot be varied: alternatives share seeds and labels.")
            if not (isinstance(values, list) and values):
                raise InputError(f"Give a list of values for {key}, as in {EXAMPLE}.")
            if any(value in values[:place] for place, value in enumerate(values)):
                raise InputError(f"A value of {key} is given twice.")
            if inner := next((other for other in self.vary if other.startswith(f"{key}.")), None):
                raise InputError(f"{inner} is part of {key}, so vary only one of them.")
        if (count := math.prod(map(len, self.vary.values()))) > MOST_ARMS:
            raise InputError(f"That makes {count:,} alternatives, and the limit is {MOST_ARMS}.")

    @property
    def varied_keys(self) -> set[str]:
        """The dotted keys that alternatives set, those within a varied section included."""
        pairs = ((key, value) for key, values in self.vary.items() for value in values)
        return {inner for key, value in pairs for inner in flatten({key: value})}

    def arms(self) -> list[Arm]:
        """Return an alternative for each combination of the varied values."""
        combinations = (
            dict(zip(self.vary, each, strict=True)) for each in product(*self.vary.values())
        )
        return [
            Arm(
                name=", ".join(assignment(*pair) for pair in values.items()) or "base",
                values=values,
            )
            for values in combinations
        ]

    def config(self, arm: Arm, settings: Settings) -> RunConfig:
        source = f"{self.source} with {arm.name}" if arm.values or arm.without else self.source
        return build_config(settings, source, self.in_memory)


def parse_varied(options: Iterable[str]) -> Varied:
    """Return the values of each `KEY=[A, B]`."""
    varied = {}
    for option in options:
        key, equals, text = option.partition("=")
        keys = tuple(part.strip() for part in key.split("."))
        if not (equals and all(keys)) or key.startswith("'"):  # cmd.exe passes such quotes on
            raise InputError(f"--vary {option}: write KEY=[A, B], as in {EXAMPLE}.")
        if (key := ".".join(keys)) in varied:
            raise InputError(f"--vary names {key} twice. Give all its values in one list.")
        varied[key] = parse_yaml(text, f"--vary {option}", under=keys)
    return varied


def with_values(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """Return the settings with these values, by dotted key."""
    changes: Settings = {}
    for key, value in values.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        changes = merged(changes, value)
    return override(settings, anchored(changes, Path()))
