"""Standard classifiers over the pair vector [Sm[i], Sd[j]]."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from mdabench import (
    Context,
    Indices,
    Mask,
    Matrix,
    PairFeatures,
    View,
    classify_pairs,
    labelled_pairs,
    missing_extra,
    pair_features,
)
from mdabench_plugins.models.common.algebra import to_float64
from mdabench_plugins.models.common.forests import predict_forest

_MAX_PRECOMPUTED_PAIRS = 20_000  # a float64 kernel of this size takes 3.2 GB
_TOLERANCE = 1e-3  # scikit-learn's default, applied to the margin
_MAX_WORKING_SET_ITERATIONS = 8


@dataclass
class Svm:
    c: float
    gamma: float

    def fit(self, view: View, context: Context) -> Matrix:
        """Fit an RBF SVM. The kernel of two pairs factors as Km[i, k] Kd[j, l], so the scores are Km C Kd + b."""
        pairs, targets = labelled_pairs(view, context.negatives())
        table = pair_features(view.rows.integrated, view.columns.integrated)(pairs)
        gamma = self.gamma / (table.shape[1] * (float(table.var()) or 1))
        mirnas, diseases = (rbf_kernel(to_float64(side.integrated), gamma=gamma) for side in (view.rows, view.columns))

        def fit_subset(working_set: Mask) -> tuple[Matrix, Indices]:
            subset = pairs.select(working_set)
            if subset.size <= _MAX_PRECOMPUTED_PAIRS:
                kernel = mirnas[:, subset.rows][subset.rows]
                for row, column in zip(kernel, subset.columns, strict=True):
                    row *= diseases[column][subset.columns]
                classifier = SVC(C=self.c, kernel="precomputed").fit(kernel, targets[working_set])
            else:
                classifier = SVC(C=self.c, gamma=gamma, cache_size=1000).fit(table[working_set], targets[working_set])
            coefficients = np.zeros(view.shape)
            coefficients[subset.select(classifier.support_)] = classifier.dual_coef_[0]
            return mirnas @ coefficients @ diseases + classifier.intercept_[0], np.flatnonzero(working_set)[
                classifier.support_
            ]

        if pairs.size > _MAX_PRECOMPUTED_PAIRS:
            # The solution depends only on the support vectors, so any working set that contains them all reproduces it.
            working_set = np.arange(pairs.size) % (1 + 4 * pairs.size // _MAX_PRECOMPUTED_PAIRS) == 0
            working_set[-1] = True  # the last pair is a negative, so both classes are present
            for _ in range(_MAX_WORKING_SET_ITERATIONS):
                scores, support = fit_subset(working_set)
                margins = (2 * targets - 1) * scores[pairs]
                if (margins[~working_set] >= 1 - _TOLERANCE).all():
                    return scores
                if len(support) >= _MAX_PRECOMPUTED_PAIRS:
                    break
                margins[support] = -np.inf
                working_set = np.isin(
                    np.arange(pairs.size), np.argsort(margins, kind="stable")[:_MAX_PRECOMPUTED_PAIRS]
                )
        return fit_subset(np.ones(pairs.size, dtype=bool))[0]


@dataclass
class Rf:
    trees: int
    leaf_size: int

    def fit(self, view: View, context: Context) -> Matrix:
        return self.classify(view, context, pair_features(view.rows.integrated, view.columns.integrated))

    def classify(self, view: View, context: Context, features: PairFeatures) -> Matrix:
        pairs, targets = labelled_pairs(view, context.negatives())
        forest = RandomForestClassifier(self.trees, min_samples_leaf=self.leaf_size, random_state=context.seed)
        # A split reads one feature of many pairs, so store the features in column-major order.
        return predict_forest(forest.fit(np.asfortranarray(features(pairs)), targets), features, view.shape)


@dataclass
class XGBoost:
    trees: int
    depth: int
    lr: float

    def fit(self, view: View, context: Context) -> Matrix:
        try:
            from xgboost import XGBClassifier
        except ImportError:
            raise missing_extra("The model xgboost", "xgboost") from None
        booster = XGBClassifier(
            n_estimators=self.trees, max_depth=self.depth, learning_rate=self.lr, random_state=context.seed
        )
        features = pair_features(*(_deduplicate_columns(side.integrated) for side in (view.rows, view.columns)))
        return classify_pairs(booster, view, context, features)


def _deduplicate_columns(table: Matrix) -> Matrix:
    """Drop duplicate columns. xgboost always splits on the first of equal features, so the scores do not change."""
    return table[:, np.sort(np.unique(table, axis=1, return_index=True)[1])]
