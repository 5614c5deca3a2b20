"""Without a refit, early stopping scores with exactly what it validated."""

from dataclasses import dataclass, replace

import pytest
import torch
from torch import nn

from helpers import model_config, prepared_folds
from mdabench.neural import PlainModel, PlainNetwork


class NormalizedNetwork(PlainNetwork):
    def __init__(self, batch):
        super().__init__(batch)
        self.register_buffer("features", self.tensor(self.view.rows.integrated))
        self.layers = nn.Sequential(nn.Linear(batch.shape[0], 8), nn.BatchNorm1d(8), nn.Linear(8, batch.shape[1]))

    def forward(self):
        return self.layers(self.features)[None]

    def loss(self, scores):
        return nn.functional.binary_cross_entropy_with_logits(scores[0], self.tensor(self.view.labels))

    def diagnostics(self):
        return {"steps": self.layers[1].num_batches_tracked[None], "features": self.features.sum()[None]}


@dataclass(kw_only=True)
class NormalizedModel(PlainModel):
    def network(self, batch):
        return NormalizedNetwork(batch)


@pytest.mark.parametrize("average_epochs", [False, True])
def test_the_validated_weights_and_buffers_score_the_view(demo, average_epochs):
    model = NormalizedModel(epochs=40, lr=0.1, early_stopping=True, refit=False, average_epochs=average_epochs)
    prepared = prepared_folds(demo)[0]
    context = model_config("degree").context(prepared)
    on_inner_view = model.fit(context.validation.view, context)
    diagnostics = on_inner_view.diagnostics
    assert 1 < diagnostics["steps"] == diagnostics["epochs"] < 40
    assert context.validation.auroc(on_inner_view.scores) == pytest.approx(diagnostics["validation_auroc"], abs=1e-6)
    # A buffer that holds an input is that of the view which is scored.
    on_view = replace(model, epochs=2).fit(prepared.view, context)
    expected = torch.tensor(prepared.view.rows.integrated).sum().item()
    assert diagnostics["features"] != on_view.diagnostics["features"] == pytest.approx(expected, abs=1e-3)
