"""The tables that `build --embed` writes into a page."""

import csv
from pathlib import Path

import pytest

import mdabench
from helpers import run
from mdabench import ModelSpec
from mdabench.results.records import Plugin, save_record
from mdabench_plugins.models.naive import Degree

pytestmark = pytest.mark.usefixtures("skip_verification")

OUT = Path("leaderboards")


class Noise:
    def fit(self, view, context):
        return context.rng.random(view.shape)


class Backwards:
    def fit(self, view, context):
        return -Degree().fit(view, context)


def embedded(block, plan):
    (OUT / "plan.toml").write_text(plan)
    Path("page.md").write_text(f"<!-- mdabench: {block} -->\n<!-- end -->\n")
    mdabench.build_leaderboards(embed=["page.md"])
    lines = [line.strip("| ").split(" | ") for line in Path("page.md").read_text().splitlines() if line.startswith("|")]
    return {title: cells for title, *cells in lines[2:]}


def test_findings_count_other_peoples_models_on_the_planned_table(demo, blank_plots):
    backwards = run(ModelSpec("backwards", "", Backwards), "5fcv", "demo").model_copy(update={"stochastic": False})
    save_record(backwards, OUT / backwards.relative_path)
    noise = run(ModelSpec("noise", "", Noise), "5fcv", "demo", out=OUT)
    twin = run(ModelSpec("twin", "", Degree), "5fcv", "demo", out=OUT)
    best = max(noise, twin, key=lambda record: record.metrics["auroc_matched"].mean)  # both are at chance
    run(ModelSpec("elsewhere", "", Degree), "5fcv", "demo", out=OUT, seed=1)
    ours = {"config": twin.config.but(model="stack"), "model": Plugin(name="stack", distribution="mdabench")}
    for record in (twin.model_copy(update=ours), twin.model_copy(update={"config": twin.config.but(tune=20)})):
        save_record(record, OUT / record.relative_path)
    assert embedded("findings", 'tables = [{dataset = "demo", protocol = "5fcv"}]') == {
        "Better than popularity": ["0 of 3"],
        "Level with it": ["1 of 3"],
        "Worse": ["1 of 3"],
        "No verdict": ["1 of 3"],
        "Better when tuned": ["0 of 1"],
        "The best by `auroc_warm`": [f"twin, {twin.metrics['auroc_warm'].mean:.4f}"],
        "The best by `auroc_matched`": [f"{best.label}, {best.metrics['auroc_matched'].mean:.4f}"],
    }


def test_hit_rates_keep_the_best_row_the_headline_models_and_the_controls(blank_plots):
    for model in ("kronrls", "neighbours", "katz", ModelSpec("backwards", "", Backwards)):
        run(model, "temporal", "demo", out=OUT)
    plan = 'headline_models = ["backwards"]\ntables = [{dataset = "demo", protocol = "temporal"}]'
    shown = embedded("hit-rate demo", plan)
    rows = csv.DictReader((OUT / "demo/temporal.csv").read_text("utf-8-sig").splitlines())
    best = max(rows, key=lambda row: float(row["hits@20"]))["model"]
    assert set(shown) == {best, "backwards", "degree", "recent", "random"}
