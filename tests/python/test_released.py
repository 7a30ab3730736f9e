"""What users stored with 0.1.0 opens, and gives what it gave."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
import tomllib

import elsa
from elsa import ml

STORED = Path(__file__).resolve().parents[1] / "data" / "released"
SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "data"
EXPECTED = np.load(STORED / "expected.npz")


def error(got, name):
    return np.abs(got - EXPECTED[name]).max() / np.abs(EXPECTED[name]).max()


@pytest.mark.parametrize("name", ["denoiser", "primal-dual", "checkpoint"])
def test_models_predict_as_they_did(name):
    assert error(ml.load(STORED / f"{name}.safetensors").predict(EXPECTED[f"{name}.input"]), f"{name}.output") < 1e-4


def test_the_checkpoint_trains_on_as_it_did():
    model = ml.load(STORED / "checkpoint.safetensors")
    model.train_on_batch(EXPECTED["checkpoint.input"], EXPECTED["checkpoint.target"])
    # Adam magnifies the rounding in a bias before a normalisation.
    assert error(model.predict(EXPECTED["checkpoint.input"]), "checkpoint.next") < 3e-3


def test_the_settings_are_read_whole(tmp_path):
    elsa.denoise(
        elsa.simulate(size=128, slices=1)[0], config=STORED / "settings.toml", steps=2, save_config=tmp_path / "c"
    )
    stored = tomllib.loads((STORED / "settings.toml").read_text()) | {"steps": 2}
    assert stored.items() <= tomllib.loads((tmp_path / "c").read_text()).items()


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample scans are absent")
@pytest.mark.parametrize("option", [{"model": STORED / "denoiser.safetensors"}, {"config": STORED / "settings.toml"}])
def test_the_denoiser_and_the_settings_denoise_the_bone(option):
    volume = elsa.denoise(SAMPLES / "bone.h5", **option)
    assert elsa.volume_psnr(volume, tifffile.imread(SAMPLES / "bone_truth.tif")) >= 23.1
