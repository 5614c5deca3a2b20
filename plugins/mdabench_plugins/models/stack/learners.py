"""The base learners. Each returns a function from a feature matrix to log-odds."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from mdabench import Mask, Matrix
from mdabench_plugins.models.stack.training_examples import Examples

Scorer = Callable[[Matrix], Matrix]
Learner = Callable[[Matrix, Mask, np.random.Generator], Scorer]
_SCALING_SAMPLE_SIZE, _SCORING_BATCH_SIZE = 10_000, 4096
_TREE_SAMPLE_SIZE = 40_000


def fit_ensemble(examples: Examples, learners: Sequence[tuple[Learner, float]], rng: np.random.Generator) -> Scorer:
    """Fit all `learners`, and return a scorer of the weighted sum of their log-odds."""
    standardize = _fit_standardizer(examples.table)
    inputs = standardize(examples.table)
    fitted = [(learner(inputs, examples.is_link, rng), weight) for learner, weight in learners]

    def score(table: Matrix) -> Matrix:
        # A small batch stays in the CPU cache through all steps.
        batches = (
            standardize(table[start : start + _SCORING_BATCH_SIZE])
            for start in range(0, len(table), _SCORING_BATCH_SIZE)
        )
        return np.concatenate([sum(weight * scorer(batch) for scorer, weight in fitted) for batch in batches])

    return score


def _fit_standardizer(table: Matrix) -> Callable[[Matrix], Matrix]:
    sample = table[:: 1 + len(table) // _SCALING_SAMPLE_SIZE]
    # Most features are heavy-tailed. arcsinh compresses like a logarithm, and accepts zero and negative values.
    scale = np.maximum(np.median(abs(sample), axis=0), abs(sample).mean(axis=0) / 5) + np.float32(1e-9)
    sample = np.arcsinh(sample / scale)
    mean, std = sample.mean(axis=0), sample.std(axis=0)
    # A feature that is constant in the training examples has untrained weights, so map it to 0.
    std[std < 1e-4] = np.inf

    def standardize(table: Matrix) -> Matrix:
        values: Matrix = table / scale
        np.arcsinh(values, out=values)
        values -= mean
        values /= std
        return values

    return standardize


def fit_boosted_trees(
    inputs: Matrix, is_link: Mask, rng: np.random.Generator, trees: int, lr: float, leaves: int
) -> Scorer:
    # Links are the minority class, so subsample only the zeros.
    links, zeros = np.flatnonzero(is_link), rng.permutation(np.flatnonzero(~is_link))
    sample_indices = np.sort(np.concatenate([links, zeros[: max(_TREE_SAMPLE_SIZE - len(links), 2 * len(links))]]))
    booster = HistGradientBoostingClassifier(
        max_iter=trees,
        learning_rate=lr,
        max_leaf_nodes=leaves,
        min_samples_leaf=min(150, 1 + len(sample_indices) // 100),
        l2_regularization=10,
        max_features=0.2,
        max_bins=31,
        early_stopping=False,
        random_state=rng.integers(2**31),
    ).fit(inputs[sample_indices], is_link[sample_indices])
    scorer: Scorer = booster.decision_function
    return scorer


def fit_logistic_regression(inputs: Matrix, is_link: Mask, rng: np.random.Generator) -> Scorer:
    fitted = LogisticRegression(alpha=len(inputs) / 100, solver="newton-cholesky", tol=1e-3).fit(inputs, is_link)
    weights = fitted.coef_[0]
    return lambda table: table @ weights
