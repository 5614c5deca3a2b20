"""`reproduce`: run a paper's experiments, and write its report from the stored results."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdabench.data.grid import GRID_VERSION
from mdabench.execution.config import ExecutionConfig
from mdabench.execution.devices import uses_gpu
from mdabench.leaderboard.folders import own_folder
from mdabench.presentation.markdown import escape_markdown, format_pipe_table, join_markdown_blocks
from mdabench.reproduction.paper import Paper, load_paper
from mdabench.reproduction.parts import Evaluation, Section, Setup, Store
from mdabench.results.config import CONTROL, assignments
from mdabench.studies.jobs import of_models, work_through
from mdabench.support.files import write_atomically
from mdabench.support.text import duration

_RULES = (
    "A claim that one row beats others is judged by `auroc`. A gap is within noise if a paired test over diseases and "
    "seeds gives p of 0.05 or more. Each row has one seed, so the variance over seeds comes from the leaderboards' "
    "repeats of the same model and settings. Where there are none, a gap that the choice of diseases does not explain "
    'is marked "at one seed", since it may not survive another, and `auroc_matched` has no p-value. '
    "A published figure holds if ours is at most 0.01 below it. A sample must also have it in its interval, and leaves "
    "it undecided if only that is so. Brackets hold 95% intervals over diseases; they cover the choice of seed only "
    "beside a p-value. A dash is a figure that the paper's text does not give."
)


@dataclass(frozen=True)
class Reproduction:
    report: Path
    stored: int
    missing: int
    failures: list[str]


def store_of(out: str | Path, name: str) -> Store:
    return Store(Path(out, "reproductions", name, "results"))


def reproduce(
    paper: str | Paper,
    *,
    only: str | Sequence[str] = (),
    models: Sequence[str] = (),
    quick: bool = False,
    missing: bool = False,
    minutes: float | None = None,
    out: str | Path = "leaderboards",
    publish: bool = False,
    **options: Any,
) -> Reproduction:
    """Run a paper's experiments, and write its report from all stored results.

    Parameters
    ----------
    paper : str
        `"nimcgcn"` or `"mgcnss"`.
    only, models : list of str
        Run only these experiments, or these models.
    quick : bool
        A first look with few epochs and folds, in a report of its own.
    missing : bool
        Keep the stored results, and run only what has none.
    minutes : float, optional
        Start no further run after this long.
    out : path
        The report goes to its folder `reproductions`.
    publish : bool
        In a checkout, write to the published results, and not to `local-leaderboards` beside them.
    **options
        `device`, `jobs`, `batch_size` and `progress`, as for `run`.

    Returns
    -------
    Reproduction
        The `report`'s path, the numbers of `stored` and `missing` results, and any `failures`.

    Examples
    --------
    >>> import mdabench
    >>> mdabench.reproduce("mgcnss", minutes=0, progress=False).report.name
    'mgcnss.md'
    """
    paper = load_paper(paper) if isinstance(paper, str) else paper
    setup, name = paper.setup(quick=quick), paper.model + ("-quick" if quick else "")
    store, execution = store_of(own_folder(out, publish), name), ExecutionConfig(**options)
    on_gpu = uses_gpu(execution.device)
    parts = paper.named([only] if isinstance(only, str) else only) or [
        part for part in paper.experiments if not part.needs_gpu or (on_gpu and not quick)
    ]
    allowed = {paper.model, CONTROL, *(paper.quick.baselines if quick and not models else paper.baselines)}
    wanted = [
        work
        for work in of_models(paper.work(parts, setup), models)
        if work.model in allowed and not (missing and store.has(work))
    ]
    failures = work_through(wanted, lambda work: store.save(work, work.compute(execution)), execution.reporter, minutes)

    report = _write(paper, setup, store, name)
    everything = paper.work(paper.experiments, setup)
    stored = sum(map(store.has, everything))
    return Reproduction(report, stored, len(everything) - stored, [*failures, *store.refused.values()])


def _write(paper: Paper, setup: Setup, store: Store, name: str) -> Path:
    folder = store.folder.parent
    sections = {part.name: part.section(setup, store) for part in paper.experiments}
    blocks = [f"# Reproducing {paper.title}", paper.citation, paper.text]
    if setup.quick:
        cuts = f"at most {setup.quick.epochs} epochs, few folds and the fastest baselines"
        blocks.append(f"**This is a quick look, with {cuts}. Its figures and verdicts are not the reproduction's.**")
    blocks += [_procedures(paper), "## The paper's claims", _claims(paper, sections), _RULES]

    drawn = set()
    for part in paper.experiments:
        blocks += [f'## <a id="{part.name}"></a>{part.title}', part.text, *sections[part.name].blocks]
        for number, plot in enumerate(sections[part.name].plots, 1):
            drawn.add(path := folder / f"{part.name}-{number}.svg")
            write_atomically(path, plot)
            blocks.append(f"![{part.title}]({name}/{path.name})")
    for outdated in set(folder.glob("*.svg")) - drawn:
        outdated.unlink()
    report = folder.parent / f"{name}.md"
    write_atomically(report, join_markdown_blocks([*blocks, *_provenance(paper, setup, store)]))
    return report


def _procedures(paper: Paper) -> str:
    rows = []
    for procedure in paper.procedures.values():
        leaks = ", ".join(f"`{leak}`" for leak in procedure.leaks)
        settings = ", ".join(f"`{text}`" for text in assignments(procedure.settings))
        rows.append([procedure.title, leaks or "none", settings or "its defaults"])
    return format_pipe_table(["Procedure", "Leaks", f"Settings of `{paper.model}`"], rows)


def _claims(paper: Paper, sections: dict[str, Section]) -> str:
    verdicts = [(name, verdict) for name, section in sections.items() for verdict in section.verdicts]
    return format_pipe_table(
        ["Claim", *(procedure.title for procedure in paper.procedures.values())],
        (
            [f"[{verdict.claim}](#{name})", *(verdict.by_procedure.get(each, "") for each in paper.procedures)]
            for name, verdict in verdicts
        ),
    )


def _provenance(paper: Paper, setup: Setup, store: Store) -> list[str]:
    runs: Counter[str] = Counter()
    seconds: defaultdict[str, float] = defaultdict(float)
    for work in paper.work(paper.experiments, setup):
        if isinstance(work, Evaluation) and (record := store.record(work)):
            order = "; nodes in the source's order" if record.table.grid < GRID_VERSION else ""
            machine = escape_markdown(f"{record.hardware}; torch {record.versions.get('torch')}{order}")
            runs[machine] += 1
            seconds[machine] += record.seconds
    absent = {
        part.name: dict.fromkeys(f"`{work.model}`" for work in part.work(setup) if not store.has(work))
        for part in paper.experiments
    }
    command = f"mdabench reproduce {paper.model}{' --quick' if setup.quick else ''}"
    return [
        "## How this was made",
        f"By `{command}`, with seed 0 and one repeat. `--only NAME` runs one experiment: "
        + ", ".join(f"`{part.name}`" for part in paper.experiments)
        + ".",
        format_pipe_table(
            ["Hardware", "Runs", "Time of their fits"], ([m, str(n), duration(seconds[m])] for m, n in runs.items())
        ),
        "## Not run",
        "\n".join(f"- `{name}`: {', '.join(models)}" for name, models in absent.items() if models)
        or "Everything was run.",
    ]
