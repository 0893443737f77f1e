import numpy as np
import pytest
from numpy.testing import assert_allclose

from seqsvm.kernels.tiles import Tiling


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("column_step", [None, 1, 16])
@pytest.mark.parametrize("shuffled", [False, True])
def test_tiles_cover_the_matrix_in_any_order(symmetric, column_step, shuffled):
    rng = np.random.default_rng(0)
    x = rng.random(75)
    y = x if symmetric else rng.random(41)
    rows, columns = (np.argsort(v) if shuffled else np.arange(len(v)) for v in (x, y))
    tiling = Tiling(
        lambda r, c: np.add.outer(x[rows[r]], y[columns[c]]),
        sizes=(rows, columns),
        speed=1e5,
        height=7,
        column_step=column_step,
        orders=(rows, columns) if shuffled else None,
    )
    found = tiling.matrix(np.float64, symmetric=symmetric, scales=(x, y))
    assert_allclose(found, np.add.outer(x, y) * np.outer(x, y))
