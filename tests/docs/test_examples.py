"""The commands and Python blocks of the manual run as written, with a much smaller search."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from psodbn_cli.config.run import RunConfig
from psodbn_cli.config.settings import merged

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
CONTINUES = {"predict.md": ["models.md"]}  # pages that go on in the folder of another
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8")) and [page.name] not in CONTINUES.values()
]
# `make test` has just done the install, and test_batch_scripts.py runs the page's script lines.
RUN_ELSEWHERE = ("pip install .", "examples/sweep.sh ", "sbatch examples/slurm-")
SMALL_SETTINGS = {
    "structure": {
        "split": {"folds": 1},
        "dbn": {"layers": [[8, 16]], "bins": 2, "pretrain_epochs": 1, "epochs": 2},
        "pso": {"particles": 2, "iterations": 1},
        "fitness": {"folds": 1},
        "finals": {"top_k": 1, "epochs": 2, "members": ["nets", "ridge", "smoothing"]},
        "baselines": [],
    },
    "rfid": {
        "split": {"folds": 1},
        "dbn": {"radio_map": False, "gain_noise": 0},
        "pso": {"gradient_steps": 50, "iterations": 2},
    },
}
SMALL_OPTIONS = {
    "study": ["--seeds", "2"],
    "explain": ["--rows", "20", "--top", "2", "--samples", "1000", "--dpi", "50"],
    "optimise": ["--dpi", "50"],
    "place": ["--dpi", "50"],
    "report": ["--dpi", "50"],
}
SMALL_PLACEMENT = {"PARTICLES": 4, "ITERATIONS": 2, "OTHER_ITERATIONS": 1, "OTHER_COUNTS": (1.3,)}
SMALL_PLACEMENT |= {"SCORED_TAGS": 30, "MAPPED_TAGS": 30}


@pytest.fixture
def small(monkeypatch):
    """Shrink every config as it is validated, whether it comes from a command or from Python."""
    validate = RunConfig.model_validate.__func__

    def validate_small(cls, settings, **options):
        return validate(cls, merged(settings, SMALL_SETTINGS[settings["mode"]]), **options)

    monkeypatch.setattr(RunConfig, "model_validate", classmethod(validate_small))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    for name, size in SMALL_PLACEMENT.items():
        monkeypatch.setattr(f"psodbn_cli.analysis.placement.{name}", size)


def words(text):
    """Return a text without its numbers, which a smaller search changes, and its layout."""
    return " ".join(re.findall(r"[^\W\d]+", text))


def run_commands(lines, psodbn):
    """Return what the commands printed, and the header of each CSV file that they named."""
    shown = ""
    for line in lines:
        if line.startswith(RUN_ELSEWHERE):
            continue
        program, *arguments = shlex.split(line, comments=True)
        assert program == "psodbn", line
        reply = psodbn(*arguments, *SMALL_OPTIONS.get(arguments[0], []))
        assert reply.code == 0, f"{line}\n{reply.err}"
        files = [Path(name) for name in arguments if name.endswith(".csv")]
        shown += reply.out + "".join(file.read_text().splitlines(True)[0] for file in files)
    return shown


@pytest.mark.filterwarnings("ignore:.*holds training rows")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_can_be_followed_from_a_fresh_clone(page, small, psodbn, capsys):
    shutil.copytree(ROOT / "examples", "examples")
    followed = [page, *(page.with_name(name) for name in CONTINUES.get(page.name, []))]
    names, shown = {}, ""
    for language, code in BLOCK.findall("".join(p.read_text("utf-8") for p in followed)):
        if language == "sh":
            shown = run_commands(code.splitlines(), psodbn)
        elif language == "python":
            exec(code, names)
            shown = capsys.readouterr().out
        elif language == "yaml":  # its first line is a comment with the file's name
            Path(code.split()[1]).write_text(code)
        else:  # output, which begins with a heading or a sentence
            assert language == "text" and words(code.splitlines()[0]) in words(shown)
