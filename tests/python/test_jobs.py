"""Outputs, budgets, configs, resuming and the report."""

import base64
import hashlib
import json
import os
import re
import resource
import signal
import subprocess
import time
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import tomllib
from launcher import command
from layouts import assert_close
from scipy.ndimage import gaussian_filter

import elsa

SCAN = elsa.simulate(size=48, slices=6, photons=300)[0]
RELEASED = Path(__file__).parents[1] / "data" / "released" / "denoiser.safetensors"
VOLUME = elsa.reconstruct(SCAN, pixel_size=0.004)


def run(folder, *words):
    return json.loads(subprocess.run(command(*words, "--json"), cwd=folder, stdout=subprocess.PIPE, check=True).stdout)


def read(path):
    if path.is_dir():
        return np.stack([tifffile.imread(file) for file in sorted(path.iterdir())])
    if path.suffix == ".h5":
        return h5py.File(path)["exchange/data"][:]
    return np.load(path) if path.suffix == ".npy" else tifffile.imread(path)


@pytest.mark.parametrize("name", ["v.tif", "v.h5", "v.npy", "v/"])
def test_sixteen_bits_have_one_scale(name, tmp_path):
    report = elsa.reconstruct(SCAN, output=f"{tmp_path}/{name}", dtype="uint16", pixel_size=0.004)
    values = read(tmp_path / name)
    assert (values.dtype, values.min(), values.max()) == (np.uint16, 0, 65535)
    assert np.abs(values * report["scale"] + report["offset"] - VOLUME).max() <= 0.501 * report["scale"]
    options = {"dtype": "uint16", "range": (0, 4), "pixel_size": 0.004, "overwrite": True}
    assert "are clipped" in elsa.reconstruct(SCAN, output=f"{tmp_path}/{name}", **options)["warnings"][0]
    assert np.array_equal(read(tmp_path / name), np.floor(np.clip(VOLUME.astype("f8"), 0, 4) * 65535 / 4 + 0.5))
    assert os.listdir(tmp_path) == [name.strip("/")]


def test_a_tiff_stores_its_pixel_size_and_how_it_was_made(tmp_path):
    report = elsa.reconstruct(SCAN, output=tmp_path / "v.tif", pixel_size=0.004, filter="hann", dtype="uint16")
    page = tifffile.TiffFile(tmp_path / "v.tif").pages[0]
    assert (page.resolutionunit, page.resolution) == (tifffile.RESUNIT.CENTIMETER, (2500, 2500))
    stack = tifffile.TiffFile(tmp_path / "v.tif").imagej_metadata
    assert (stack["unit"], stack["spacing"], stack["slices"]) == ("cm", 0.0004, 6)
    notes = json.loads(page.description)
    assert notes["software"] == f"elsa {elsa.__version__}"
    assert (notes["options.filter"], notes["center"], notes["scale"]) == ("hann", report["center"], report["scale"])


def test_a_saved_config_repeats_the_job_and_flags_win(tmp_path):
    config = tmp_path / "job.toml"
    volume, report = elsa.denoise(
        SCAN, steps=5, seed=2, rings=True, slice_range=(1, 4), save_config=config, return_report=True
    )
    saved = tomllib.loads(config.read_text())
    assert (saved["center"], saved["steps"], saved["rings"], saved["input"]) == (report["center"], 5, True, "counts")
    assert np.array_equal(elsa.denoise(SCAN, config=config), volume)
    assert np.array_equal(
        elsa.reconstruct(SCAN, config=config, rings=False, center="auto", pixel_size=0.004), VOLUME[1:4]
    )
    for text, cause in {
        "\ncentre = 3": "line 2: 'centre' is not",
        "bin = 'x'": "line 1: bin: expected a whole",
        "a": "TOML",
    }.items():
        config.write_text(text)
        with pytest.raises(OSError, match=cause):
            elsa.reconstruct(SCAN, config=config)
    with pytest.raises(TypeError, match="unexpected keyword argument 'steps'"):
        elsa.reconstruct(SCAN, steps=3)


