"""The methods paragraphs, made from the records."""

from collections.abc import Iterable, Sequence

from mdabench.evaluation.metrics import MATCHED, RANKED_BY
from mdabench.evaluation.statistics import RESAMPLES
from mdabench.presentation.latex import escape_latex
from mdabench.presentation.markdown import escape_markdown
from mdabench.registry.citations import Citation
from mdabench.registry.discovery import installed
from mdabench.registry.specs import DatasetSpec, ModelSpec, ProtocolSpec, ReferenceSpec, SamplerSpec, Spec
from mdabench.reporting.bibliography import citations_of, key_of, own_citation
from mdabench.reporting.findings import Findings, name_of
from mdabench.results.config import CHANCE, CONTROL, RECENT, assignments
from mdabench.results.records import Record

Piece = str | tuple[Citation, ...]
"""Plain text, or the works that are cited at that place."""
Paragraph = list[Piece]
_CONTROLS = {
    CONTROL: "ranks pairs by how many training links their two ends have",
    RECENT: "does so with more weight on recent links",
    CHANCE: "gives random scores",
}


def methods(all_findings: Sequence[Findings], *, with_case_study: bool) -> list[Paragraph]:
    case_study: Paragraph = []
    if with_case_study:
        sources = tuple(each for spec in installed().all(ReferenceSpec) for each in citations_of(spec))
        case_study = [" For the case study, the models were trained on all links and checked against other databases"]
        case_study += [sources, "."]
    return [_experiments(all_findings), _models(all_findings), [*_evaluation(all_findings), *case_study]]


def _experiments(all_findings: Sequence[Findings]) -> Paragraph:
    first = all_findings[0].own
    pieces: Paragraph = ["All experiments were run with mdabench", (own_citation(first.versions["mdabench"]),), "."]
    for findings in {each.own.dataset.name: each for each in all_findings}.values():
        data, spec = findings.plan.recorder.experiment.dataset, findings.plan.config.plugin(DatasetSpec).spec
        (rows, columns), settings = data.shape, assignments(findings.own.config.settings.dataset)
        about = "; ".join(filter(None, ["synthetic" if data.synthetic else spec.summary, *settings]))
        pieces += [f" The dataset {data.name}{f' ({about})' if about else ''}", citations_of(spec)]
        pieces.append(
            f" has {data.links.size:,} links between {rows:,} {data.rows.kind}s and {columns:,} {data.columns.kind}s, "
            "after names of one entity were merged."
        )
    for findings in {each.own.protocol.name: each for each in all_findings}.values():
        record, spec = findings.own, findings.plan.config.plugin(ProtocolSpec).spec
        values = {name: value for name, value in record.protocol.parameters.items() if value not in (None, [])}
        chosen = ", ".join(assignments(values | {"seed": record.config.seed}))
        pieces += [f" The protocol {spec.name}", citations_of(spec), f" was used with {chosen}."]
        pieces.append(f" {record.definition}" if record.definition else "")
        if negatives := record.config.test_negatives:
            pieces.append(f" Here a uniform sample of {negatives} for each hidden link stood in for the unknown pairs.")
    return pieces


def _models(all_findings: Sequence[Findings]) -> Paragraph:
    own = all_findings[0].own
    run = [spec for each in all_findings for spec in each.specs]

    def spec_of(kind: type[Spec], name: str) -> Spec | None:
        return next(
            (spec for spec in [*run, *installed().all(kind)] if isinstance(spec, kind) and spec.name == name), None
        )

    def cited(kind: type[Spec], name: str) -> tuple[Citation, ...]:
        return citations_of(spec) if (spec := spec_of(kind, name)) else ()

    def described(record: Record) -> Paragraph:
        """A model without a paper is described in a few words."""
        spec, works = spec_of(ModelSpec, record.model.name), cited(ModelSpec, record.model.name)
        summary = spec.summary.removesuffix(".") if spec and not works else ""
        return [name_of(record), works, f" ({summary[0].lower()}{summary[1:]})" if summary else ""]

    fixed = {name: value for name, value in own.model.parameters.items() if name not in own.searched}
    pieces: Paragraph = [name_of(own), cited(ModelSpec, own.model.name)]
    pieces.append(f" was run with {', '.join(assignments(fixed))}." if fixed else " has no fixed settings.")
    if own.searched:
        pieces.append(
            f" Each fit chose {_listed(own.searched)} in {own.config.tune} trials, on a split of its training links."
        )
    for each in (each for each in own.inputs if each.used):
        pieces.append(
            f" It was given the input {each.name} ({each.kind}), which covers {each.matched:,} of {each.nodes:,} "
            f"{own.kinds[each.side]}s. The audit for traces of the labels gave: {each.verdict}."
        )
    rivals = {name_of(record): record for each in all_findings for record in each.rivals}
    if others := [record for name, record in rivals.items() if name not in _CONTROLS]:
        pieces.append(" It was compared with ")
        for number, record in enumerate(others):
            pieces += ["" if not number else " and " if number == len(others) - 1 else ", ", *described(record)]
        pieces.append(", which have their default settings unless stated.")
    if rebuilt := [name_of(record) for record in others if record.fidelity == "reconstruction"]:
        pieces.append(f" For {_listed(rebuilt)}, mdabench's reconstruction from the published description was used.")
    pieces += [f" The control {name} {text}." for name, text in _CONTROLS.items() if name in rivals]
    drawing: dict[tuple[str, float], list[str]] = {}
    for record in (record for record in [own, *others] if record.sampler):
        assert record.sampler
        drawing.setdefault((record.sampler.name, record.config.ratio), []).append(name_of(record))
    for (sampler, ratio), names in drawing.items():
        pieces += [f" Training negatives of {_listed(names)} came from the {sampler} sampler"]
        pieces += [cited(SamplerSpec, sampler), f", {ratio:g} for each link."]
    return pieces


