"""`report`: plan, run what is missing, and write the folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from mdabench.data.dataset import Dataset
from mdabench.data.loading import resolve_dataset
from mdabench.execution.config import ExecutionConfig
from mdabench.leaderboard.folders import own_folder
from mdabench.prediction.cases import cases_of
from mdabench.registry.choices import Choice, ModelChoice, resolve
from mdabench.registry.specs import ModelSpec, checked_option
from mdabench.reporting.bibliography import as_bibtex
from mdabench.reporting.documents import document, overview, remake_script
from mdabench.reporting.findings import Curve, Findings, NoFigure, gather, name_of
from mdabench.reporting.folder import refuse_loss, write_folder
from mdabench.reporting.methods import cited_in, methods, methods_as_latex, methods_as_markdown
from mdabench.reporting.planning import Plan, Request, arguments_for, cost_lines, make_plan
from mdabench.reporting.tables import PaperTable, ablation_table, case_tables, main_table, threshold_table
from mdabench.results.config import CONTROL, CONTROLS, as_typed
from mdabench.results.records import Record
from mdabench.running.parsing import parse_runs
from mdabench.studies.sweeps import points, with_lists
from mdabench.support.errors import MdabenchError

_ALWAYS_WRITTEN = ("README.md", "report.tex", "methods.tex", "references.bib", "remake.py", "tables/main.tex")
_CASE_STUDY_TOP = 20


@dataclass(frozen=True)
class Report:
    folder: Path
    files: list[Path]
    records: list[Record]
    table: PaperTable
    notes: list[str]
    """What was left out and why, and any reason to doubt a figure."""


def report(
    model: ModelChoice,
    against: Choice | Sequence[Choice | Path] = (),
    *,
    output: str | Path,
    datasets: str | Path | Dataset | Sequence[str | Path | Dataset] = "hmdd2",
    protocols: Choice | Sequence[Choice] = "5fcv",
    ablations: Mapping[str, Mapping[str, object]] | None = None,
    sensitivity: Mapping[str, Sequence[object]] | None = None,
    train_fractions: Sequence[float] = (),
    case_study: str | Sequence[str] = (),
    out: str | Path = "leaderboards",
    **options: Any,
) -> Report:
    """Write the tables, figures, methods and bibliography of a paper on one model.

    Parameters
    ----------
    model : str, class or ModelSpec
        The author's model, as for `run`.
    against : list, optional
        The rivals: models, labels of saved rows, record files, or `"all"`. By default, those with published rows.
    output : path
        The folder. No file of yours in it is replaced.
    datasets, protocols : list
        Each dataset is taken with each protocol.
    ablations : dict, optional
        For each variant's label, the settings that it changes. A key is one of `settings`, `sampler` or `ratio`.
    sensitivity : dict of lists, optional
        For each such key, the values to plot. Like the next two, it uses the first dataset and protocol.
    train_fractions : list of float
        The shares of the training links to plot.
    case_study : str or list of str
        Diseases whose top candidates are checked against other databases.
    out : path
        The folder of your boards, where labels of rivals are looked up.
    **options
        Those of `run`, but for `leaks`. `tune` also applies to the rivals that you name.

    Returns
    -------
    Report
        Its `folder`, `files` and `records`, and `notes` on what was left out.

    Examples
    --------
    >>> import mdabench
    >>> done = mdabench.report("kronrls", ["neighbours"], datasets="demo", output="paper", jobs=1, progress=False)
    >>> sorted(record.label for record in done.records)
    ['degree', 'kronrls', 'neighbours', 'random']
    """
    execution, folder = ExecutionConfig.taken_from(options), Path(output).expanduser()
    asked: dict[str, Any] = {
        "model": model,
        "against": _listed(against),
        "datasets": _listed(datasets),
        "protocols": _listed(protocols),
    }
    asked |= {"ablations": ablations or {}, "sensitivity": sensitivity or {}, "train_fractions": list(train_fractions)}
    asked |= {"case_study": _listed(case_study), "out": out, **options}
    _check_changes(asked)
    refuse_loss(folder, _ALWAYS_WRITTEN)
    request = Request(resolve(ModelSpec, model), _listed(against), ablations or {}, options, own_folder(out))
    plans, notes = _plans(request, _listed(datasets), _listed(protocols))
    curves = _curves(plans[0], sensitivity or {}, train_fractions)
    for plan in plans:
        extra = [run for curve in curves for runs in curve.runs for run in runs] if plan is plans[0] else []
        for line in cost_lines(plan, plan.runs, extra, request.own_folder):
            execution.reporter.say(line)

    all_findings = []
    for plan in plans:
        try:
            all_findings.append(findings := gather(plan, curves if plan is plans[0] else [], execution))
            notes += [f"{plan.title}: {note}" for note in findings.notes]
        except NoFigure as error:
            notes.append(f"{plan.title}: {error}")
    if not all_findings:
        raise MdabenchError("\n".join(notes))
    tables = [main_table(all_findings), *filter(None, [threshold_table(all_findings), ablation_table(all_findings)])]
    cases = []
    try:
        if case_study:
            cases = cases_of([plans[0].config], _listed(case_study), execution, _CASE_STUDY_TOP)
            tables += case_tables(cases, name_of(all_findings[0].own))
    except MdabenchError as error:
        notes.append(f"The case study: {error}")

    every_rival = bool(request.against) and "all" not in request.against
    files = _files(all_findings, tables, notes, every_rival=every_rival, with_case_study=bool(cases))
    files["remake.py"] = remake_script({name: each for name, each in asked.items() if _is_given(each)}, folder)
    write_folder(folder, files)
    records = [record for each in all_findings for record in (*each.records, *each.ablations.values())]
    return Report(folder, [folder / name for name in files], records, tables[0], notes)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, list | tuple | dict) and not value)


def _check_changes(asked: Mapping[str, Any]) -> None:
    if asked.get("leaks"):
        raise MdabenchError("A report is always leak-free. To show what a leak is worth, use `mdabench ladder`.")
    for key in [*asked["sensitivity"], *(key for changes in asked["ablations"].values() for key in changes)]:
        if key.startswith(("protocol.", "dataset.")) or key in ("seed", "train_fraction"):
            raise MdabenchError(f"{key} would change the folds. Ablations and sensitivity plots change the model.")


def _plans(request: Request, datasets: Sequence[Any], protocols: Sequence[Choice]) -> tuple[list[Plan], list[str]]:
    """A mistake in the request stops it. A protocol that does not suit one dataset is only left out."""
    wanted = [arguments_for(request, dataset, protocol) for dataset, protocol in product(datasets, protocols)]
    plans: dict[str, Plan] = {}
    notes = []
    for arguments in wanted:
        parse_runs(**arguments)
    for arguments in wanted:
        try:
            plan = make_plan(request, arguments)
        except MdabenchError as error:
            notes.append(f"{resolve_dataset(arguments['dataset']).spec.name}, {arguments['protocol'].name}: {error}")
            continue
        if plans.setdefault(plan.title, plan).recorder.table != plan.recorder.table:
            raise MdabenchError(f"Two different datasets or protocols are both called {plan.title}. Rename one.")
    if not plans:
        raise MdabenchError("\n".join(notes) or "Name at least one dataset and one protocol.")
    labels = {title: {row.label for row in (plan.own, *plan.rivals)} for title, plan in plans.items()}
    for title, own in labels.items():
        if not request.against and (absent := sorted(set().union(*labels.values()) - own - {*CONTROLS})):
            notes.append(
                f"{title}: nothing is published for {', '.join(absent)}. Name a rival with --against to run it."
            )
    return list(plans.values()), notes


def _curves(plan: Plan, sensitivity: Mapping[str, Sequence[object]], fractions: Sequence[float]) -> list[Curve]:
    curves = []
    for key, values in sensitivity.items():
        runs = [plan.variant(point) for point in points(with_lists([plan.arguments["model"]], {key: values}))]
        curves.append(Curve(key, [*map(as_typed, values)], [[run, run.with_model(CONTROL)] for run in runs]))
    if shares := sorted({checked_option("train-fraction", each, float, low=0.001, high=1) for each in fractions}):
        runs = [plan.config.but(train_fraction=each, smallest_fraction=shares[0]) for each in shares]
        curves.append(
            Curve("train_fraction", [f"{each:g}" for each in shares], [[r, r.with_model(CONTROL)] for r in runs])
        )
    return curves


def _files(
    all_findings: Sequence[Findings],
    tables: Sequence[PaperTable],
    notes: Sequence[str],
    *,
    every_rival: bool,
    with_case_study: bool,
) -> dict[str, bytes]:
    from mdabench.reporting.figures import render_figures

    title, figures = (
        f"Experiments with {name_of(all_findings[0].own)}",
        render_figures(all_findings, every_rival=every_rival),
    )
    paragraphs = methods(all_findings, with_case_study=with_case_study)
    files = {
        "README.md": overview(title, notes, methods_as_markdown(paragraphs), tables, figures),
        "report.tex": document(title, notes, tables, figures),
        "methods.tex": methods_as_latex(paragraphs).encode(),
        "methods.md": methods_as_markdown(paragraphs).encode(),
        "references.bib": as_bibtex(cited_in(paragraphs)),
    }
    for table in tables:
        files |= table.render_files()
    for each in figures:
        files |= {f"figures/{each.name}.pdf": each.pdf, f"figures/{each.name}.svg": each.svg}
    for findings in all_findings:
        for record in (*findings.records, *findings.ablations.values()):
            files[f"results/{record.relative_path.as_posix()}"] = record.to_json().encode()
    return files
