"""Starts the package's command, and programs under the real mpirun."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import elsa

MPIRUN = shutil.which("mpirun")
LIBRARIES = Path(elsa.__file__).parents[2] / "lib"
FLAGS = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,sm"

needs_mpi = pytest.mark.skipif(
    MPIRUN is None or not (LIBRARIES / "libelsa_mpi.so").exists(), reason="this build has no MPI"
)


def command(*words):
    return [sys.executable, "-m", "elsa", *map(str, words)]


def run_command(*words, cwd=None):
    return subprocess.run(command(*words), capture_output=True, text=True, cwd=cwd, check=False)


def launch(ranks, *words):
    return [MPIRUN, *FLAGS.split(), "-n", str(ranks), *map(str, words)]


def mpirun(ranks, *words, **options):
    """With one thread for each rank. A hang ends as a failure."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.run(
        launch(ranks, *words), capture_output=True, text=True, timeout=120, env=environment, **options
    )
