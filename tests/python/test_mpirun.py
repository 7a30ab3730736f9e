"""The command as several ranks."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from launcher import LIBRARIES, launch, mpirun, needs_mpi
from test_jobs import read
from twins import assert_close

import elsa

ELSA = LIBRARIES.parent / "bin" / "elsa"


def succeeded(done):
    """Its one JSON object."""
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("wrote ") == 1
    return json.loads(done.stdout)


@needs_mpi
@pytest.mark.parametrize(("count", "slices", "name"), [(1, 5, "v.tif"), (2, 5, "v.h5"), (3, 7, "v/"), (3, 2, "v.npy")])
def test_ranks_give_the_result_of_one_process(count, slices, name, tmp_path):
    scan = elsa.simulate(size=40, slices=slices, photons=300)[0]
    elsa.write_scan(tmp_path / "s.h5", scan)
    elsa.denoise(elsa.simulate(size=32, slices=3)[0], steps=5, save_model=tmp_path / "m")
    for words, expected in [
        (["reconstruct"], elsa.reconstruct(scan)),
        (["denoise", "--model=m", "--overwrite"], elsa.denoise(scan, model=tmp_path / "m")),
    ]:
        report = succeeded(mpirun(count, ELSA, *words, "s.h5", "-o", name, "--json", cwd=tmp_path))
        assert (report["ranks"], report["shape"]) == (count, [slices, 40, 40])
        assert np.abs(read(tmp_path / name) - expected).max() < 1e-5 * np.abs(expected).max()
    assert sorted(os.listdir(tmp_path)) == ["m", "s.h5", name.strip("/")]


@needs_mpi
def test_ranks_train_one_model_with_one_set_of_extras(tmp_path):
    scan, truth = elsa.simulate(size=48, slices=2, photons=100)
    elsa.write_scan(tmp_path / "s.h5", scan)
    flags = ["--steps=60", "--save-model=m", "--report=r.html", "--dtype=uint16", "--json"]
    report = succeeded(mpirun(3, ELSA, "denoise", "s.h5", "-o", "v.h5", *flags, cwd=tmp_path))
    volume = read(tmp_path / "v.h5") * report["scale"] + report["offset"]
    assert elsa.volume_psnr(volume, truth) > elsa.volume_psnr(elsa.reconstruct(scan), truth) + 3
    np.testing.assert_allclose(volume, elsa.denoise(scan, model=tmp_path / "m"), atol=report["scale"])
    assert sorted(os.listdir(tmp_path)) == ["m", "r.html", "s.h5", "v.h5"]


@needs_mpi
def test_an_error_on_one_rank_ends_all_with_that_message(tmp_path):
    elsa.write_scan(tmp_path / "s.h5", elsa.simulate(size=32, slices=4)[0])
    words = [ELSA, "denoise", "-o", "v.npy", "--steps=1000000"]
    done = mpirun(2, *words, "s.h5", ":", "-n", 1, *words, "missing.h5", cwd=tmp_path)
    assert done.returncode == 2
    assert [line for line in done.stderr.splitlines() if "error: " in line][0].startswith("error: missing.h5")
    assert done.stderr.count("missing.h5") == 1

    # A damaged chunk, in a row that only the last rank reads.
    counts = np.random.default_rng(0).uniform(0.4, 0.6, (20, 300, 16)).astype("f4")
    with h5py.File(tmp_path / "d.h5", "w") as file:
        data = file.create_dataset("exchange/data", data=counts, chunks=(20, 1, 16), fletcher32=True)
        offset = data.id.get_chunk_info_by_coord((0, 299, 0)).byte_offset
    with open(tmp_path / "d.h5", "r+b") as file:
        file.seek(offset)
        file.write(b"damage")
    flags = ["--angles=0:171", "--center=7.5", "--input=transmission", "--air=off", "--quiet"]
    assert elsa.reconstruct(tmp_path / "d.h5", angles="0:171", center=7.5, slice_range=(0, 200)).shape[0] == 200
    done = mpirun(3, ELSA, "reconstruct", "d.h5", "-o", "v.npy", *flags, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("error: d.h5"), done.stdout) == (2, 1, "")
    assert not (tmp_path / "v.npy").exists()


def ranks_of(launcher):
    children = [Path(path).read_text() for path in Path(f"/proc/{launcher.pid}/task").glob("*/children")]
    return [int(word) for word in " ".join(children).split()]


@contextlib.contextmanager
def running(count, words, folder):
    with subprocess.Popen(launch(count, ELSA, *words), cwd=folder, stderr=subprocess.PIPE, text=True) as launcher:
        try:
            yield launcher
        finally:
            launcher.terminate()


def kill_a_rank_at(record, launcher, folder):
    while launcher.poll() is None and not list(folder.glob(f".*.partial/{record}")):
        time.sleep(0.001)
    os.kill(ranks_of(launcher)[-1], signal.SIGKILL)
    launcher.communicate(timeout=60)
    assert launcher.returncode != 0


@needs_mpi
def test_a_killed_job_goes_on_with_another_number_of_ranks(tmp_path):
    elsa.write_scan(tmp_path / "s.h5", elsa.simulate("shepp-logan", size=32, slices=300, views=40)[0])
    words = ["reconstruct", "s.h5", "-o", "v.h5", "--size=300", "--memory=64M", "--json"]
    with running(2, words, tmp_path) as launcher:
        kill_a_rank_at("work-slices-*", launcher, tmp_path)
    assert not (tmp_path / "v.h5").exists()
    assert 0 < succeeded(mpirun(3, ELSA, *words, "--resume", cwd=tmp_path))["resumed_slices"] < 300
    assert_close(read(tmp_path / "v.h5"), elsa.reconstruct(tmp_path / "s.h5", size=300))
    assert sorted(os.listdir(tmp_path)) == ["s.h5", "v.h5"]


@needs_mpi
def test_killed_training_goes_on_with_another_number_of_ranks(tmp_path):
    scan, truth = elsa.simulate(size=64, slices=4, photons=100)
    elsa.write_scan(tmp_path / "s.h5", scan)
    words = ["denoise", "s.h5", "-o", "v.npy", "--steps=300", "--device=cpu", "--json"]
    with running(2, words, tmp_path) as launcher:
        # Time passes while it sleeps, so a checkpoint is due early, however fast the machine is.
        next(line for line in launcher.stderr if "training for" in line)
        os.kill(ranks_of(launcher)[0], signal.SIGSTOP)
        time.sleep(2.1)
        os.kill(ranks_of(launcher)[0], signal.SIGCONT)
        kill_a_rank_at("work-training", launcher, tmp_path)
    done = mpirun(1, ELSA, *words, "--resume", cwd=tmp_path)
    assert succeeded(done)["steps"] == 300
    assert "resuming training at step" in done.stderr
    assert elsa.volume_psnr(read(tmp_path / "v.npy"), truth) > elsa.volume_psnr(elsa.reconstruct(scan), truth) + 3


@needs_mpi
def test_python_ranks_all_get_the_whole_volume(tmp_path):
    program = """
import numpy as np, elsa
scan = elsa.simulate(size=24, slices=5)[0]
volume = elsa.reconstruct(scan, communicator=elsa.Communicator.world())
np.testing.assert_allclose(volume, elsa.reconstruct(scan), atol=1e-5 * volume.max())
"""
    done = mpirun(2, sys.executable, "-c", program, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_a_build_without_mpi_does_not_run_the_job_once_for_each_rank(tmp_path):
    elsa.write_scan(tmp_path / "s.h5", elsa.simulate(size=16, slices=2)[0])
    # A copy of the library has no MPI module beside it.
    shutil.copy(LIBRARIES / "libelsa_ml.so.0", tmp_path)
    # These are what srun gives each task.
    launched = {"LD_PRELOAD": str(tmp_path / "libelsa_ml.so.0"), "SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "4"}
    words = [ELSA, "reconstruct", "s.h5", "-o", "v.npy"]
    done = subprocess.run(words, cwd=tmp_path, env=os.environ | launched, capture_output=True, text=True)
    assert done.returncode == 2
    assert "has no MPI, and was started as 4 ranks" in done.stderr
    assert not (tmp_path / "v.npy").exists()
