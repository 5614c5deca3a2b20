"""The papers' case studies, beside popularity and chance."""

from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

from mdabench.evaluation.leaks import Leak
from mdabench.execution.config import ExecutionConfig
from mdabench.prediction.cases import ANY_SOURCE, Case, case_study, chance_cells, confirmed_cells
from mdabench.presentation.markdown import format_pipe_table
from mdabench.reproduction.parts import NOT_RUN, Part, Section, Setup, Store, Verdict, Work, holds
from mdabench.results.config import CONTROL

_NEED_A_TEST = {Leak.TEST_EPOCH, Leak.SELECTED_NEGATIVES}
_SHORT_LIST = 10


@dataclass(frozen=True)
class CaseWork(Work):
    disease: str
    as_new: bool
    kind, result = "case", Case

    @property
    def command(self) -> str:
        return f"case study of {self.disease}{' as new' if self.as_new else ''} with: {self.run.command}"

    def compute(self, execution: ExecutionConfig) -> Case:
        options: dict[str, Any] = {"settings": self.run.settings.model, "leaks": self.run.leaks, "as_new": self.as_new}
        options |= {"device": execution.device, "progress": execution.progress}
        return case_study(self.disease, self.model, self.dataset, **options)[0]


class _CasePart(Part):
    as_new: bool = False
    published_settings: dict[str, Any] = {}
    """Of the paper's model, under the published procedure."""

    def _case(self, setup: Setup, model: str, procedure: str, disease: str) -> CaseWork:
        whole = setup.procedures[procedure]
        settings = self.published_settings if (model, procedure) == (setup.model, "published") else {}
        run = setup.run(model, whole.with_leaks(set(whole.leaks) - _NEED_A_TEST), settings=settings)
        return CaseWork(run.with_settings(protocol={}), disease, self.as_new)


class Cases(_CasePart):
    kind: Literal["cases"]
    published: dict[str, int]
    """For each disease, how many of the top 50 were confirmed."""

    def work(self, setup: Setup) -> list[Work]:
        models = setup.model, CONTROL
        return [self._case(setup, m, p, disease) for disease in self.published for m in models for p in self.procedures]

    def section(self, setup: Setup, store: Store) -> Section:
        section = Section()
        for disease, published in self.published.items():
            found = {
                p: [store.load(self._case(setup, model, p, disease), Case) for model in (setup.model, CONTROL)]
                for p in self.procedures
            }
            verdicts = {p: _judged(own, control, published) for p, (own, control) in found.items()}
            subject = f"{disease}{', as a new disease' if self.as_new else ''}"
            section.verdicts.append(Verdict(f"{subject}: {published} of the top 50 are confirmed", verdicts))
            if control := found[self.procedures[-1]][1]:
                blank = [""] * (len(control.confirmed) - 1)
                rows = [["published", f"{published} of 50", *blank]]
                for procedure, (own, _) in found.items():
                    title = f"`{setup.model}`, {setup.procedures[procedure].title.lower()}"
                    rows.append([title, *(confirmed_cells(own) if own else [NOT_RUN, *blank])])
                rows += [[f"`{CONTROL}`", *confirmed_cells(control)], ["random candidates", *chance_cells(control)]]
                section.blocks.append(format_pipe_table([subject, *control.confirmed], rows))
        return section


def _judged(own: Case | None, control: Case | None, published: int) -> str:
    if not (own and control):
        return NOT_RUN
    count = own.confirmed[ANY_SOURCE] or 0
    return holds(count >= published, f"{count}, and popularity {control.confirmed[ANY_SOURCE]}")


class TopLists(_CasePart):
    kind: Literal["top-lists"]
    disease: str
    models: list[str]

    def work(self, setup: Setup) -> list[Work]:
        models = setup.model, *self.models, CONTROL
        return [self._case(setup, model, p, self.disease) for model in models for p in self.procedures]

    def section(self, setup: Setup, store: Store) -> Section:
        claims = (
            f"Its top {_SHORT_LIST} for {self.disease} are all confirmed",
            f"A confirmed miRNA is in its top {_SHORT_LIST} and in no baseline's",
            "It finds more new links than each baseline",
        )
        section = Section(verdicts=[Verdict(claim, dict.fromkeys(self.procedures, NOT_RUN)) for claim in claims])
        for procedure in self.procedures:
            works = (self._case(setup, m, procedure, self.disease) for m in (setup.model, *self.models, CONTROL))
            own, *others = (store.load(work, Case) for work in works)
            if own:
                cases = [case for case in others if case]
                header = [setup.procedures[procedure].title, f"Top {_SHORT_LIST}", "Confirmed of 50", "In both"]
                rows = (_row(own, case) for case in (own, *cases))
                section.blocks.append(format_pipe_table([*header, f"In `{own.model}`", "In the other"], rows))
                rivals = [case for case in cases if case.model != CONTROL]
                outcomes = _top_list_verdicts(own, rivals, so_far=len(rivals) < len(self.models))
                for verdict, outcome in zip(section.verdicts, outcomes, strict=False):
                    verdict.by_procedure[procedure] = outcome
        return section


def _confirmed(case: Case, top: int | None = None) -> set[str]:
    return set(compress(case.top[:top], case.is_confirmed))


def _row(own: Case, case: Case) -> list[str]:
    ours, theirs = _confirmed(own), _confirmed(case)
    names = ((name.removeprefix("hsa-"), name in theirs) for name in case.top[:_SHORT_LIST])
    shares = (f"{len(part) / max(1, len(ours | theirs)):.2f}" for part in (ours & theirs, ours, theirs))
    listed = ", ".join(name if confirmed else f"~~{name}~~" for name, confirmed in names)
    return [f"`{case.model}`", listed, str(len(theirs)), *([""] * 3 if case is own else shares)]


def _top_list_verdicts(own: Case, rivals: list[Case], *, so_far: bool) -> list[str]:
    short = _confirmed(own, _SHORT_LIST)
    verdicts = [holds(len(short) == _SHORT_LIST, f"{len(short)} are")]
    if rivals:
        alone = sorted(short.difference(*(case.top[:_SHORT_LIST] for case in rivals)))
        as_many = sum(len(_confirmed(case)) >= len(_confirmed(own)) for case in rivals)
        verdicts += [
            holds(bool(alone), f"{', '.join(alone) or 'none'}, against {len(rivals)} baselines", so_far=so_far),
            holds(not as_many, f"{as_many} of {len(rivals)} have as many confirmed in their top 50", so_far=so_far),
        ]
    return verdicts
