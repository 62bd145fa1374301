"""Errors that reach the user as a message and an exit code, and the library's warnings."""

import inspect
import warnings


class PsodbnError(Exception):
    """The work failed. The message says why and what to do."""

    exit_code = 1


class InputError(PsodbnError):
    """A config, data file or argument has to change."""

    exit_code = 2


class DivergedError(PsodbnError):
    """No net is left to go on with. The same settings would fail again, so resuming is no use."""


class WildValueWarning(UserWarning):
    """An input lies far beyond the training range, and the `warning` column was not asked for."""


class ReaderWarning(UserWarning):
    """Readers are absent or seem to have failed, or the times of their reads cannot be used."""


class ForecastWarning(UserWarning):
    """A forecast ignores some of the given values, or rests on inputs unlike the training data."""


class ExtrapolatedIntervalWarning(UserWarning):
    """The level of an interval is higher than the model's validation rows can show."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning that points at the nearest caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
