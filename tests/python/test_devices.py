import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import elsa
from elsa import ml


def command(*words):
    return subprocess.run([sys.executable, "-m", "elsa", *words], capture_output=True, text=True)


def test_the_selftest_passes_on_the_cpu():
    report = elsa.selftest("cpu")
    assert report.passed, report
    assert report.results[0].cases > 300
    assert "denoising" in repr(report)


def test_the_command_prints_the_selftest():
    done = command("selftest", "--device", "emulated", "--json")
    assert done.returncode == 0, done.stdout
    report = json.loads(done.stdout)
    assert report["device"] == "emulated"
    assert [result["failures"] for result in report["results"]] == [0, 0, 0, 0]


def test_a_missing_gpu_is_the_callers_error():
    done = command("selftest", "--device", "cuda:999")
    assert done.returncode == 2
    assert "is not available" in done.stderr
    with pytest.raises(ValueError, match="is not available"):
        ml.models.unet(device="cuda:999")


def test_the_cpu_ignores_a_lower_precision():
    x = np.random.default_rng(0).random((1, 1, 8, 8), dtype=np.float32)
    full, narrow = (ml.models.unet(device="cpu", precision=name).predict(x) for name in ("float32", "bfloat16"))
    np.testing.assert_array_equal(full, narrow)
    with pytest.raises(ValueError, match="precision"):
        ml.models.unet(precision="half")


@pytest.mark.parametrize(("device", "memory"), [("emulated", "cpu"), ("cuda", "cuda")])
def test_operators_use_tensors_on_their_own_device_in_place(device, memory):
    if memory == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch sees no GPU")
    geometry = elsa.ParallelBeam(np.linspace(0, 3, 7), columns=12)
    projector = elsa.Projector(geometry, shape=(2, 9, 10), device=device)
    for operator in [projector, projector.T, elsa.Fbp(projector), elsa.Fbp(projector).T]:
        x = torch.rand(3, 1, *operator.domain_shape, device=memory)
        expected = np.stack([operator(sample) for sample in x[:, 0]])[:, None]
        np.testing.assert_allclose(elsa.torch.as_module(operator)(x).cpu(), expected, atol=1e-5)
        result = torch.zeros(3, expected[0].size, device=memory)
        assert operator._apply_in_place(x.flatten(1), result)
        np.testing.assert_allclose(result.cpu(), expected.reshape(3, -1), atol=1e-5)
    elsewhere = elsa.Projector(geometry, shape=(2, 9, 10), device="cpu")
    assert not elsewhere._apply_in_place(x.flatten(1), result)
    with pytest.raises(ValueError, match="other sizes"):
        projector._apply_in_place(x.flatten(1), result[:1])
