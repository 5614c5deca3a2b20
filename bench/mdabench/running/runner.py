"""`run`: fit models under a protocol, and put their records on a leaderboard."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Unpack

from mdabench.data.dataset import Dataset
from mdabench.execution.config import ExecutionConfig, assign_device
from mdabench.execution.fitting import FitResult
from mdabench.execution.verification import Verdict, describe_failure
from mdabench.leaderboard.folders import own_folder
from mdabench.leaderboard.publishing import placings, published_beside, save_on_board, warnings_about
from mdabench.registry.choices import Choice, Models
from mdabench.results.config import CONTROLS, RunConfig, controls_of
from mdabench.results.recording import Recorder
from mdabench.results.records import Record, told_apart
from mdabench.results.result import Result
from mdabench.running.fit_store import FitStore
from mdabench.running.inputs import InputReader
from mdabench.running.parsing import RunOptions, parse_runs
from mdabench.running.saved_scores import score_folders
from mdabench.support.errors import MdabenchError, NotApplicable

_NOT_CACHED = "not cached, as its source is in no file or was edited after Python started"


def run(
    model: Models,
    protocol: Choice = "5fcv",
    dataset: str | Path | Dataset = "hmdd2",
    *,
    out: str | Path | None = "leaderboards",
    publish: bool = False,
    save_scores: str | Path | None = None,
    device: str = "auto",
    jobs: int | None = None,
    batch_size: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    progress: bool = True,
    isolate: bool = False,
    **options: Unpack[RunOptions],
) -> Result:
    """Evaluate models under a protocol, and put them on a leaderboard beside controls such as `degree`.

    Parameters
    ----------
    model : str, class, ModelSpec or a list of them
        A name, `"file.py:Class"`, or `"all"` for every installed model.
    protocol : str or class
        A name from `mdabench list protocols`, or `"file.py:Class"`.
    dataset : str, path or Dataset
        A dataset's name, a file of links, or a dataset built in Python.
    out : path or None
        The folder of records and boards. None writes nothing. Neither does a run with leaks.
    publish : bool
        In a checkout, write to the published results, and not to `local-leaderboards` beside them.
        An unverified result is not published, and raises `MdabenchError`.
    save_scores : path, optional
        A folder in which each model gets a file for each fold, with its scores and the role of every pair.
    device : "auto", "cpu" or "cuda"
        Where neural models train.
    jobs, batch_size : int, optional
        How many fits run side by side, and how many folds train as one computation.
    scheduler : str, optional
        The address of a Dask scheduler.
    fresh : bool
        Fit again, even what is in the cache.
    progress : bool
        Report on standard error.
    isolate : bool
        Fit your own model in another process even with one job, as the command does, so that a crash is explained.
    **options
        `settings`: the plugins' parameters. A bare key is the model's; `sampler.`, `protocol.` and `dataset.` reach
        the others. `sampler` and `ratio`: the training negatives, and their number for each link. `seed`.
        `folds`, `repeats`, `sample` and `disease`: the protocol's parameters of those names.
        `test_negatives`: unknown pairs for each tested link, or `"all"`. `leaks`: those to switch on.
        `train_fraction`: the share of each fold's training links that is kept. `smallest_fraction`: judge only
        the nodes that have links at this fraction, so that runs of several fractions compare.
        `tune`: the trials of nested tuning. `precision`: `"float32"` or `"bfloat16"`.
        `row_inputs` and `column_inputs`: the model's own inputs by name, each a file, an array or a DataFrame.
        `name`: the row's label.

    Returns
    -------
    Result

    Examples
    --------
    >>> import mdabench
    >>> result = mdabench.run("kronrls", "5fcv", "demo", settings={"penalty": 3}, jobs=1, progress=False)
    >>> list(result.frame.index)
    ['kronrls (penalty=3.0)', 'degree', 'random']
    """
    configs = parse_runs(model, protocol, dataset, **options)
    execution = ExecutionConfig(device, jobs, batch_size, scheduler, fresh, progress, isolate)
    recorder = Recorder(configs[0].experiment())
    folders: Sequence[Path | None] = [None] * len(configs)
    if save_scores:
        folders = score_folders(Path(save_scores).expanduser(), [config.label for config in configs], recorder)
    with closing(Runner(recorder, execution)) as runner:
        return runner.result(configs[0], map(runner.record, configs, folders), out, publish=publish)


def records_of(configs: Sequence[RunConfig], execution: ExecutionConfig) -> list[Record]:
    """Run configurations of one experiment, and save nothing."""
    with closing(Runner(Recorder(configs[0].experiment()), execution)) as runner:
        return [*map(runner.record, configs)]


class Runner:
    """Fits models on the folds of one experiment."""

    def __init__(self, recorder: Recorder, execution: ExecutionConfig) -> None:
        self._recorder, self._execution = recorder, execution
        self._workers, self._reporter = execution.open_scheduler(), execution.reporter
        self._inputs = InputReader(recorder.experiment, self._reporter)
        self._controls: dict[str, Record] = {}
        self._cached_fits: dict[Path, int] = {}
        data = recorder.experiment.dataset
        fits = f"{len(recorder.folds):,} fits" if len(recorder.folds) > 1 else "1 fit"
        self._reporter.say(
            f"{data.name}{' (synthetic)' if data.synthetic else ''}: {len(data.rows):,} x {len(data.columns):,}, "
            f"{data.links.size:,} links; {recorder.experiment.protocol.spec.name}, {fits} a model"
        )
        for note in data.notes:
            self._reporter.say(note)

    def close(self) -> None:
        self._workers.close()

    def record(self, config: RunConfig, scores_to: Path | None = None) -> Record:
        model = assign_device(config.for_fitting(), self._execution.device, self._workers.has_cuda)
        is_control = config.model in CONTROLS and config.identity == config.with_model(config.model).identity
        if is_control and config.model in self._controls and not scores_to:
            return self._controls[config.model]
        inputs, code, cached, verdict = [], None, 0, Verdict()
        fits: Sequence[FitResult] | str
        try:
            inputs = self._inputs.read(config)
            store = FitStore(self._recorder, inputs, model, scores_to)
            code = store.code
            fits, cached, verdict = self._fits(store)
        except NotApplicable as reason:
            fits = str(reason) or "the model says so"
        record = self._recorder.of_model(
            config, model, inputs, fits, verdict, hardware=self._workers.hardware(model.device), code=code
        )
        self._cached_fits[record.relative_path] = cached
        if is_control:
            self._controls[config.model] = record
        return record

    def fit_part(self, config: RunConfig, part: slice) -> int:
        """Put some of the fits into the cache, and return their number."""
        model = assign_device(config.for_fitting(), self._execution.device, self._workers.has_cuda)
        try:
            store = FitStore(self._recorder, self._inputs.read(config), model, None, part)
            if store.code is None:
                raise MdabenchError(f"{config.model} is {_NOT_CACHED}, so a part of its run would be lost.")
            fits, _, verdict = self._fits(store)
            if verdict.status != "passed":
                raise MdabenchError(f"{describe_failure(config.label, verdict.status)} {verdict.note}".strip())
            return len(fits)
        except NotApplicable as reason:
            self._reporter.say(f"{config.model} is not applicable: {reason}")
            return 0

    def _fits(self, store: FitStore) -> tuple[list[FitResult], int, Verdict]:
        """All fits, how many of them were in the cache, and the verdict of their verification."""
        recorder, name, count = self._recorder, store.model.spec.name, len(store.wanted)
        if store.code is None:
            self._reporter.say(f"{name}: {_NOT_CACHED}")
        if not self._execution.fresh:
            store.load()
        cached = len(store.fits)
        if cached < count:
            can_sample = "sample" in recorder.experiment.protocol.values and not recorder.table.sampled
            advice = "For a quick estimate with an interval, add --sample 300." if can_sample else ""
            with (
                self._reporter.fits(name, count, cached, advice) as advance,
                closing(self._workers.fit(store.job, store.missing(), count)) as batches,
            ):
                for finished in batches:
                    store.add(finished)
                    advance(len(finished))
                    if store.verifier and count - len(store.fits) <= len(finished):
                        store.verifier.prepare(self._workers)
        verdict = Verdict()
        if store.verifier:
            with self._reporter.report_periodically(lambda: f"{name}: still verifying one fit in a fresh process"):
                verdict = store.verifier.verify(self._workers)
        if verdict.status != "passed":
            store.remove_from_cache()
        return store.finish(), cached, verdict

    def result(
        self, config: RunConfig, records: Iterable[Record], out: str | Path | None, *, publish: bool = False
    ) -> Result:
        """Save each record as it comes, with the controls of its experiment. A leaky one is never saved."""
        made: list[Record] = []
        board, controls = None, []
        for record in records:
            made.append(record)
            names = controls_of(self._recorder.experiment) if out else ()
            controls = [self.record(config.with_model(name)) for name in names]
            if out and not config.leaks:
                # Unverified results have a table of their own, which gets its controls too.
                beside = [control.model_copy(update={"table": record.table}) for control in controls]
                directory = own_folder(out, publish and not record.table.unverified)
                board, refused = save_on_board([record, *beside], directory)
                for reason in refused:
                    self._reporter.say(f"Left off the board: {reason}")
        others = [each for each in controls if each.relative_path not in {record.relative_path for record in made}]
        shown, published = told_apart(made), published_beside(made[0])
        warnings = {record.label: warnings_about(record, published) for record in shown}
        cached = {new.label: self._cached_fits.get(old.relative_path, 0) for old, new in zip(made, shown, strict=True)}
        result = Result(shown, others, board, placings(shown, published) if out else {}, warnings, cached)
        if publish and (unverified := [record.label for record in shown if record.table.unverified]):
            raise MdabenchError(f"--publish requires verified results, and refuses {', '.join(unverified)}.\n{result}")
        return result
