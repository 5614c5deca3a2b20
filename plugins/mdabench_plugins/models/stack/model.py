"""A stacked ensemble, trained to predict links that are held out from the training view."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np
from threadpoolctl import threadpool_limits

from mdabench import Context, Indices, Matrix, NotApplicable, Pairs, Unit, View, row_blocks, score_pairs
from mdabench_plugins.models.common.algebra import divide_or_zero
from mdabench_plugins.models.stack.features import PairFeatureTable
from mdabench_plugins.models.stack.learners import (
    Learner,
    Scorer,
    fit_boosted_trees,
    fit_ensemble,
    fit_logistic_regression,
)
from mdabench_plugins.models.stack.network import train_network
from mdabench_plugins.models.stack.static_features import build_static_features
from mdabench_plugins.models.stack.training_examples import (
    Examples,
    build_examples,
    iter_random_splits,
    iter_temporal_splits,
)
from mdabench_plugins.models.stack.trends import TrendFeatureTable

WARM_FOLDS, COLD_FOLDS = 10, 4
COLUMN_TREND_SHRINKAGE = 0.4


@dataclass
class Stack:
    rounds: int
    trees: int
    lr: float
    leaves: int

    def fit(self, view: View, context: Context) -> Matrix:
        # The matrices are small, and under CPU contention BLAS threads spend minutes on synchronization.
        with threadpool_limits(1, "blas"):
            return self._fit(view, context)

    def _fit(self, view: View, context: Context) -> Matrix:
        static_features = build_static_features(view.rows), build_static_features(view.columns)
        build_features = partial(PairFeatureTable, static_features=static_features)
        build_trends = partial(TrendFeatureTable, static_features=static_features)
        if context.chronological and (
            examples := build_examples(iter_temporal_splits(view), build_trends, context.rng)
        ):
            trends = build_trends(view)
            features, scores = trends.base_features, self._predict_later_links(view, trends, examples, context)
        else:
            rounds = (
                iter_random_splits(view, "pairs", WARM_FOLDS, (context.seed, round_index))
                for round_index in range(self.rounds)
            )
            if (examples := build_examples(chain.from_iterable(rounds), build_features, context.rng)) is None:
                raise NotApplicable("it needs training links and zeros to learn from")
            scorer = fit_ensemble(examples, [(train_network, 0.6), (self._tree_learner, 0.4)], context.rng)
            features = build_features(view)
            scores = score_pairs(view.shape, features, scorer) + np.log(features.prior)
        _rescore_cold_starts(scores, view, features, build_features, context)
        return scores

    @property
    def _tree_learner(self) -> Learner:
        return partial(fit_boosted_trees, trees=self.trees, lr=self.lr, leaves=self.leaves)

    def _predict_later_links(
        self, view: View, trends: TrendFeatureTable, examples: Examples, context: Context
    ) -> Matrix:
        learners: list[tuple[Learner, float]]
        learners = [(train_network, 0.45), (fit_logistic_regression, 0.45), (self._tree_learner, 0.3)]
        scorer = fit_ensemble(examples, learners, context.rng)
        corrections = score_pairs(view.shape, trends, scorer)
        # Column trends generalize poorly, so subtract `COLUMN_TREND_SHRINKAGE` times each column's mean correction.
        weights = np.sqrt(trends.prior) * (view.labels == 0)
        column_means = divide_or_zero((corrections * weights).sum(axis=0), weights.sum(axis=0))
        scores: Matrix = np.log(trends.prior) + corrections - COLUMN_TREND_SHRINKAGE * column_means
        return scores


def _rescore_cold_starts(
    scores: Matrix,
    view: View,
    features: PairFeatureTable,
    build_features: Callable[[View], PairFeatureTable],
    context: Context,
) -> None:
    units: tuple[Unit, Unit] = "rows", "columns"
    for unit, side in zip(units, (view.rows, view.columns), strict=True):
        if len(unlinked := np.flatnonzero(side.degree == 0)):
            # Use one split if the side has no new nodes, since the unlinked ones are then incidental.
            split_count = COLD_FOLDS if side.new.any() else 1
            splits = islice(iter_random_splits(view, unit, COLD_FOLDS, context.seed), split_count)
            if examples := build_examples(splits, build_features, context.rng):
                scorer = fit_ensemble(examples, [(train_network, 1)], context.rng)
                _rescore_nodes(scores, unlinked, unit, scorer, features)


def _rescore_nodes(scores: Matrix, nodes: Indices, unit: Unit, scorer: Scorer, features: PairFeatureTable) -> None:
    """Replace the scores of `nodes` in place by those of the cold-start `scorer`, preserving each node's mean.

    The scorer is calibrated for nodes of typical degree, while most unlinked nodes have few hidden links.
    """
    node_scores, prior = scores if unit == "rows" else scores.T, features.prior
    for block in row_blocks((len(nodes), node_scores.shape[1]), features=100):
        block_nodes = nodes[block]
        node_indices = np.repeat(block_nodes, node_scores.shape[1])
        partner_indices = np.tile(np.arange(node_scores.shape[1]), len(block_nodes))
        pairs = Pairs(node_indices, partner_indices) if unit == "rows" else Pairs(partner_indices, node_indices)
        cold_scores = (scorer(features(pairs)) + np.log(prior[pairs])).reshape(len(block_nodes), -1)
        node_scores[block_nodes] = cold_scores + (node_scores[block_nodes] - cold_scores).mean(axis=1, keepdims=True)
