"""How a run tells its display what it is doing."""

from typing import Protocol


class Progress(Protocol):
    def say(self, message: str) -> None:
        """Show a sentence that stays on the screen."""

    def stage(self, name: str, total: float) -> None:
        """End the current stage and begin one of `total` units of work."""

    def advance(self, amount: float, replayed: bool = False) -> None:
        """Count work as done. Replayed work took no time, so it does not set the pace."""

    def detail(self, text: str) -> None:
        """Replace the few words beside the bar, such as the best score so far."""
