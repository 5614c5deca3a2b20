"""Reads and audits the inputs of a run's models, each once."""

from mdabench.evaluation.declared import Declared
from mdabench.evaluation.experiment import Experiment
from mdabench.registry.discovery import installed
from mdabench.registry.specs import Axis, InputSpec
from mdabench.results.config import RunConfig
from mdabench.support.errors import MdabenchError, NotApplicable
from mdabench.support.progress import Reporter


class InputReader:
    def __init__(self, experiment: Experiment, reporter: Reporter) -> None:
        self._experiment, self._reporter = experiment, reporter
        self._read: dict[tuple[Axis, str], Declared] = {}

    def read(self, config: RunConfig) -> list[Declared]:
        for (side, name), source in config.inputs.items():
            if (side, name) not in self._read:
                self._read[side, name] = declared = self._declare(side, name, source)
                for line in (*declared.input.notes, declared.summary):
                    self._reporter.say(line)
                if self._experiment.rules.chronological:
                    self._reporter.say(
                        f"{name} must hold nothing that was found after the cut-off. No audit can check that."
                    )
        return [self._read[key] for key in config.inputs]

    def _declare(self, side: Axis, name: str, source: object) -> Declared:
        data, leaks = self._experiment.source, self._experiment.leaks
        if isinstance(source, str):  # from a record, which names a file and must never cause it to be read
            raise MdabenchError(f"its input {name} is not at hand. Run its command with the file")
        late = {spec.name.casefold() for spec in installed().all(InputSpec) if spec.has_later_findings}
        if name.casefold() in late and self._experiment.rules.chronological:
            raise NotApplicable(f"its input {name} was in part found after the cut-off")
        if source is not None:
            return Declared.of(name, source, side, data, leaks)
        given = installed().find(InputSpec, name).configure().build()
        try:
            return Declared.of(name, given, side, data, leaks)
        except MdabenchError as error:  # a plugin's input need not fit every dataset
            raise NotApplicable(str(error).removesuffix(".")) from None
