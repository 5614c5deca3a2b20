"""Distinguishes the files that mdabench generated in a leaderboard directory from a user's files."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

from mdabench.leaderboard.figures import PLOT_KINDS
from mdabench.leaderboard.pages import GENERATED
from mdabench.support.errors import MdabenchError

_PREFIX_BY_SUFFIX = {
    ".csv": b"dataset,protocol,table,rank,model,",
    ".tex": b"% Written by mdabench from the records.",
}
_HEADER_BYTES = 1024


def is_generated(path: Path) -> bool:
    """Return whether `path` starts as the pages and exports of mdabench do."""
    try:
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES).removeprefix(codecs.BOM_UTF8)
    except OSError:
        return False
    if prefix := _PREFIX_BY_SUFFIX.get(path.suffix):
        return header.startswith(prefix)
    return GENERATED.encode() in header.splitlines()[:2]


def is_user_file(path: Path) -> bool:
    return path.exists(follow_symlinks=False) and not is_generated(path)


def check_replaceable(paths: Iterable[Path]) -> None:
    """Raise `MdabenchError` if one of `paths` exists and was not generated."""
    for path in paths:
        if is_user_file(path):
            raise MdabenchError(
                f"{path} was not written by mdabench, and would be lost. Move it, or give another --out."
            )


def find_generated_files(output_directory: Path) -> list[Path]:
    """Return the generated board pages with their exports and plots, and the generated pages of the site."""
    paths = list(filter(is_generated, output_directory.glob("*/*.html")))
    for page in filter(is_generated, output_directory.glob("*/*.md")):
        plot_name = re.compile(rf"{re.escape(page.stem)}-[0-9a-f]{{8}}-({'|'.join(PLOT_KINDS)})\.svg")
        paths += [page, *filter(is_generated, map(page.with_suffix, _PREFIX_BY_SUFFIX))]
        paths += [plot for plot in page.parent.glob("plots/*.svg") if plot_name.fullmatch(plot.name)]
    return paths
