"""The pages that hold a report together, and the script that makes it again."""

import os
import pprint
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdabench.presentation.latex import escape_latex
from mdabench.presentation.markdown import escape_markdown, join_markdown_blocks, render_markdown
from mdabench.registry.provenance import source_file
from mdabench.registry.specs import ModelSpec, Spec
from mdabench.reporting.tables import PaperTable

if TYPE_CHECKING:
    from mdabench.reporting.figures import PaperFigure

_REMAKE = '''"""Makes this folder again: python remake.py"""

import os
from pathlib import Path

import mdabench

if __name__ == "__main__":
    folder = Path(__file__).resolve().parent
    os.chdir(folder / {start!r})
    mdabench.report(
{arguments}
        output=folder,
    )
'''


def overview(
    title: str, notes: Sequence[str], methods: str, tables: Sequence[PaperTable], figures: Sequence["PaperFigure"]
) -> bytes:
    blocks = [
        f"# {escape_markdown(title)}",
        "Written by mdabench. `python remake.py` makes it again. For a PDF, run `pdflatex report`, `bibtex report`, "
        "and `pdflatex report` twice more.",
    ]
    if notes:
        blocks += ["## Left out, and warnings", "\n".join(f"- {escape_markdown(note)}" for note in notes)]
    blocks += ["## Tables", *map(render_markdown, tables), "## Figures"]
    blocks += [f"![](figures/{each.name}.svg)\n\n{escape_markdown(each.caption)}" for each in figures]
    return join_markdown_blocks([*blocks, "## Methods", methods.rstrip()])


def document(title: str, notes: Sequence[str], tables: Sequence[PaperTable], figures: Sequence["PaperFigure"]) -> bytes:
    lines = [
        r"\documentclass[twocolumn,a4paper]{article}",
        r"\usepackage[margin=16mm,columnsep=8mm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\renewcommand{\dbltopfraction}{0.95}\renewcommand{\textfraction}{0.05}\sloppy\raggedbottom",
        rf"\title{{{escape_latex(title)}}}\author{{}}\date{{}}",
        r"\begin{document}",
        r"\maketitle",
        r"\section*{Methods}",
        r"\input{methods}",
        *([r"\section*{Left out, and warnings}", *(escape_latex(note) + r"\par" for note in notes)] if notes else []),
        r"\bibliographystyle{unsrt}",
        r"\bibliography{references}",
        *(rf"\input{{tables/{table.name}}}" for table in tables),
        r"\clearpage",
    ]
    for each in figures:
        lines += [r"\begin{figure}[!htbp]", rf"\centering\includegraphics{{figures/{each.name}}}"]
        lines += [rf"\caption{{{escape_latex(each.caption)}}}", r"\end{figure}"]
    return "\n".join([*lines, r"\end{document}", ""]).encode()


def remake_script(arguments: Mapping[str, Any], folder: Path) -> bytes:
    """It starts in the folder where the report was asked for, so that relative paths hold."""
    lines = (
        f"        {name}={pprint.pformat(_literal(value), width=1000, sort_dicts=False)},"
        for name, value in arguments.items()
    )
    start = (
        Path(os.path.relpath(Path.cwd(), folder.resolve()))
        if Path.cwd().drive == folder.resolve().drive
        else Path.cwd()
    )
    return _REMAKE.format(start=start.as_posix(), arguments="\n".join(lines)).encode()


def _literal(value: Any) -> Any:
    """What cannot be written down, such as an array, leaves a text that says so and that stops the script."""
    if isinstance(value, Mapping):
        return {key: _literal(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_literal, value)]
    if isinstance(value, Spec):
        return value.name
    if isinstance(value, type) and (path := source_file(ModelSpec(value.__name__, "", value))):
        return f"{path.as_posix()}:{value.__name__}"
    if isinstance(value, Path):
        return value.as_posix()
    if value is None or type(value) in (str, int, float, bool):
        return value
    if getattr(value, "shape", None) == ():
        return value.item()
    return f"<put here the {getattr(value, '__name__', type(value).__name__)} that was passed from Python>"
