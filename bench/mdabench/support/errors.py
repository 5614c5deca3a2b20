"""Errors that a user can act on. The command line prints them without a traceback."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

TRACEBACK_ADVICE = "For details, run it as `mdabench --traceback ...`."


class MdabenchError(Exception):
    """A problem whose message names the cause and the fix."""


class PluginError(MdabenchError):
    """A plugin crashed, or returned something that its interface does not allow."""


class NotApplicable(MdabenchError):
    """Raised by a model that cannot score the view it was given; the message is the reason."""


class MissingInput(MdabenchError, KeyError):
    """A model asked for an input that it does not have."""

    __str__ = MdabenchError.__str__


def unknown_name(kind: str, name: str, known: Iterable[str], hint: str = "") -> MdabenchError:
    """An error for a name that does not exist, with near matches or else the choices."""
    from rapidfuzz import distance, process

    spelling = {choice.casefold(): choice for choice in known}
    matches = process.extract(
        name.casefold(), list(spelling), scorer=distance.JaroWinkler.similarity, limit=3, score_cutoff=0.8
    )
    near = [spelling[match] for match, _, _ in matches]
    if near:
        hint = f"Did you mean {' or '.join(map(repr, near))}?"
    elif 0 < len(spelling) <= 15:
        hint = f"Choose from: {', '.join(spelling.values())}."
    return MdabenchError(f"Unknown {kind} {name!r}. {hint}".strip())


def once_each[T](settings: Iterable[tuple[str, T]]) -> dict[str, T]:
    """The settings as a dict, unless that would drop a value."""
    found: dict[str, T] = {}
    for key, value in settings:
        if found.setdefault(key, value) is not value and str(found[key]) != str(value):
            raise MdabenchError(f"{key} is given twice, as {found[key]} and as {value}. Give it once.")
    return found


def missing_extra(feature: str, extra: str) -> MdabenchError:
    """The error for a feature whose optional dependency is not installed.

    Parameters
    ----------
    feature : str
        What needs it.
    extra : str
        The name of mdabench's extra that installs it.

    Returns
    -------
    MdabenchError
        To be raised.
    """
    return MdabenchError(f'{feature} needs the {extra} extra. In the mdabench checkout, run: pip install ".[{extra}]"')


def describe(error: BaseException) -> str:
    """One line on an exception: its type, its message and where it was raised."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        # Code that was sent to a worker has lost its file's name, but its module has not.
        place = f" ({Path(frame.f_globals.get('__file__') or frame.f_code.co_filename).name}, line {line})"
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}{place}"


@contextmanager
def blaming(plugin: str) -> Iterator[None]:
    """Turn a crash in a plugin's code into an error that names the plugin."""
    try:
        yield
    except (MdabenchError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{plugin} failed with {describe(error)}. {TRACEBACK_ADVICE}") from error
