"""Workloads in CuPy."""

import cupy
import numpy


def _assert_finite(*arrays):
    assert all(numpy.isfinite(array.get()).all() for array in arrays), "not finite"


def _normal(*shape):
    return cupy.asarray(numpy.random.default_rng(0).standard_normal(shape))


def cupy_least_squares():
    data = _normal(64, 9)
    x, y = data[:, :8], data[:, 8]
    gram = x.T @ x
    residual = x @ cupy.linalg.solve(gram, x.T @ y) - y
    singular = cupy.linalg.svd(x, compute_uv=False)
    _assert_finite(cupy.linalg.norm(residual), cupy.linalg.cholesky(gram), singular)


def cupy_heat_equation():
    from cupyx.scipy import ndimage

    field = ndimage.gaussian_filter(_normal(48, 48), 1.0)
    waves = cupy.asarray(numpy.fft.fftfreq(48) ** 2)
    field = cupy.fft.ifft2(cupy.fft.fft2(field) * cupy.exp(-40 * (waves[:, None] + waves))).real
    _assert_finite(field, field.std())


def cupy_gaussian_mixture():
    points = _normal(256, 1)
    means = points[:4, 0]
    for _ in range(2):
        scores = -0.5 * (points - means) ** 2
        shares = cupy.exp(scores - scores.max(axis=1, keepdims=True))
        totals = shares.sum(axis=1, keepdims=True)
        shares /= totals
        means = (shares * points).sum(axis=0) / shares.sum(axis=0)
    _assert_finite(means, cupy.log(totals).mean())
