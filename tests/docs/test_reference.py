"""The reference has every option and config key and no others, and the manual's links resolve."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer

from psodbn_cli.cli.app import app
from psodbn_cli.config.goal import GoalConfig
from psodbn_cli.config.modes import MODES
from psodbn_cli.config.section import Section

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]
OPTION = re.compile(r"`(--?[a-z][\w-]*)")


def sections(page):
    """Return the text under each heading of a page, without its code blocks."""
    text = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    parts = re.split(r"^#+ (.*)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def rows(text):
    return [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| `")]


def test_each_command_has_its_options_documented():
    page = sections(ROOT / "docs/commands.md")
    shared = rows(page["Shared options"])
    commands = typer.main.get_command(app).commands
    actual, documented = {}, {}
    for name in (name for name, command in commands.items() if not command.hidden):
        actual[name] = {o for p in commands[name].params for o in p.opts if o.startswith("-")}
        common = [options for options, users, _ in shared if name in users.split(", ")]
        documented[name] = set(OPTION.findall(" ".join([page[name], *common])))
    assert documented == actual


def test_each_config_key_is_documented():
    actual = {f"goal.{key}" for key in GoalConfig.model_fields}
    for mode in MODES.values():
        for name, field in resolve_name(mode.config).model_fields.items():
            kind = field.annotation
            nested = isinstance(kind, type) and issubclass(kind, Section)
            actual |= {f"{name}.{key}" for key in kind.model_fields} if nested else {name}

    # A key without a dot belongs to the first config section that its heading names.
    names, documented = {key.split(".")[0] for key in actual if "." in key}, set()
    for heading, text in sections(ROOT / "docs/config.md").items():
        prefix = next((f"{word}." for word in heading.split() if word in names), "")
        for keys, _ in rows(text) if "| Key |" in text else []:
            documented |= {k if "." in k else prefix + k for k in re.findall("`(.*?)`", keys)}
    assert documented == actual


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = (re.sub(r"[^\w -]", "", heading.lower()) for heading in sections(target))
            assert anchor in [heading.replace(" ", "-") for heading in headings], path


def test_the_pages_that_other_files_name_exist():
    folders = ("psodbn_cli", "benchmarks", "configs", "examples")
    files = [f for folder in folders for f in (ROOT / folder).rglob("*")]
    texts = [f.read_text("utf-8") for f in files if f.suffix in (".py", ".yaml", ".sh", ".html")]
    named = set(re.findall(r"docs/[\w-]+\.md", " ".join(texts)))
    assert named and [name for name in named if not (ROOT / name).exists()] == []
