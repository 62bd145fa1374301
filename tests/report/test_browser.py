"""A report in a real browser."""

import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

# A frame around the report, since the report's own policy lets no script run in it.
FRAME = """<iframe src="report.html" width="1200" height="800" onload="
  const sizes = [...this.contentDocument.images].map(image => image.naturalWidth);
  document.body.textContent = 'widths ' + JSON.stringify(sizes)"></iframe>"""


def visit(folder):
    """The width of each image, the console's messages, and what the page asked the network for."""
    (folder / "frame.html").write_text(FRAME)
    log = folder / "network.json"
    command = [CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", *QUIET]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files"]
    command += [f"--user-data-dir={folder / 'profile'}", f"--log-net-log={log}"]
    command += ["--enable-logging=stderr", "--dump-dom", (folder / "frame.html").as_uri()]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    done = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True)
    events = [event.get("params", {}) for event in json.loads(log.read_text())["events"]]
    # The browser's own requests have no origin behind them.
    requests = [e["url"] for e in events if e.get("initiator", "not an origin") != "not an origin"]
    messages = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
    return json.loads(re.search(r"widths (\[.*\])", done.stdout)[1]), messages, requests


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_page_alone_shows_every_figure_with_no_error_or_request(psodbn, run_copy, tmp_path):
    psodbn("report", run_copy, "--dpi", 50, "-o", "alone")
    figures = len(list((tmp_path / "alone/figures").iterdir()))
    shutil.rmtree(tmp_path / "alone/figures")
    widths, messages, requests = visit(tmp_path / "alone")
    assert len(widths) == figures > 0 and all(widths)
    assert messages == requests == []


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_a_faulty_page_would_be_noticed(tmp_path):
    faults = '<img src="http://localhost/missing.png"><script>fault()</script>'
    (tmp_path / "report.html").write_text(faults)
    widths, messages, requests = visit(tmp_path)
    assert widths == [0] and messages and requests == ["http://localhost/missing.png"]
