"""The configs that ship with the package."""

from pathlib import Path

from psodbn_cli.errors import InputError

_PACKAGE = Path(__file__).parents[1]


def examples() -> dict[str, Path]:
    """Return the shipped configs by name. A wheel has them inside the package, a clone beside."""
    directory = _PACKAGE / "configs"
    if not directory.is_dir():
        directory = _PACKAGE.parent / "configs"
    return {path.stem: path for path in sorted(directory.glob("*.yaml"))}


def example_text(name: str) -> str:
    """Return a shipped config. Its first line is a comment with the command that runs it."""
    shipped = examples()
    path = shipped.get(name.removesuffix(".yaml"))
    if path is None:
        raise InputError(f"There is no example {name!r}. Choose from: {', '.join(shipped)}.")
    return path.read_text(encoding="utf-8")
