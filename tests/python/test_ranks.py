import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from launcher import mpirun, needs_mpi

import elsa

TRAINING = """
import numpy as np, elsa
from elsa import ml

ranks = elsa.Communicator.world()
assert ranks.sum([1, ranks.rank]).tolist() == [ranks.size, sum(range(ranks.size))]
assert ranks.gather(b"\\0" * ranks.rank) == [b"\\0" * rank for rank in range(ranks.size)]

model = ml.Sequential((1, 6, 7), [ml.Conv2D(4, 3, activation="tanh"), ml.Conv2D(1, 3)], device="cpu", seed=ranks.rank)
model.compile("mse", ml.Sgd(0.1, momentum=0.9))
start = [model.parameter(name) for name in model.parameter_names()]
shares = np.array_split(np.load("batches.npy"), ranks.size, axis=1)[ranks.rank]

def failing(step):
    return shares[step], shares[step][: 1 if ranks.rank == 1 else None, :, : 5 if ranks.rank == 1 else None]

try:
    model.fit(failing, steps_per_epoch=1, communicator=ranks)
    raise SystemExit("the wrong shape on rank 1 went unnoticed")
except ValueError as error:
    assert "needs targets of that shape" in str(error)

history = model.fit(lambda step: (shares[step], -shares[step]), steps_per_epoch=10, communicator=ranks)
end = [model.parameter(name) for name in model.parameter_names()]
np.savez(f"rank{ranks.rank}", *start, *end, history["loss"])
"""


@needs_mpi
@pytest.mark.parametrize("count", [2, 3])
def test_ranks_train_as_pytorch_does_on_the_whole_batch(count, tmp_path):
    batches = np.random.default_rng(0).standard_normal((10, 5, 1, 6, 7), np.float32)
    np.save(tmp_path / "batches", batches)
    done = mpirun(count, sys.executable, "-c", TRAINING, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    results = [list(np.load(tmp_path / f"rank{rank}.npz").values()) for rank in range(count)]

    weights = [torch.tensor(values, requires_grad=True) for values in results[0][:4]]
    optimizer, conv, losses = torch.optim.SGD(weights, 0.1, momentum=0.9), torch.nn.functional.conv2d, []
    for x in torch.from_numpy(batches):
        optimizer.zero_grad()
        losses.append((conv(conv(x, *weights[:2], padding=1).tanh(), *weights[2:], padding=1) + x).square().mean())
        losses[-1].backward()
        optimizer.step()
    for result in results:
        for got, first, expected in zip(result[4:8], results[0][4:8], weights, strict=True):
            np.testing.assert_array_equal(got, first)
            np.testing.assert_allclose(got, expected.detach(), atol=1e-5)
        assert result[8][0] == pytest.approx(torch.stack(losses).mean().item(), rel=1e-5)


@needs_mpi
def test_a_rank_that_ends_early_leaves_none_waiting():
    program = "import elsa; ranks = elsa.Communicator.world(); ranks.rank == 1 or ranks.barrier()"
    done = mpirun(2, sys.executable, "-c", program)
    assert done.returncode != 0
    assert "rank 1 has ended" in done.stderr


def test_without_a_launcher_a_process_is_alone_and_loads_no_mpi():
    program = "import elsa; print(elsa.Communicator.world().size, 'libmpi' in open('/proc/self/maps').read())"
    # These are what Slurm gives a batch script, which is one process.
    environment = os.environ | {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env=environment).split() == [
        "1",
        "False",
    ]
    with pytest.raises(ZeroDivisionError):
        elsa.Communicator().together(lambda: 1 / 0)