def _evaluation(all_findings: Sequence[Findings]) -> Paragraph:
    own = all_findings[0].own
    units = _listed([*dict.fromkeys(f"{each.own.kinds[each.own.resampled]}s" for each in all_findings)], "or")
    pieces: Paragraph = [
        "Each model saw only its fold's training links. Similarities that depend on links were rebuilt from those, "
        "nodes were shown in an order that does not follow the links, and the hidden links took no part in choosing "
        "a fit's epochs or settings."
    ]
    for record in {name_of(record): record for each in all_findings for record in each.records}.values():
        if record.undeclared_inputs:
            read = _listed(record.undeclared_inputs)
            pieces.append(f" This could not be ensured for {record.label}, which read {read} by itself.")
        elif record.table.unverified:
            pieces.append(f" This could not be ensured for {record.label}, which is {record.warning}.")
        if record.table.external:
            pieces.append(f" This could not be ensured for {record.label}, whose scores came from another program.")
    pieces.append(
        f" auroc is the mean share of unknown pairs that a hidden link outranks, and aupr is average precision. "
        f"{RANKED_BY} leaves out pairs with an end that happens to have no training link. {MATCHED} ranks a hidden "
        f"link only against {own.kinds['rows']}s with about as many training links, so that popularity alone gets 0.5"
    )
    by_row = any(each.plan.recorder.experiment.rules.within == "rows" for each in all_findings)
    pieces.append(f"; where links are ranked within a {own.kinds['rows']}, the sides swap." if by_row else ".")
    repeated = ", and include the variation over repeats" if any(each.own.repeats for each in all_findings) else ""
    pieces.append(
        f" Intervals come from {RESAMPLES:,} bootstrap resamples of whole {units}{repeated}. Models were compared on "
        f"the same folds by a two-sided paired t-test that combines the jackknife variance over {units} with the "
        "variance over seeds by Banerjee's method, with Holm's correction within each dataset, protocol and metric."
    )
    if not all(findings.own.repeats for findings in all_findings):
        pieces.append(
            " With one repeat, a stochastic model's variance over seeds was taken from other repeats of that model, "
            "unless each fit tested only one node."
        )
    return pieces


def _listed(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]


def cited_in(paragraphs: Iterable[Paragraph]) -> list[Citation]:
    return [
        *dict.fromkeys(
            each for pieces in paragraphs for piece in pieces if not isinstance(piece, str) for each in piece
        )
    ]


def methods_as_latex(paragraphs: Iterable[Paragraph]) -> str:
    def text(piece: Piece) -> str:
        if isinstance(piece, str):
            return escape_latex(piece).replace("{-}", "-")
        return rf"~\cite{{{','.join(map(key_of, piece))}}}" if piece else ""

    return "\n\n".join("".join(map(text, pieces)) for pieces in paragraphs) + "\n"


def methods_as_markdown(paragraphs: Sequence[Paragraph]) -> str:
    works = cited_in(paragraphs)

    def text(piece: Piece) -> str:
        if isinstance(piece, str):
            return escape_markdown(piece)
        return rf" \[{', '.join(str(works.index(each) + 1) for each in piece)}\]" if piece else ""

    listed = "\n".join(f"{number}. {escape_markdown(str(each))}" for number, each in enumerate(works, 1))
    return "\n\n".join([*("".join(map(text, pieces)) for pieces in paragraphs), listed]) + "\n"
