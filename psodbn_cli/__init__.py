"""Deep belief networks for tables, tuned by particle swarm."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psodbn_cli.model.saved import load_model
else:

    def __getattr__(name: str) -> object:
        # Imported on first use, so that commands which need no model start without torch.
        if name != "load_model":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from psodbn_cli.model.saved import load_model

        return load_model


__all__ = ["load_model"]
