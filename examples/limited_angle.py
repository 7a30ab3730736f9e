"""Reconstructs a plastic disc with holes from a measured fan-beam scan over 60 degrees, and scores its segmentation.

./run peers examples/limited_angle.py htc2022_fan.h5 htc2022_segmentation.png result.png

The scan is from the Helsinki Tomography Challenge 2022 (Meaney, Silva de Moura and Siltanen, CC BY 4.0). The published
segmentation is used for scoring alone.
"""

import sys

import h5py
import matplotlib.image
import numpy as np
from scipy import ndimage

import elsa

SHAPE = (512, 512)


def outline(beam: elsa.FanBeam, lines: np.ndarray) -> elsa.Phantom:
    """The disc that the outermost rays through the object touch."""
    shadow = lines > 0.1 * lines.max()
    edges = {-1: shadow.argmax(1) - 0.5, 1: beam.columns - 0.5 - shadow[:, ::-1].argmax(1)}
    equations, distances = [], []
    for side, column in edges.items():
        # In a fan, the ray at the angle g is that of a parallel beam at θ - g, and passes the axis at this distance.
        slant = np.arctan((column - beam.center) * beam.pixel_size / beam.source_detector)
        turn = beam.angles - slant
        equations.append(np.stack([np.cos(turn), np.sin(turn), np.full_like(turn, side)], 1))
        distances.append(beam.source_origin * np.sin(slant))
    x, y, radius = np.linalg.lstsq(np.concatenate(equations), np.concatenate(distances), rcond=None)[0]
    return elsa.Phantom([elsa.Ellipsoid(1, (x, y, 0), (radius, radius, radius))])


def as_one_material(projector: elsa.Projector, lines: np.ndarray) -> np.ndarray:
    """Uses that the object is a disc of one material, with a rim that has no holes. That material gets the value 1."""
    beam = projector.geometry
    assert isinstance(beam, elsa.FanBeam)
    disc = outline(beam, lines)
    chords = disc.project(beam)[:, 0]
    # The rays through the rim tell how much material each measured value stands for, beam hardening included.
    rim = (chords > 0.1 * chords.max()) & (chords < 0.5 * chords.max())
    measured = lines - np.median(lines[chords == 0])
    powers = np.stack([measured, measured**2], -1)
    lengths = powers @ np.linalg.lstsq(powers[rim], chords[rim], rcond=None)[0]

    inside = disc.sample(SHAPE, projector.voxel_size)
    masked = elsa.FunctionOperator(SHAPE, SHAPE, lambda x: x * inside, lambda x: x * inside)
    holes = elsa.tv(projector @ masked, chords - lengths, bounds=(0, 1))
    return inside * (1 - holes)


def otsu(image: np.ndarray) -> float:
    counts, edges = np.histogram(image, 256)
    below, moment = np.cumsum(counts)[:-1], np.cumsum(counts * (edges[1:] + edges[:-1]) / 2)
    separation = (moment[-1] * below / image.size - moment[:-1]) ** 2 / (below * (image.size - below))
    return edges[1 + separation.argmax()]


def matthews(a: np.ndarray, b: np.ndarray) -> float:
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def main(scan: str, segmentation: str, picture: str) -> None:
    with h5py.File(scan) as file:
        lines, angles = file["sinogram"][:], np.radians(file["angles"][:])
    beam = elsa.FanBeam(angles, columns=560, pixel_size=0.2, source_origin=410.66, source_detector=553.74)
    projector = elsa.Projector(beam, SHAPE)
    images = {
        "FBP": elsa.fbp(projector, lines),
        "TV, not negative": elsa.tv(projector, lines, bounds=(0, None)),
        "TV, one material in a disc": as_one_material(projector, lines),
    }

    truth = matplotlib.image.imread(segmentation) > 0.5
    within = ndimage.binary_fill_holes(truth)
    for name, image in images.items():
        found = image > otsu(image)
        print(f"{name}: {matthews(found, truth):.3f} overall, {matthews(found[within], truth[within]):.3f} inside")
    scaled = [image / np.percentile(image, 99) for image in images.values()]
    elsa.write_picture(picture, [*scaled, truth], overwrite=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
