"""Registers the built-in protocols."""

from dataclasses import replace
from typing import Literal

from mdabench import Parameter, ProtocolSpec, Rules, hookimpl
from mdabench_plugins.citations import CITATIONS

_CROSS_VALIDATION = "mdabench_plugins.protocols.cross_validation"
_REPEATS = Parameter("repeats", 1, "Times that the whole split is drawn anew", low=1, high=1000)
_FOLDS = Parameter("folds", 5, "Number of folds", low=2)
_NODE_FOLDS = Parameter("folds", 5, "Number of folds, or all for one at a time", type=int | Literal["all"], low=2)
_SAMPLE = Parameter("sample", None, "Run only this many of the fits, a fixed random subset", type=int | None, low=1)
_DISEASES = Parameter("disease", (), "Diseases to test, separated by ;", type=tuple[str, ...], separator=";")


@hookimpl
def mdabench_protocols() -> list[ProtocolSpec]:
    return [
        ProtocolSpec(
            "5fcv",
            "Each fit hides one fold of the links, which are ranked against all unknown pairs.",
            f"{_CROSS_VALIDATION}:KFold",
            parameters=(_FOLDS, _REPEATS),
        ),
        ProtocolSpec(
            "by-paper",
            "Each fit hides the links first reported by some papers, which are ranked against all unknown pairs.",
            f"{_CROSS_VALIDATION}:ByPaper",
            parameters=(_FOLDS, _REPEATS),
            rules=Rules(unit="papers"),
        ),
        ProtocolSpec(
            "loocv",
            "Each fit hides one link, which is ranked against all unknown pairs.",
            "mdabench_plugins.protocols.leave_one_out:LeaveOneOut",
            parameters=(_SAMPLE, _DISEASES),
            rules=Rules(leave_one_out=True),
        ),
        ProtocolSpec(
            "local-loocv",
            "Each fit hides one link, which is ranked against the unknown miRNAs of its disease.",
            "mdabench_plugins.protocols.leave_one_out:LeaveOneOut",
            parameters=(_SAMPLE, _DISEASES),
            rules=Rules(within="columns", leave_one_out=True),
        ),
        ProtocolSpec(
            "local-cv",
            "Each fit hides one fold of one disease's links, which are ranked against its unknown miRNAs.",
            "mdabench_plugins.protocols.local:LocalKFold",
            parameters=(_FOLDS, _REPEATS, _DISEASES),
            rules=Rules(within="columns", average="nodes"),
            citations=(CITATIONS["midp"],),
        ),
        ProtocolSpec(
            "new-disease",
            "Each fit hides all links of some diseases; each is ranked against its disease's unknown miRNAs.",
            f"{_CROSS_VALIDATION}:NewColumns",
            parameters=(_NODE_FOLDS, _REPEATS, _DISEASES),
            rules=Rules(within="columns", average="nodes", new="columns"),
        ),
        ProtocolSpec(
            "new-mirna",
            "Each fit hides all links of some miRNAs; each is ranked against its miRNA's unknown diseases.",
            f"{_CROSS_VALIDATION}:NewRows",
            parameters=(_NODE_FOLDS, _REPEATS),
            rules=Rules(within="rows", average="nodes", new="rows"),
        ),
        ProtocolSpec(
            "new-family",
            "Each fit hides all links of some miRNA families; each is ranked against its miRNA's unknown diseases.",
            f"{_CROSS_VALIDATION}:NewFamilies",
            parameters=(_NODE_FOLDS, _REPEATS),
            rules=Rules(within="rows", average="nodes", new="rows", unit="families"),
        ),
        ProtocolSpec(
            "temporal",
            "One fit on the links known by a cut-off; those reported later are ranked against all unknown pairs.",
            "mdabench_plugins.protocols.temporal:Temporal",
            parameters=(
                Parameter("cutoff", None, "The last PMID or year of training", type=int | None, low=0),
                replace(_REPEATS, help="Fits of the same links, each with another seed of the model"),
            ),
            rules=Rules(chronological=True),
        ),
    ]
