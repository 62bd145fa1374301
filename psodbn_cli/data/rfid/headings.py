"""Finding a survey's tag, reader, signal, time and coordinate columns by their usual names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from psodbn_cli.config.rfid import SurveyConfig
from psodbn_cli.data.names import find, fold, listed, locate, select
from psodbn_cli.errors import InputError

# Patterns for folded names without their units; the earlier one wins.
_TAG = ("(tag)?epc(id|hex|code)?", "tag(id|no|name|number|code)?|标签(id|号|编号)?", "[tu]?id")
_READER = (
    "(reader|gateway|anchor|receiver|ap)(id|no|name|number)?|hostname|bssid|(读写|阅读)器(id|号)?",
)
_ANTENNA = ("ant(enna)?(id|no|port|number)?|天线(id|号)?",)
_RSSI = ("(peak|mean|avg)?rssi?(dbm|value)?", "signal(strength)?|strength|dbm|信号强度")
_TIME = ("timestamp|datetime|时间戳?", "(read)?time(s|ms)?|ts?", "date")
_PER_SECOND = {r"(ms|msec|millis|milliseconds)\W*$": 1e3, r"([uμ]s|microseconds)\W*$": 1e6}
_AXES = (
    [f"(pos|position|true|ref|tag|coord)?{a}(pos|coord|coordinate|坐标)?(m|cm|mm)?" for a in "xyz"],
    ["east(ing)?", "north(ing)?", "height|altitude|elevation"],
    ["lon|lng|long|longitude", "lat|latitude", "height|altitude|elevation"],
)
_SIGNAL = re.compile(r"rss|signal|reader|antenna|信号|天线|^(ant|w?ap|r|a)\d")


@dataclass(frozen=True)
class Headings:
    """Column names. A table is a read log if it has a `reader` and an `rssi`."""

    tag: str | None = None
    reader: tuple[str, ...] = ()
    rssi: str | None = None
    time: str | None = None

    @property
    def is_log(self) -> bool:
        return bool(self.reader and self.rssi)

    @classmethod
    def of(cls, columns: Sequence[str], config: SurveyConfig) -> "Headings":
        """Find them in a training table, which must have every column that the config names."""
        keys = ("tag", "rssi", "time")
        named = {k: find(n, columns, f"dataset.{k}") for k in keys if (n := getattr(config, k))}
        reader = tuple(select(config.reader, columns, "dataset.reader"))
        found = cls(reader=reader, **named).within(columns)
        if (config.reader or config.rssi) and not found.is_log:
            key = "rssi" if found.reader else "reader"
            raise InputError(f"a read log needs dataset.{key} too. There are: {listed(columns)}.")
        return found

    def within(self, columns: Sequence[str]) -> "Headings":
        """Find these columns in another table, or else those with the usual names."""
        return _within(self, tuple(columns))


@lru_cache(8)  # every prediction asks several times, and a survey has hundreds of columns
def _within(known: Headings, columns: tuple[str, ...]) -> Headings:
    def same(*names: str | None) -> tuple[str, ...]:
        found = locate([name for name in names if name], columns)
        return tuple(columns[found[name]] for name in names if name in found)

    tag = same(known.tag) or _usual(_TAG, columns)
    reader = same(*known.reader) or _usual(_READER, columns) + _usual(_ANTENNA, columns)
    rssi = same(known.rssi) or _usual(_RSSI, columns)
    time = same(known.time) or _usual(_TIME, columns)
    if not (reader and rssi):
        reader = rssi = ()
    return Headings(_only(tag), reader, _only(rssi), _only(time))


def axes_among(columns: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each set of columns that is named like coordinates, the usual x, y and z first."""
    sets = [[_usual([axis], columns) for axis in axes] for axes in _AXES]
    return [x + y + z for x, y, z in sets if x and y]


def date_among(columns: Sequence[str]) -> str | None:
    return _only(_usual(["date|日期"], columns))


def ticks_per_second(name: str) -> float:
    """Return how many units of a time column make a second, by the unit in its name."""
    return next((ticks for unit, ticks in _PER_SECOND.items() if re.search(unit, fold(name))), 1)


def named_like_a_signal(name: str) -> bool:
    return _SIGNAL.search(_bare(name)) is not None


def named_as_a_strength(name: str) -> bool:
    """Tell whether a name leaves no doubt that its column holds signals, unlike `A1`."""
    return re.search("rssi|(?<![a-z])rss|dbm|signal.?strength|信号强度", name.lower()) is not None


def _usual(patterns: Sequence[str], columns: Sequence[str]) -> tuple[str, ...]:
    """Return the column that fits best, if any does."""
    bare = [_bare(name) for name in columns]
    for pattern in patterns:
        for name, spelling in zip(columns, bare, strict=True):
            if re.fullmatch(pattern, spelling):
                return (name,)
    return ()


def _only(names: tuple[str, ...]) -> str | None:
    return names[0] if names else None


def _bare(name: str) -> str:
    return re.sub(r"[(\[].*|/.*|[-.#]", "", fold(name))
