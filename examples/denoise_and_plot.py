"""Denoises a scan, and plots its middle slice before and after.

./run peers examples/denoise_and_plot.py scan.h5 plot.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import elsa


def main(scan_path: str, plot_path: str) -> None:
    scan = elsa.read_scan(scan_path)
    middle = scan.shape[1] // 2
    before = elsa.reconstruct(scan, slice_range=(middle, middle + 1))[0]
    after = elsa.denoise(scan)[middle]

    low, high = np.percentile(after, [0.5, 99.5])
    figure = Figure(figsize=(13, 4.5), layout="constrained")
    left, right, profile = figure.subplots(1, 3)
    for axes, image, title in ((left, before, "FBP"), (right, after, "denoised")):
        axes.imshow(image, cmap="gray", vmin=low, vmax=high)
        axes.set_title(title)
        profile.plot(image[len(image) // 2], label=title)
    profile.set(title="middle row", xlabel="column", ylabel="attenuation")
    profile.legend()
    figure.savefig(plot_path)
    print(f"wrote {plot_path}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