def least_memory(job, scan, **options):
    with pytest.raises(ValueError, match="--memory allows") as refusal:
        job(scan, memory=1, **options)
    return float(re.search(r"needs ([\d.]+) MiB", str(refusal.value))[1]) * 2**20


CONE = {"source_origin": 200, "source_detector": 300, "pixel_size": 1}
PHASE = {"paganin": 100, "energy": 20, "propagation_distance": 50, "pixel_size": 1e-3}


@pytest.mark.parametrize("options", [{}, CONE, PHASE, {"tilt": 1.15, "rings": True, "zingers": True, "bin": 2}])
def test_the_budget_does_not_change_the_result(options, tmp_path):
    scan = elsa.simulate("shepp-logan", size=64, slices=50, views=40)[0]
    options = options | {"size": 200, "center": 31.5} | ({"size": 100} if options is CONE else {})
    elsa.denoise(SCAN, steps=3, save_model=tmp_path / "m")
    for job, more in [(elsa.reconstruct, {}), (elsa.denoise, {"model": tmp_path / "m", "slice_range": (5, 25)})]:
        budget = least_memory(job, scan, **options, **more) + 1.5e6
        volume, report = job(scan, memory=budget, return_report=True, **options, **more)
        assert report["slabs"] > 1 or options.get("bin") or options is PHASE
        assert_close(volume, job(scan, **options, **more))


def stop_at(record, folder, words, how):
    """Stops the command once its journal holds this record."""
    with subprocess.Popen(command(*words), cwd=folder, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(folder.glob(f".*.partial/{record}")):
            time.sleep(0.001)
        process.send_signal(how)
    assert process.returncode == (130 if how == signal.SIGINT else -how)


@pytest.mark.parametrize(("name", "how"), [("v.tif", signal.SIGKILL), ("v.h5", signal.SIGINT), ("v/", signal.SIGKILL)])
def test_a_stopped_job_goes_on_to_the_same_result(name, how, tmp_path):
    elsa.write_scan(tmp_path / "s.h5", elsa.simulate("shepp-logan", size=64, slices=200, views=40)[0])
    options = {"size": 300, "dtype": "uint16", "preview": tmp_path / "p.png"}
    words = ["reconstruct", "s.h5", "-o", name, "--memory=64M", *(f"--{key}={value}" for key, value in options.items())]
    stop_at("work-slices-*", tmp_path, words, how)
    assert not (tmp_path / name).exists()
    options |= {"output": f"{tmp_path}/{name}"}
    with pytest.raises(ValueError, match="--filter has changed"):
        elsa.reconstruct(tmp_path / "s.h5", filter="hann", **options)
    before = (tmp_path / "s.h5").stat()
    os.utime(tmp_path / "s.h5", (0, 0))
    with pytest.raises(ValueError, match="the scan has changed"):
        elsa.reconstruct(tmp_path / "s.h5", resume=True, overwrite=True, **options)
    os.utime(tmp_path / "s.h5", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert 0 < run(tmp_path, *words)["resumed_slices"] < 200
    assert sorted(os.listdir(tmp_path)) == ["p.png", "s.h5", name.strip("/")]
    run(tmp_path, *words[:3], "w.npy", *words[4:-1], "--preview=q.png")
    assert np.array_equal(read(tmp_path / name), read(tmp_path / "w.npy"))
    assert (tmp_path / "p.png").read_bytes() == (tmp_path / "q.png").read_bytes()


def test_a_job_goes_on_after_a_full_disk(tmp_path):
    elsa.write_scan(tmp_path / "s.h5", SCAN)
    words = ["reconstruct", "s.h5", "-o", "v/", "--report=r.html", "--pixel-size=0.004", "--size=20"]
    # There is room for each slice and record, but not for the report.
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4000, 4000))
    full = subprocess.run(command(*words), cwd=tmp_path, preexec_fn=limit, capture_output=True, text=True, check=False)
    assert (full.returncode, (tmp_path / "v").exists()) == (1, False)
    assert "r.html: writing failed" in full.stderr
    assert "the same command goes on" in full.stderr
    assert run(tmp_path, *words, "--overwrite")["resumed_slices"] == 6
    assert_close(read(tmp_path / "v"), VOLUME[:, 14:34, 14:34])


