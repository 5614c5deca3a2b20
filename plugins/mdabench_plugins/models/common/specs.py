"""Builders for the specs of the built-in models."""

from typing import Any

from mdabench import ModelSpec, Parameter
from mdabench_plugins.citations import CITATIONS


def build_training_parameters(
    epochs: int, lr: float, weight_decay: float, *, early_stopping: bool
) -> tuple[Parameter, ...]:
    return (
        Parameter("epochs", epochs, "Epochs; the upper limit under early stopping", low=1),
        Parameter("lr", lr, "Adam's learning rate", low=0, search=(lr / 5, lr * 5)),
        Parameter("weight_decay", weight_decay, "Adam's L2 penalty", low=0),
        Parameter("early_stopping", early_stopping, "Choose the epoch on the inner validation split"),
        Parameter("patience", 200, "Epochs without a better validation AUROC before stopping", low=1),
    )


def build_spec(
    package: str, target: str, summary: str, fidelity: Any, *parameters: Parameter, **fields: Any
) -> ModelSpec:
    """Build the spec of `target`, a `module:Class` in `package`. `fields` are further fields of `ModelSpec`.

    The lower-case class name is the model's name and, unless `fidelity` is "original", its citation key. The class
    annotates each of `parameters` as a field without a default. `square_matrices` is the peak memory of a fit,
    measured on at least 3,000 rows.
    """
    name = target.partition(":")[2].casefold()
    return ModelSpec(
        name,
        summary,
        f"{package}.{target}",
        citations=() if fidelity == "original" else (CITATIONS[name],),
        fidelity=fidelity,
        parameters=parameters,
        accelerated=any(parameter.name == "epochs" for parameter in parameters),
        **fields,
    )
