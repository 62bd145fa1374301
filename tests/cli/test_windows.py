"""What differs on Windows, shown on any system: open files, quoting and old consoles."""

import io
import json
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from rich.console import Console

from psodbn_cli.cli import terminal
from psodbn_cli.errors import PsodbnError
from psodbn_cli.store import atomic


@pytest.fixture
def held(monkeypatch):
    """By name, how many more times renaming from or onto a path meets a sharing violation."""
    refusals = Counter()

    def refusing(move):
        def moved(source, target):
            for name in (source.name, Path(target).name):
                if refusals[name] > 0:
                    refusals[name] -= 1
                    raise PermissionError(13, "Access is denied", str(target))
            return move(source, target)

        return moved

    monkeypatch.setattr(Path, "replace", refusing(Path.replace))
    monkeypatch.setattr(Path, "rename", refusing(Path.rename))
    monkeypatch.setattr(time, "sleep", lambda _: None)
    return refusals


def contents(run):
    names = ("trials.csv", "predictions.csv", "model/nets.safetensors")
    return [(Path(run) / name).read_bytes() for name in names]


def test_files_that_are_open_for_a_while_change_nothing(psodbn, config_file, finished_run, held):
    held.update({"trials.csv": 6, "predictions.csv": 3, "model": 3, "manifest.json": 2})
    assert psodbn("search", config_file, "--out", "run", "--workers", 1).code == 0
    assert contents("run") == contents(finished_run) and not +held


@pytest.mark.parametrize("options", [[], ["--no-finals"]])
def test_a_table_that_stays_open_is_named_after_all_the_work(
    options, psodbn, config_file, finished_run, held
):
    held["trials.csv"] = 1000
    reply = psodbn("search", config_file, "--out", "run", "--workers", 1, *options)
    assert reply.code == 1 and "trials.csv: another program, such as Excel, has it" in reply.err
    finished_tasks = set(Path("run/journal").iterdir())
    held.clear()
    assert psodbn("resume", "run", "--workers", 1, *options).code == 0
    assert set(Path("run/journal").iterdir()) == finished_tasks
    assert len(pd.read_csv("run/trials.csv")) == len(pd.read_csv(finished_run / "trials.csv"))


def test_predict_waits_for_its_output_and_then_names_it(psodbn, finished_run, table_file, held):
    Path("out.csv").write_text("earlier")
    held["out.csv"] = 1000
    reply = psodbn("predict", finished_run, table_file, "-o", "out.csv")
    assert reply.code == 1 and "out.csv: another program" in reply.err
    assert Path("out.csv").read_text() == "earlier" and not list(Path().glob(f".*{atomic.PARTIAL}"))
    held["out.csv"] = 3
    assert psodbn("predict", finished_run, table_file, "-o", "out.csv").code == 0


@pytest.mark.skipif(sys.platform != "win32", reason="other systems replace a file that is open")
def test_a_table_that_is_really_open_costs_no_work(psodbn, config_file, finished_run):
    assert psodbn("search", config_file, "--out", "run", "--workers", 1, "--no-finals").code == 0
    with Path("run/trials.csv").open():
        reply = psodbn("resume", "run", "--workers", 1)
    assert reply.code == 1 and "trials.csv: another program" in reply.err
    assert psodbn("resume", "run", "--workers", 1).code == 0
    assert contents("run") == contents(finished_run)


@pytest.mark.parametrize("busy", ["the earlier folder", "the new folder"])
def test_a_folder_that_cannot_be_replaced_is_kept(busy, finished_run, tmp_path, held, monkeypatch):
    model = Path(shutil.copytree(finished_run / "model", tmp_path / "model"))
    rename = Path.rename

    def scanned(source, target):
        if (source / "new").exists():
            raise PermissionError(13, "Access is denied")
        return rename(source, target)

    if busy == "the new folder":
        monkeypatch.setattr(Path, "rename", scanned)
    else:
        held["model"] = 1000
    with pytest.raises(PsodbnError, match="model: another program"):
        atomic.write_directory(model, {"new": b""})
    assert list(tmp_path.iterdir()) == [model] and json.loads((model / "model.json").read_text())


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"runs\混凝土-1", r"runs\混凝土-1"),
        (r"C:\My runs\a", r'"C:\My runs\a"'),
        ("R&D.yaml", '"R&D.yaml"'),
        ("dbn.layers=[4,8]", '"dbn.layers=[4,8]"'),
        ("Li's.yaml", '"Li\'s.yaml"'),
        ('a="b"', '"a=""b"""'),
        ("My runs\\", '"My runs\\\\"'),
    ],
)
def test_suggested_commands_have_double_quotes(word, quoted, monkeypatch):
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        line = terminal.command("resume", word)
    assert line == f"psodbn resume {quoted}"


@pytest.mark.parametrize(("asked", "encoding"), [("", "utf-8"), ("gbk", "gbk")])
def test_redirected_output_keeps_chinese_names(asked, encoding, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", asked)
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), asked or "cp1252"))
    terminal.use_utf8_when_redirected()
    terminal.show_table([["输出"]])
    terminal.tell("输出")
    for stream in (sys.stdout, sys.stderr):
        assert stream.buffer.getvalue().decode(encoding).strip() == "输出"


def test_a_table_reaches_the_console_as_styled_text_without_escape_codes(monkeypatch):
    # An old console shows escape codes as they are, so Rich sets its styles by system calls.
    screen = Console(file=io.StringIO(), force_terminal=True, record=True, width=40)
    monkeypatch.setattr(terminal, "console", lambda: screen)
    terminal.show_table([["model", "0.5"], ["ridge", "12"]], numeric=[1], bold=[0])
    assert screen.export_text(clear=False) == "model  0.5\nridge   12\n"
    assert screen.export_text(styles=True).startswith("\x1b[1mmodel")
