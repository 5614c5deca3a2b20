"""What a model gets besides its view: a seed, a device, negatives and the inner validation split."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from mdabench.registry.discovery import installed
from mdabench.registry.provenance import source_digest
from mdabench.registry.specs import Configured, ModelSpec, SamplerSpec
from mdabench.support.arrays import Matrix, Pairs, to_numpy
from mdabench.support.errors import NotApplicable, blaming
from mdabench.support.hashing import derive_seed
from mdabench.training.returned import checked_negatives, checked_prediction
from mdabench.training.validation import InnerSplit, Validation
from mdabench.training.view import View

Precision = Literal["float32", "bfloat16"]


@dataclass
class Trace:
    """What a fit did, for the record and the cache."""

    notes: list[str] = field(default_factory=list)
    drew_negatives: bool = False
    used_seed: bool = False
    """Whether it drew any random number that follows from the fit's seed."""
    models: dict[str, str | None] = field(default_factory=dict)
    """The other models that it fitted, with the digests of their source."""
    files: dict[str, str] = field(default_factory=dict)
    """The modules and data files that it read, other than libraries', with the digests of their content."""
    folder: str | None = None
    """The working folder, if it read data: from another one, the same relative path is another file."""
    inputs: list[str] = field(default_factory=list)
    """The declared inputs that it read, as `rows:NAME` or `columns:NAME`."""
    run_id: str | None = None
    """For a third-party model, the run whose verification covers this fit."""


@dataclass(frozen=True, eq=False, repr=False)
class Context:
    """What a model gets besides its view: a seed, a device, negatives and the inner validation split.

    Attributes
    ----------
    seed, rng
        The source of all the model's randomness, as a number and as a NumPy generator.
    device : "cpu" or "cuda"
        Where an accelerated model is to run.
    precision : "float32" or "bfloat16"
        The precision of its matrix products.
    validation : Validation
        On which to choose epochs or settings.

    Examples
    --------
    >>> import mdabench
    >>> class Squared:
    ...     def fit(self, view, context):
    ...         context.note("It squares the scores of degree.")
    ...         return context.fit("degree", view) ** 2
    >>> mdabench.run(Squared, "5fcv", "demo", out=None, jobs=1, progress=False).records[0].notes
    ['It squares the scores of degree.']
    """

    _view: View
    _base_seed: int
    _sampler: Configured
    _ratio: float = 1.0
    _split: Callable[[View, int], Validation] = field(default_factory=InnerSplit)
    device: str = "cpu"
    precision: Precision = "float32"
    trace: Trace = field(default_factory=Trace)

    @property
    def seed(self) -> int:
        """The seed for all of the model's own randomness."""
        return self._derive_seed("model")

    def _derive_seed(self, purpose: str) -> int:
        self.trace.used_seed = True
        return derive_seed(self._base_seed, purpose)

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @cached_property
    def validation(self) -> Validation:
        return self._split(self._view, self._derive_seed("validation"))

    @property
    def chronological(self) -> bool:
        """Whether the task is to predict later discoveries. `validation` then hides the latest links."""
        return isinstance(self._split, InnerSplit) and self._split.chronological

    def negatives(self, draw: int = 0) -> Pairs:
        """Training negatives from the user's sampler, `--ratio` for each link. Each `draw` gives other ones.

        None is a pair of a new node, since the sampler does not see those.
        """
        view = self._view.without_new
        count = max(1, round(self._ratio * view.links.size))
        zeros = view.labels.size - view.links.size
        if count > zeros:
            self.note(f"Ratio {self._ratio:g} asks for more negatives than there are zeros, so all were used.")
        self.trace.drew_negatives = True
        drawn = sample(self._sampler, view, min(count, zeros), self._derive_seed("sampler") + draw)
        rows, columns = np.flatnonzero(~self._view.rows.new), np.flatnonzero(~self._view.columns.new)
        return Pairs(rows[drawn.rows], columns[drawn.columns])

    def on(self, view: View) -> "Context":
        """The context for fitting a smaller view, such as `validation.view`, with its own negatives."""
        return replace(self, _view=view)

    def fit(self, model: str, view: View, **parameters: object) -> Matrix:
        """The scores of another installed model on `view`, trained with that model's default sampler and ratio."""
        spec = installed().find(ModelSpec, model)
        check_needs(spec, view)
        if model not in self.trace.models:
            self.trace.models[model] = source_digest(spec)
        sampler = installed().find(SamplerSpec, spec.sampler).configure()
        # `drew_negatives` refers to the outer model's sampler, so the nested model gets its own trace.
        trace = Trace(notes=self.trace.notes, models=self.trace.models)
        context = replace(self, _view=view, _sampler=sampler, _ratio=1.0, trace=trace)
        with blaming(spec.title):
            returned = spec.configure(parameters).build().fit(view, context)
        self.trace.used_seed |= trace.used_seed
        return to_numpy(checked_prediction(returned, view, spec.title).scores)

    def note(self, text: str) -> None:
        """Put a sentence in the record and the printed result."""
        if text not in self.trace.notes:
            self.trace.notes.append(text)


def check_needs(spec: ModelSpec, view: View) -> None:
    sources = [source for side in (view.rows, view.columns) for source in (side.others, side.annotations, side.inputs)]
    for feature in spec.needs:
        if not any(feature in source for source in sources):
            raise NotApplicable(f"it needs {feature}, which is neither in the dataset nor a usable input")


def sample(sampler: Configured, view: View, count: int, seed: int) -> Pairs:
    with blaming(sampler.spec.title):
        returned = sampler.build().sample(view, count, np.random.default_rng(seed))
    return checked_negatives(returned, view, count, sampler.spec.title)
