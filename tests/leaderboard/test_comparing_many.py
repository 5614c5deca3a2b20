import json

import pytest

import mdabench
from helpers import run
from mdabench.evaluation.statistics import adjust_p_values


def test_one_against_many_is_corrected_and_names_what_it_leaves_out(cli):
    mdabench.run(["kronrls", "neighbours", "rwrmda"], "new-disease", "demo", jobs=1, progress=False)
    run("rlsmda", "new-disease", "demo", seed=1, out="leaderboards")
    found = mdabench.compare_many("neighbours", ["degree", "kronrls", "rwrmda", "rlsmda", "nosuch"])
    labels = [each.second.label for each in found.comparisons]
    alone = [mdabench.compare("neighbours", label).differences["aupr"].p_value for label in labels]
    assert sorted(labels) == ["degree", "kronrls"]
    assert [each.differences["aupr"].p_value for each in found.comparisons] == pytest.approx(adjust_p_values(alone))
    for reason, named in zip(found.left_out, ["not applicable", "differ in folds", "nosuch"], strict=True):
        assert named in reason
    rows = map(json.loads, cli("compare", "neighbours", "all", "--json").splitlines())
    assert sorted(row["second"] for row in rows) == ["degree", "kronrls", "random"]
    assert "Holm's correction for 2 rivals" in cli("compare", "neighbours", "degree", "random")


def test_all_takes_in_the_published_rows(mirror):
    run("kronrls", "5fcv", "hmdd2", out="leaderboards")
    labels = [each.second.label for each in mdabench.compare_many("kronrls").comparisons]
    assert labels[0] == "stack"
    assert {"nimcgcn", "mgcnss", "degree"} <= set(labels)
