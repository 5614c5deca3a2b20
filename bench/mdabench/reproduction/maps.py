"""t-SNE maps of pairs on the first fold: as a network embeds them, and as its sampler groups them."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from mdabench.data.folds import draw
from mdabench.evaluation.experiment import PreparedFold
from mdabench.execution.config import ExecutionConfig, assign_device
from mdabench.execution.fitting import ModelConfig
from mdabench.presentation import canvas, plots
from mdabench.presentation.markdown import format_pipe_table
from mdabench.reproduction.parts import NOT_RUN, Part, Section, Setup, Store, Verdict, Work, holds
from mdabench.results.config import Strict
from mdabench.support.arrays import Matrix, Pairs, to_numpy

_NEIGHBOURS = 10


class Map(Strict):
    """Points without the names of their pairs, and one number that says what the picture shows."""

    groups: dict[str, list[tuple[float, float]]]
    measure: float


class Maps(Strict):
    panels: dict[str, Map]


@dataclass(frozen=True)
class _Mapping(Work):
    points: int
    result = Maps

    def _prepared(self, execution: ExecutionConfig) -> tuple[ModelConfig, PreparedFold]:
        experiment = self.run.experiment()
        return assign_device(self.run.for_fitting(), execution.device), experiment.prepare(
            next(iter(experiment.folds()))
        )


@dataclass(frozen=True)
class EmbeddingMapping(_Mapping):
    epochs: tuple[int, ...]
    kind = "embedding map"

    @property
    def command(self) -> str:
        return f"t-SNE of {self.points} pairs a class at epochs {list(self.epochs)} of: {self.run.command}"

    def compute(self, execution: ExecutionConfig) -> Maps:
        from sklearn.model_selection import cross_val_score
        from sklearn.neighbors import KNeighborsClassifier

        from mdabench.neural import Batch, Training

        model, prepared = self._prepared(execution)
        groups = {"hidden link": prepared.tested, "test negative": Pairs.where(prepared.candidates)}
        groups = {name: draw(prepared.view, pairs, self.points, "map") for name, pairs in groups.items()}
        neural = replace(model.build(), epochs=max(self.epochs))
        training, panels = Training(neural, Batch([prepared.view], [model.context(prepared)])), {}
        for epoch in chain([0], training):
            if epoch in self.epochs:
                rows, columns = (to_numpy(side[0]) for side in training.network.embed())
                mapped = _projected({name: rows[pairs.rows] * columns[pairs.columns] for name, pairs in groups.items()})
                classes = np.repeat(list(mapped), [len(points) for points in mapped.values()])
                agreement = cross_val_score(KNeighborsClassifier(_NEIGHBOURS), np.vstack([*mapped.values()]), classes)
                panels[f"epoch {epoch:,}"] = Map(groups=mapped, measure=round(agreement.mean(), 3))
        return Maps(panels=panels)


class SamplerMapping(_Mapping):
    kind = "sampler map"

    @property
    def command(self) -> str:
        return f"t-SNE of {self.points} pairs a group of the sampler in: {self.run.command}"

    def compute(self, execution: ExecutionConfig) -> Maps:
        model, prepared = self._prepared(execution)
        view, preferred = prepared.view, model.sampler.build().preferred(prepared.view)
        masks = {"training link": view.labels, "likely positive": (view.labels == 0) & ~preferred}
        vectors = {}
        for name, mask in (masks | {"likely negative": preferred}).items():
            pairs = draw(view, Pairs.where(mask), self.points, "map")
            vectors[name] = np.hstack([view.rows.integrated[pairs.rows], view.columns.integrated[pairs.columns]])
        relative = preferred[prepared.tested].mean() / preferred[prepared.unknown].mean()
        return Maps(panels={"fold 1": Map(groups=_projected(vectors), measure=round(relative, 3))})


def _projected(vectors: dict[str, Matrix]) -> dict[str, list[tuple[float, float]]]:
    from sklearn.manifold import TSNE

    with threadpool_limits(1):  # for so few points, threads cost more than they save
        points = TSNE(random_state=0, max_iter=500).fit_transform(np.vstack([*vectors.values()])).astype(float).round(1)
    parts = np.split(points, np.cumsum([len(each) for each in vectors.values()])[:-1])
    return {name: part.tolist() for name, part in zip(vectors, parts, strict=True)}


class _MapPart(Part):
    points: int = 400
    measure: str
    claim: str

    @abstractmethod
    def _judge(self, measures: list[float]) -> str: ...

    def _size(self, setup: Setup) -> int:
        return self.points // 4 if setup.quick else self.points

    def section(self, setup: Setup, store: Store) -> Section:
        found = {name: store.load(work, Maps) for name, work in zip(self.procedures, self.work(setup), strict=True)}
        measures = {name: [each.measure for each in maps.panels.values()] for name, maps in found.items() if maps}
        verdicts = {name: self._judge(measures[name]) if name in measures else NOT_RUN for name in found}
        section = Section(verdicts=[Verdict(self.claim, verdicts)])
        if titled := {setup.procedures[name].title: maps.panels for name, maps in found.items() if maps}:
            steps = list(next(iter(titled.values())))
            rows = ([step, *(f"{panels[step].measure:.3f}" for panels in titled.values())] for step in steps)
            section.blocks.append(format_pipe_table([self.measure, *titled], rows))
            panels = {f"{title}\n{step}": each[step].groups for title, each in titled.items() for step in steps}
            section.plots.append(canvas.render_svg(plots.draw_embeddings, panels, max(2, len(steps))))
        return section


class EmbeddingMaps(_MapPart):
    kind: Literal["embedding-maps"]
    epochs: list[int]

    def work(self, setup: Setup) -> list[Work]:
        epochs = (0, setup.quick.epochs) if setup.quick else tuple(self.epochs)
        return [EmbeddingMapping(run, self._size(setup), epochs) for run in self.own_runs(setup)]

    def _judge(self, measures: list[float]) -> str:
        return holds(measures[-1] > max(0.9, measures[0]), f"from {measures[0]:.2f} to {measures[-1]:.2f}")


class SamplerMaps(_MapPart):
    kind: Literal["sampler-maps"]

    def work(self, setup: Setup) -> list[Work]:
        return [SamplerMapping(run, self._size(setup)) for run in self.own_runs(setup)]

    def _judge(self, measures: list[float]) -> str:
        return holds(
            measures[0] < 1, f"a hidden link is {measures[0]:.2f} times as likely to be drawn as an unknown pair"
        )
