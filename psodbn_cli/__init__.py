"""Deep belief networks for tables, tuned by particle swarm."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psodbn_cli.api.estimators import PSODBNClassifier as PSODBNClassifier
    from psodbn_cli.api.estimators import PSODBNRegressor as PSODBNRegressor
    from psodbn_cli.api.explain import explain as explain
    from psodbn_cli.api.forecast import plot_forecast as plot_forecast
    from psodbn_cli.api.optimise import optimise as optimise
    from psodbn_cli.api.place import place as place
    from psodbn_cli.api.result import SearchResult as SearchResult
    from psodbn_cli.api.search import search as search
    from psodbn_cli.api.study import StudyResult as StudyResult
    from psodbn_cli.api.study import study as study
    from psodbn_cli.model.saved import load_model as load_model

# Imported on first use, so that commands which need no model start without torch.
_MODULES = {
    "PSODBNClassifier": "api.estimators",
    "PSODBNRegressor": "api.estimators",
    "SearchResult": "api.result",
    "StudyResult": "api.study",
    "explain": "api.explain",
    "load_model": "model.saved",
    "optimise": "api.optimise",
    "plot_forecast": "api.forecast",
    "place": "api.place",
    "search": "api.search",
    "study": "api.study",
}

if not TYPE_CHECKING:
    __all__ = [*_MODULES]

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