@pytest.mark.parametrize("flags", [[], [f"--model={RELEASED}"]])
def test_training_goes_on_from_its_checkpoint(flags, tmp_path):
    elsa.write_scan(tmp_path / "s.h5", elsa.simulate(size=96, slices=4, photons=300)[0])
    words = ["denoise", "s.h5", "-o", "v.npy", "--steps=400", "--threads=1", "--device=cpu", *flags]
    # Time passes while it sleeps, so a checkpoint is due early, however fast the machine is.
    with subprocess.Popen(command(*words), cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "training for" in line)
        process.send_signal(signal.SIGSTOP)
        time.sleep(2.1)
        process.send_signal(signal.SIGCONT)
        while process.poll() is None and not list(tmp_path.glob(".*.partial/work-training")):
            time.sleep(0.001)
        process.kill()
    resumed = subprocess.run(command(*words, "--resume"), cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "resuming training at step" in resumed.stderr
    run(tmp_path, *words[:3], "w.npy", *words[4:])
    assert np.array_equal(np.load(tmp_path / "v.npy"), np.load(tmp_path / "w.npy"))


def test_the_gain_is_estimated_without_a_reference():
    options = {"size": 96, "slices": 6, "seed": 11}
    scan, truth = elsa.simulate(photons=300, **options)
    volume, report = elsa.denoise(scan, steps=300, center=47.5, return_report=True)
    gain = elsa.volume_psnr(volume, truth) - elsa.volume_psnr(elsa.reconstruct(scan, center=47.5), truth)
    assert (report["estimated_gain"], report["warnings"]) == (pytest.approx(gain, abs=2), [])


@pytest.mark.parametrize("phantom", ["foam", "shepp-logan"])
@pytest.mark.parametrize(("photons", "pixel_size"), [(300, 0.01), (3000, 1), (1e5, 5)])
def test_a_model_of_another_scan_is_never_worse_than_fbp(phantom, photons, pixel_size):
    scan, truth = elsa.simulate(phantom, size=96, slices=6, photons=photons, seed=11)
    volume, report = elsa.denoise(scan, model=RELEASED, center=47.5, pixel_size=pixel_size, return_report=True)
    gain = elsa.volume_psnr(volume * pixel_size, truth) - elsa.volume_psnr(elsa.reconstruct(scan, center=47.5), truth)
    assert gain > (2.5 if photons == 300 else -1e-3)
    assert (report["written"] == "fbp") == (report["estimated_gain"] == 0)


def test_a_small_noisy_scan_is_not_overfitted():
    scan, truth = elsa.simulate(size=64, slices=1, photons=10, seed=12)
    noisy = elsa.reconstruct(scan, center=31.5)
    blur = max(elsa.volume_psnr(gaussian_filter(noisy, (0, w, w)), truth) for w in np.geomspace(1, 6, 12))
    assert elsa.volume_psnr(elsa.denoise(scan, center=31.5), truth) > blur - 0.3
    _, report = elsa.denoise(scan, center=31.5, model=RELEASED, steps=1000, return_report=True)
    assert report["steps"] < 1000
    assert any("the held-out loss had risen" in line for line in report["assumptions"])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_is_one_page_in_which_names_stay_text(tmp_path):
    path = tmp_path / "<img src=x onerror=alert(1)>\"&'.h5"
    elsa.write_scan(path, SCAN)
    report = elsa.denoise(path, steps=40, output=tmp_path / "<b>.tif", report=tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) == 9
    assert all(
        base64.b64decode(source.removeprefix("data:image/png;base64,")).startswith(b"\x89PNG") for source in sources
    )
    assert [tag for tag, _ in page.tags].count("polyline") == 4
    assert any(text.endswith("dB, which is written") for text in page.texts)
    assert {str(path), *report["assumptions"]} <= set(page.texts)
    script = next(text for text in page.texts if "oninput" in text)
    policy = next(attributes["content"] for _, attributes in page.tags if "http-equiv" in attributes)
    assert base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() in policy
