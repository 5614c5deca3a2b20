"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from mdabench.evaluation.leaks import Leak
from mdabench.support.errors import once_each


def key_values(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    for text, equals, _ in pairs:
        if not equals:
            raise click.BadParameter(f"write {text!r} as key=value.")
    keys = [key.strip() for key, _, _ in pairs]
    if param.name in ("sweep", "sensitivity") and (twice := [key for key in keys if keys.count(key) > 1]):
        raise click.BadParameter(f"give all values of {twice[0]} at once, as in {twice[0]}=1,2.")
    return once_each((key.strip(), value.strip()) for key, _, value in pairs)


def listed(text: str) -> list[str]:
    return [value.strip() for value in text.split(",") if value.strip()]


def key_lists(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[str]]:
    return {key: listed(text) for key, text in key_values(ctx, param, texts).items()}


def named_files(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str | None]:
    pairs = [text.partition("=") for text in texts]
    if len({name.strip() for name, _, _ in pairs}) < len(pairs):
        raise click.BadParameter("each input needs a name of its own.")
    return {name.strip(): file.strip() if equals else None for name, equals, file in pairs}


def isolating() -> dict[str, Any]:
    """With --traceback, one job runs in this very process, where a debugger works."""
    return {"isolate": not click.get_current_context().find_root().params.get("traceback")}


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
out = click.option(
    "--out", default="leaderboards", show_default=True, metavar="FOLDER", help="Folder of records and boards."
)
publish = click.option("--publish", is_flag=True, help="In a checkout: change the published results.")
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=key_values,
    help="A parameter of the model, or with a prefix of the sampler., protocol. or dataset.",
)
_INPUTS = [
    click.option(
        f"--{side}-input",
        f"{side}_inputs",
        multiple=True,
        metavar="NAME=FILE",
        callback=named_files,
        help=f"Features, a similarity or a list of words for the {side}s; may be repeated.",
    )
    for side in ("row", "column")
]
_SHARED = (
    click.option("--sampler", help="Sampler of training negatives.  [default: the model's]"),
    click.option("--ratio", default=1.0, show_default=True, help="Training negatives for each link."),
    settings,
    click.option("--seed", default=0, show_default=True, help="Seed of folds, samplers and models."),
    click.option("--folds", metavar="K|all", help="Number of folds.  [default: 5]"),
    click.option("--repeats", type=int, help="Times that the folds are drawn anew, or the model seeded.  [default: 1]"),
    click.option("--sample", type=int, help="Run only this many leave-one-out fits."),
    click.option(
        "--test-negatives",
        default="all",
        show_default=True,
        metavar="all|1|5|10",
        help="Unknown pairs for each tested link.",
    ),
    *_INPUTS,
)
_EXPERIMENT = (
    click.option(
        "--protocol", default="5fcv", show_default=True, help="A name from `mdabench list`, or file.py:Class."
    ),
    click.option("--dataset", default="hmdd2", show_default=True, help="A dataset's name, or a file of links."),
    *_SHARED,
    click.option("--disease", multiple=True, help="Test only this disease; may be repeated."),
    click.option("--train-fraction", default=1.0, metavar="F", help="Keep this share of each fold's training links."),
    click.option(
        "--smallest-fraction", type=float, metavar="F", help="Judge as at this train fraction, so that runs compare."
    ),
    click.option("--leak", "leaks", multiple=True, metavar="NAME", help=f"Switch a leak on: {', '.join(Leak)}."),
)


def together[F: Callable[..., Any]](*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


inputs = together(*_INPUTS)
shared_by_protocols = together(*_SHARED)
experiment = together(*_EXPERIMENT)
"""The options that fix an experiment."""
device = click.option(
    "--device", default="auto", show_default=True, metavar="auto|cpu|cuda", help="Where neural models train."
)
machine = together(
    device,
    click.option("--jobs", type=int, help="Fits side by side.  [default: one a core; on a GPU, up to 6]"),
    click.option("--batch-size", type=int, help="Folds trained as one computation.  [default: 1; on a GPU, what fits]"),
)
fitting = together(
    click.option(
        "--tune", default=0, metavar="TRIALS", help="Tune each fit on its inner split, with this many trials."
    ),
    click.option(
        "--precision", default="float32", show_default=True, metavar="float32|bfloat16", help="Of neural models."
    ),
    machine,
    click.option("--scheduler", metavar="ADDRESS", help="Send the fits to this Dask scheduler."),
    click.option("--fresh", is_flag=True, help="Fit again, even what is in the cache."),
)
long_job = together(
    click.option("--model", "models", multiple=True, help="Run only this model; may be repeated."),
    click.option("--minutes", type=click.FloatRange(0), help="Start no further run after this long."),
    machine,
    out,
    publish,
)
