"""How a process is set up for a run."""

import subprocess
import sys

SCRIPT = """
from unittest.mock import Mock
from psodbn_cli.evaluation.launch import Launch

with Launch(Mock(), workers=1).running(Mock()):
    import torch
    print(torch.get_num_threads())
"""


def test_one_worker_uses_one_thread_though_torch_is_loaded_late():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True) == "1\n"
