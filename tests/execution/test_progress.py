import pytest

from mdabench.support.progress import RateEstimator


@pytest.mark.parametrize(
    ("startup_seconds", "worker_count", "batch_size", "batch_seconds"),
    [(25, 6, 64, 10), (5, 2, 1, 100), (2, 2, 1, 0.1)],
)
def test_the_first_estimate_ignores_the_startup(startup_seconds, worker_count, batch_size, batch_seconds):
    estimator = RateEstimator()
    rates = (
        estimator.update(startup_seconds + (index // worker_count + 1) * batch_seconds, (index + 1) * batch_size)
        for index in range(1000)
    )
    assert next(filter(None, rates)) == pytest.approx(worker_count * batch_size / batch_seconds, rel=0.02)
