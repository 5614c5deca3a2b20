"""A perceptron with one hidden layer, in NumPy because importing torch takes longer than training it."""

import numpy as np

from mdabench import Mask, Matrix

_WIDTH, _EXAMPLES_PER_STEP, _EPOCHS = 64, 512, 10
_MIN_STEPS, _MAX_STEPS = 100, 1200
_LR, _WEIGHT_DECAY = 5e-3, 2e-4
_INPUT_DROPOUT, _HIDDEN_DROPOUT = 0.1, 0.2


class Network:
    """Maps standardized features to log-odds.

    All parameters are views of `weights`, so Adam updates a single vector.
    """

    def __init__(self, weights: Matrix) -> None:
        self.weights = weights
        first, self.first_bias, self.second, self.second_bias = np.split(weights, [-2 * _WIDTH - 1, -_WIDTH - 1, -1])
        self.first = first.reshape(-1, _WIDTH)

    @classmethod
    def initialize(cls, feature_count: int, rng: np.random.Generator) -> "Network":
        return cls((rng.uniform(-1, 1, (feature_count + 2) * _WIDTH + 1) / np.sqrt(feature_count)).astype(np.float32))

    def __call__(self, inputs: Matrix) -> Matrix:
        preactivations = inputs @ self.first + self.first_bias
        log_odds: Matrix = (preactivations * _apply_sigmoid(preactivations)) @ self.second + self.second_bias
        return log_odds

    def compute_gradient(self, inputs: Matrix, targets: Mask, dropout_mask: Matrix) -> Matrix:
        """Return the gradient of the mean cross-entropy, with the hidden SiLU units multiplied by `dropout_mask`."""
        preactivations = inputs @ self.first + self.first_bias
        gates = _apply_sigmoid(preactivations)
        hidden = preactivations * gates
        slopes = (gates + hidden * (1 - gates)) * dropout_mask
        hidden *= dropout_mask
        errors = (_apply_sigmoid(hidden @ self.second + self.second_bias) - targets) / len(targets)
        slopes *= errors[:, None]
        first, first_bias = inputs.T @ slopes * self.second, slopes.sum(axis=0) * self.second
        return np.concatenate([first.ravel(), first_bias, errors @ hidden, errors.sum(keepdims=True)])


def train_network(inputs: Matrix, targets: Mask, rng: np.random.Generator) -> Network:
    example_count, feature_count = inputs.shape
    inputs, batch_size = np.ascontiguousarray(inputs), min(_EXAMPLES_PER_STEP, example_count)
    steps = min(max(_EPOCHS * example_count // batch_size, _MIN_STEPS), _MAX_STEPS)
    order = np.concatenate([rng.permutation(example_count) for _ in range(steps * batch_size // example_count + 1)])
    # Sampling dropout masks would dominate each step, so precompute them and take a random slice per step.
    input_masks, hidden_masks = (
        (rng.random((9 * batch_size, width), dtype=np.float32) >= rate) / np.float32(1 - rate)
        for width, rate in ((feature_count, _INPUT_DROPOUT), (_WIDTH, _HIDDEN_DROPOUT))
    )
    network = Network.initialize(feature_count, rng)
    network.second_bias[:] = np.log(targets.sum() / (~targets).sum())
    weights = network.weights
    momentum, variance, weight_sum = np.zeros((3, len(weights)), dtype=np.float32)
    for step, start in enumerate(rng.integers(8 * batch_size, size=steps), 1):
        batch, mask_rows = order[(step - 1) * batch_size : step * batch_size], slice(start, start + batch_size)
        gradient = network.compute_gradient(
            inputs[batch] * input_masks[mask_rows], targets[batch], hidden_masks[mask_rows]
        )
        gradient += _WEIGHT_DECAY * weights
        momentum += 0.1 * (gradient - momentum)
        variance += 0.001 * (gradient**2 - variance)
        weights -= _LR / (1 - 0.9**step) * momentum / (np.sqrt(variance / (1 - 0.999**step)) + 1e-8)
        # Keep unused weights from decaying to subnormal floats, which are many times slower.
        np.copysign(np.maximum(abs(weights), 1e-9), weights, out=weights)
        if step > steps // 2:
            weight_sum += weights
    # Average the weights over the second half of training, which lowers their variance.
    return Network(weight_sum / (steps - steps // 2))


def _apply_sigmoid(values: Matrix) -> Matrix:
    result: Matrix = np.tanh(values * 0.5) * 0.5 + 0.5
    return result
