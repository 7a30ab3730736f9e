"""svmbir with its defaults and transmission weights: `mbir.py SCAN.npz VOLUME.npy` prints the seconds on one thread."""

import sys
import time
from pathlib import Path

import numpy as np
import svmbir

stored = np.load(sys.argv[1])
given = {"num_threads": 1, "verbose": 0, "svmbir_lib_path": str(Path(sys.argv[2]).with_suffix(".cache"))}
start = time.perf_counter()
# Its angle 0 lies a quarter turn from ours, and it turns the other way.
volume = svmbir.recon(stored["lines"], -stored["angles"] - np.pi / 2, weight_type="transmission", **given)
print(time.perf_counter() - start)
np.save(sys.argv[2], volume)
