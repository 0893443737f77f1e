"""Virtual support vectors on handwritten digits, after DeCoste and Schoelkopf (2002).

The kernels and C are the published or the baseline ones. Nothing is tuned on the test images.
"""

import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage
from sklearn.preprocessing import normalize

import seqsvm
from benchmarks.harness import Row, cores, duration, main
from seqsvm.kernels import Polynomial

Digits = tuple[np.ndarray, np.ndarray]  # rows of pixels, and labels


def usps(data: Path) -> Iterator[Row]:
    tables = (pd.read_table(data / f"digits/usps/{part}.tsv.gz") for part in ("train", "test"))
    train, test = ((table.to_numpy()[:, 1:], table.iloc[:, 0].to_numpy(int)) for table in tables)
    settings = {"kernel": Polynomial(3, gamma=1 / 256), "C": 10}
    yield _row("USPS, plain SVM", seqsvm.SVC(**settings), train, test, "scikit-learn 4.68%")
    model = seqsvm.VirtualSVC(invariances=seqsvm.ImageShifts(fill=-1), **settings)
    yield _row("USPS, virtual SVM, 4 shifts", model, train, test, "scikit-learn 3.49%")


def mnist(data: Path) -> Iterator[Row]:
    with np.load(data / "digits/mnist/mnist.npz") as arrays:
        train, test = (
            (normalize(deskew(arrays[f"x_{part}"])), arrays[f"y_{part}"])
            for part in ("train", "test")
        )
    kernel, shifts = Polynomial(9, gamma=0.5, coef0=0.5), seqsvm.ImageShifts(radius=1.5, fill=0)
    model = seqsvm.VirtualSVC(kernel, C=2, invariances=shifts)
    published = "published 0.68% (not deskewed), 0.56% (deskewed, two-pixel shifts)"
    yield _row("MNIST, deskewed, virtual SVM, 8 shifts", model, train, test, published)


def deskew(images: np.ndarray) -> np.ndarray:
    """Shear each image about its centre of mass until its ink is upright, as a row of pixels."""
    positions = np.indices(images.shape[1:]).reshape(2, -1)
    upright = np.empty(images.shape)
    for image, out in zip(images, upright, strict=True):
        ink = image.ravel() / image.sum()
        centre = positions @ ink
        down, across = positions - centre[:, None]
        slant = (down * across) @ ink / (down**2 @ ink)
        ndimage.affine_transform(
            image, [[1, 0], [slant, 1]], (0, -slant * centre[0]), output=out, order=1
        )
    return upright.reshape(len(images), -1)


def _row(work: str, model: seqsvm.SVC, train: Digits, test: Digits, baseline: str) -> Row:
    with cores(2), seqsvm.config(memory="2GB"):
        start, cpu_start = time.perf_counter(), time.process_time()
        error = 1 - model.fit(*train).score(*test)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    cost = f"{duration(seconds)} ({duration(cpu)} of CPU), peak {peak:.1f} GB"
    return work, f"test error {error:.2%} in {cost}", baseline


if __name__ == "__main__":
    main(usps, mnist)
