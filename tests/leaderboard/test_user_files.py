"""A user's own files in a leaderboard directory are never replaced or deleted."""

import shutil
from pathlib import Path

import pytest

import mdabench
from helpers import ROOT, SMALL
from mdabench import MdabenchError
from mdabench.leaderboard.generated_files import is_generated

OUT = Path("leaderboards")
USER_TEXT = "# My notes\n"


def write_user_file(name):
    (OUT / name).parent.mkdir(parents=True, exist_ok=True)
    (OUT / name).write_text(USER_TEXT)
    return OUT / name


def run_degree(protocol="5fcv", progress=False):
    settings = {"dataset.rows": 40, "dataset.columns": 30}
    return mdabench.run("degree", protocol, "demo", settings=settings, jobs=1, progress=progress)


def test_a_run_keeps_the_page_and_saves_its_record(blank_plots, capsys, cli):
    page = write_user_file("demo/5fcv.md")
    result = run_degree(progress=True)
    assert f"{page} was not written by mdabench and is kept" in " ".join(capsys.readouterr().err.split())
    assert result.board is None
    assert "Leaderboard:" not in cli("run", "--model", "degree", *SMALL)
    assert page.read_text() == USER_TEXT
    assert mdabench.read_record(OUT / result.records[0].relative_path).metrics == result.records[0].metrics

    page.rename("notes.md")
    mdabench.build_leaderboards()
    assert "| degree |" in page.read_text()


@pytest.mark.parametrize(
    "name", ["demo/5fcv.md", "demo/5fcv.csv", "demo/5fcv.tex", "demo/5fcv.html", "models/degree.html", "index.html"]
)
def test_a_build_refuses_to_replace_a_user_file(blank_plots, name):
    path = write_user_file(name)
    run_degree()
    with pytest.raises(MdabenchError, match=f"{path.name} was not written by mdabench"):
        mdabench.build_leaderboards()
    assert path.read_text() == USER_TEXT


def test_a_build_deletes_only_its_own_outdated_files(blank_plots):
    run_degree()
    run_degree("temporal")
    mdabench.build_leaderboards()
    assert list(OUT.glob("demo/plots/5fcv-*"))
    names = ["demo/5fcv.csv", "demo/plots/5fcv-20260101-final.svg", "demo/plots/thesis-20260101-time.svg"]
    user_files = set(map(write_user_file, names))
    shutil.rmtree(OUT / "demo/records/5fcv")
    mdabench.build_leaderboards()
    assert {path for path in OUT.glob("demo/**/*.*") if "temporal" not in str(path)} == user_files


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("5fcv.md", "<!-- Written by mdabench from the records. Do not edit. -->\n\n# demo: 5fcv\n"),
        ("5fcv.html", "<!doctype html>\n<!-- Written by mdabench from the records. Do not edit. -->\n"),
        ("5fcv.csv", "\ufeffdataset,protocol,table,rank,model,ties_with_leader\n"),
        ("5fcv.tex", "% Written by mdabench from the records. It needs \\usepackage{booktabs}.\n"),
    ],
)
def test_files_of_version_0_1_are_recognized(name, header, newline):
    Path(name).write_text(header, encoding="utf-8", newline=newline)
    assert is_generated(Path(name))


def test_the_published_pages_are_recognized():
    pages = [ROOT / "leaderboards/README.md", *ROOT.glob("leaderboards/hmdd*/*.md")]
    assert len(pages) > 5
    assert all(map(is_generated, pages))
