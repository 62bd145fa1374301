"""The `simulator:` section: a room, its readers and its radio."""

import math
from itertools import product
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from psodbn_cli.config.section import Section, as_list, one_message

Length = Annotated[float, Field(gt=0, le=10_000)]
Count = Annotated[int, Field(ge=1, strict=True)]
Place = tuple[float, ...]
Surface = Literal["ceiling", "walls", "floor"]

USUAL_READERS = {2: 8, 3: 16}  # the most that have usual places, by the room's axes


class WarehouseConfig(Section):
    """Lengths are in metres, strengths in dBm."""

    room: tuple[Length, ...] = Field((10.0, 10.0, 4.0), min_length=2, max_length=3)
    readers: Annotated[
        Count | tuple[Place, ...],
        one_message("give a count, or places as [[0, 0, 0], [10, 0, 4], …]"),
    ] = 4
    mounts: Annotated[  # where `place` may put readers
        Annotated[tuple[Surface, ...], Field(min_length=1)]
        | Annotated[tuple[Place, ...], Field(min_length=1, max_length=10_000)],
        BeforeValidator(as_list),
        one_message("give some of ceiling, walls and floor, or places as [[0, 0, 4], …]"),
    ] = ("ceiling", "walls")
    spacing: float = Field(1.0, ge=0.001)  # of the reference grid
    samples: int = Field(3, ge=1)  # fingerprints per reference point
    test_tags: int = Field(500, ge=1, le=100_000)

    power: float = Field(-40.0, ge=-100, le=-20)  # P₀, at 1 m
    exponent: float = Field(2.2, gt=0, le=10)  # n
    sigma: float = Field(2.0, ge=0, le=50)  # σ of one read, in dB
    reads: int = Field(10, ge=1)  # averaged in a fingerprint
    sensitivity: float = Field(-90.0, ge=-140, le=-20)  # a weaker mean is not heard

    @model_validator(mode="after")
    def _readers_fit_the_room(self) -> Self:
        if isinstance(self.readers, int):
            if self.readers > (most := USUAL_READERS[len(self.room)]):
                raise ValueError(f"for more than {most} readers, list their places")
        elif any(len(place) != len(self.room) for place in self.readers):
            raise ValueError(f"each reader needs {len(self.room)} coordinates, as the room has")
        for place in self.mounting_points:
            if len(place) != len(self.room):
                raise ValueError(
                    f"each of mounts needs {len(self.room)} coordinates, as the room has"
                )
            if not all(0 <= value <= side for value, side in zip(place, self.room, strict=True)):
                raise ValueError(
                    f"the mount at {list(place)} is outside the room, "
                    f"which reaches from 0 to {list(self.room)}"
                )
        return self

    @property
    def mounting_points(self) -> list[Place]:
        """The distinct places in `mounts`, or none if it names surfaces."""
        return [place for place in dict.fromkeys(self.mounts) if isinstance(place, tuple)]

    @property
    def noise(self) -> float:
        """The SD of a fingerprint's mean signal."""
        return self.sigma / math.sqrt(self.reads)

    @property
    def places(self) -> tuple[Place, ...]:
        """Where the readers are."""
        if not isinstance(self.readers, int):
            return self.readers
        return tuple(
            tuple(share * side for share, side in zip(place, self.room, strict=True))
            for place in _usual_places(len(self.room))[: self.readers]
        )


def _usual_places(axes: int) -> list[Place]:
    """Return corners and then middles of walls, at alternating heights, as shares of the room."""
    outline = [(0, 0), (1, 0), (1, 1), (0, 1), (0.5, 0), (0.5, 1), (0, 0.5), (1, 0.5)]
    if axes == 2:
        return list(outline)
    return [(*spot, (n + turn) % 2) for turn, (n, spot) in product((0, 1), enumerate(outline))]
