"""How the package behaves as a guest of the interpreter."""

import logging
import os
import pty
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from launcher import run_command

import elsa

WORK = "import elsa; scan = elsa.simulate(size=32, slices=2)[0]"


def python(code, **options):
    return subprocess.Popen([sys.executable, "-c", code], text=True, stdout=subprocess.PIPE, **options)


def test_import_needs_numpy_alone_and_works_on_either_side_of_torch():
    light = "import elsa, sys; print([name for name in ('torch', 'scipy', 'h5py') if name in sys.modules])"
    assert python(light).communicate()[0] == "[]\n"
    both = "print(elsa.denoise(scan, steps=2, threads=2).sum(), torch.ones(999, 999).exp().sum().isfinite())"
    first, second = (
        python(f"{start}; {both}").communicate()[0] for start in (f"import torch; {WORK}", f"{WORK}; import torch")
    )
    assert float(first.split()[0]) == pytest.approx(float(second.split()[0]), 1e-4)
    assert first.split()[1] == second.split()[1] == "tensor(True)"


# The first import decides whose OpenMP runs, and whether it starts before elsa.
@pytest.mark.parametrize("start", ["import elsa", "import numpy", "import torch"])
def test_a_forked_child_computes_the_same(start):
    code = f"""{start}; {WORK}; import multiprocessing
def work(): return float(elsa.denoise(scan, steps=2, threads=2).sum())
own = work()
with multiprocessing.get_context("fork").Pool(1) as pool: print(pool.apply_async(work).get(60) / own)"""
    assert float(python(code).communicate()[0]) == pytest.approx(1, 1e-4)


def test_ctrl_c_stops_a_long_call(tmp_path):
    logs = "import logging, sys; logging.basicConfig(level=logging.INFO, stream=sys.stdout)"
    child = python(
        f"{logs}; {WORK}; elsa.denoise(scan, time=600, output='v.tif')", stderr=subprocess.PIPE, cwd=tmp_path
    )
    next(line for line in child.stdout if "training" in line and "%" in line)
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
    # What a resumed call goes on from is kept, and nothing has the output's name.
    assert [path.name for path in tmp_path.iterdir()] == [".v.tif.partial"]


def test_other_threads_run_during_a_long_call():
    scan, _ = elsa.simulate(size=32, slices=2)
    worker = threading.Thread(target=elsa.denoise, args=[scan], kwargs={"time": 0.5, "threads": 1})
    worker.start()
    turns = 0
    while worker.is_alive():
        worker.join(0.005)
        turns += 1
    assert turns > 10


@pytest.mark.parametrize("setup, shown", [("", True), ("elsa.set_progress(False);", False)])
def test_progress_shows_in_a_terminal(setup, shown):
    ours, theirs = pty.openpty()
    python(f"{WORK}; {setup} elsa.denoise(scan, time=0.4); import os; os.write(2, b'end')", stderr=theirs).communicate()
    assert (b"] training" in os.read(ours, 4000)) == shown


def test_messages_go_to_logging(caplog):
    with caplog.at_level(logging.WARNING, "elsa"):
        elsa.line_integrals(elsa.Scan(np.ones((1, 1, 2)), [0], flats=np.full((1, 2), 9)))
    assert [(record.name, record.levelname) for record in caplog.records] == [("elsa", "WARNING")]
    assert "no darks" in caplog.text


def test_the_package_runs_the_command(tmp_path):
    assert run_command("--version").stdout == f"elsa {elsa.__version__}\n"
    result = run_command("denoise", "none.h5", "-o", "v.tif", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (2, "error: none.h5: no such file\n")
