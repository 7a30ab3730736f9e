"""Linear operators for SciPy's solvers."""

import math
from typing import Any

import numpy as np


def to_scipy(operator: Any) -> Any:
    from scipy.sparse.linalg import LinearOperator

    return LinearOperator(
        (math.prod(operator.range_shape), math.prod(operator.domain_shape)),
        matvec=lambda x: operator(x.reshape(operator.domain_shape)).ravel(),
        rmatvec=lambda y: operator.T(y.reshape(operator.range_shape)).ravel(),
        dtype=np.float32,
    )
