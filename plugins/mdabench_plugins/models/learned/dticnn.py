"""DTI-CNN (Peng, Li and Shang, 2020), with miRNAs as drugs and diseases as proteins."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from mdabench import Matrix, Side
from mdabench.neural import Batch, Dropout, Linear, Network, PairNetwork, PlainModel
from mdabench_plugins.models.common.algebra import divide_or_zero, walk_with_restart
from mdabench_plugins.models.common.similarities import list_similarities

MIRNA_UNITS, DISEASE_UNITS = 100, 400
RESTART, NOISE, AUTOENCODER_EPOCHS = 0.5, 0.2, 20


@dataclass(kw_only=True)
class DtiCnn(PlainModel):
    dropout: float

    def network(self, batch: Batch) -> Network:
        return DtiCnnNetwork(batch, self.dropout)


def compute_diffusion_features(side: Side) -> Matrix:
    """Return the log-scaled, column-standardized distributions of a random walk with restart on each similarity."""
    identity = np.eye(len(side))
    walks = [
        walk_with_restart(similarity + identity * ~similarity.any(axis=0), RESTART, identity)
        for similarity in list_similarities(side)
    ]
    features = np.log1p(len(side) * np.hstack(walks))
    return divide_or_zero(features - features.mean(axis=0), features.std(axis=0))


def encode_with_autoencoder(features: Tensor, units: int, nodes_per_step: int) -> Tensor:
    """Train a denoising autoencoder on `features` with RMSProp, without labels, and return its hidden activations."""
    layers = Linear(features.shape[1], units), Linear(units, features.shape[1])
    for layer in layers:
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    autoencoder = nn.Sequential(layers[0], nn.Softplus(), layers[1]).to(features.device)
    optimizer = torch.optim.RMSprop(autoencoder.parameters(), lr=1e-3, alpha=0.9)
    for _ in range(AUTOENCODER_EPOCHS):
        for clean in features[torch.randperm(len(features))].split(nodes_per_step):
            optimizer.zero_grad()
            ((autoencoder(clean + NOISE * torch.randn_like(clean)) - clean).square().sum() / 2).backward()
            optimizer.step()
    codes: Tensor = autoencoder[:2](features).detach()
    return codes


class PooledConvolution(nn.Conv1d):
    """Conv1d with four filters of width 4, max pooling of width 2 and a ReLU, computed as matrix products."""

    def __init__(self) -> None:
        super().__init__(1, 4, 4)

    def forward(self, input: Tensor) -> Tensor:
        windows = pad(input, (1, 2)).unfold(1, 5, 2).permute(2, 0, 1).flatten(1)
        even, odd = pad(self.weight[:, 0], (0, 1)), pad(self.weight[:, 0], (1, 0))
        assert self.bias is not None
        # max(a, b) = a + relu(b - a), which has a much faster backward pass.
        pooled = torch.addmm(self.bias[:, None], even, windows).add_(((odd - even) @ windows).relu_()).relu_()
        return pooled.view(4, len(input), -1).transpose(0, 1).flatten(1)


class DtiCnnNetwork(PairNetwork):
    replayable = True

    def __init__(self, batch: Batch, dropout: float) -> None:
        super().__init__(batch, pairs_per_step=64)
        self.codes = (
            encode_with_autoencoder(self.tensor(compute_diffusion_features(self.view.rows)), MIRNA_UNITS, 16),
            encode_with_autoencoder(self.tensor(compute_diffusion_features(self.view.columns)), DISEASE_UNITS, 32),
        )
        self.classifier = nn.Sequential(
            PooledConvolution(),
            Dropout(dropout),
            Linear(2 * (MIRNA_UNITS + DISEASE_UNITS), 128),
            nn.ReLU(),
            nn.Linear(128, 1),
            nn.Flatten(0),
        )

    def embed(self) -> tuple[Tensor, Tensor]:
        return self.codes

    def decode(self, rows: Tensor, columns: Tensor) -> Tensor:
        logits: Tensor = self.classifier(torch.cat([rows, columns], dim=1))
        return logits
