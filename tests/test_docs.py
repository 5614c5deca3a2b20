import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import mdabench
from helpers import ROOT, run
from mdabench.cli import main
from mdabench.neural import load_dgl


def test_the_tutorial_runs_as_written(tmp_path):
    # pip is kept off the network and out of the test environment.
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(tmp_path / "site"),
        "PIP_TARGET": str(tmp_path / "site"),
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one inverted
    }
    (_, model), *steps = re.findall(r"```(python|sh)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    Path("vote.py").write_text(model)
    for language, code in steps:
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, code + done.stdout + done.stderr
    board = Path("leaderboards/demo/5fcv.md").read_text()
    for row in ("vote.py:Vote", "vote.py:Vote (power=4.0)", "my-model", "my-matlab-model"):
        assert f"| {row} |" in board


@pytest.mark.parametrize("example", ["Sage", "Conv", "Trees"])
def test_each_ordinary_model_is_short_and_learns(example):
    if example == "Conv" and not load_dgl():
        pytest.skip("DGL is not installed")
    blocks = re.findall(r"```python\n# (\S+)\n(.*?)```", (ROOT / "docs/examples.md").read_text(), re.DOTALL)
    ((file, code),) = [(file, code) for file, code in blocks if f"class {example}:" in code]
    assert len(code.splitlines()) < 30
    Path(file).write_text(code)
    record = run(f"{file}:{example}", "5fcv", "demo", folds=2, isolate=True)  # in a worker, as the command does
    assert (record.undeclared_inputs, record.verification) == ([], "passed")
    assert record.metrics["auroc_warm"].mean > 0.65


PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def test_the_commands_of_the_docs_exist_with_their_options():
    lines = re.findall(r"^mdabench .*", "".join(page.read_text() for page in PAGES).replace("\\\n", ""), re.MULTILINE)
    assert len(lines) > 20
    for line in lines:
        command, words = main, shlex.split(line, comments=True)[1:]
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_parser(click.Context(command)).parse_args(words)


def anchors(page):
    """As GitHub makes them from headings."""
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    made = {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return made | set(re.findall(r'<a id="(.*?)">', text))


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("leaderboards/**/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [target for target, _ in targets if not target.exists()] == []
    assert [(target.name, anchor) for target, anchor in targets if anchor and anchor not in anchors(target)] == []


def test_every_built_in_is_in_the_docs():
    text = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    names = {spec.name for spec in mdabench.list_plugins() if spec.distribution == "mdabench"} - {"file"}
    assert {name for name in names if f"`{name}`" not in text} == set()
