import io

import openpyxl
import pytest

from mdabench import MdabenchError
from mdabench.presentation.latex import render_latex
from mdabench.presentation.markdown import render_markdown
from mdabench.presentation.spreadsheets import render_csv, render_xlsx
from mdabench.presentation.table import Cell, Table

TABLE = Table(["name", "score"], {"a|b": [["=1+1", -0.5], [Cell("x&y", bold=True, mark="*"), None]]}, "50% done")


def test_markdown_and_latex_escape_text_and_show_subheadings():
    assert render_markdown(TABLE).splitlines()[2:] == [
        r"| *a\|b* |  |",
        "| =1+1 | -0.5 |",
        r"| **x\&y**\* |  |",
        "",
        "50% done",
    ]
    latex = render_latex(TABLE, "main")
    for expected in (r"\textit{a\textbar{}b}", r"\textbf{x\&y}$^{{*}}$ &  \\", r"\caption{50\% done}\label{tab:main}"):
        assert expected in latex


def test_spreadsheets_keep_value_types_and_have_subheadings_as_a_column():
    assert render_csv(TABLE).decode("utf-8-sig") == "Block,name,score\na|b,'=1+1,-0.5\na|b,x&y*,\n"
    sheet = openpyxl.load_workbook(io.BytesIO(render_xlsx({"Scores": TABLE})))["Scores"]
    assert list(sheet.values) == [("Block", "name", "score"), ("a|b", "=1+1", -0.5), ("a|b", "x&y*", None)]
    assert [(cell.data_type, cell.font.bold) for cell in sheet["B"]] == [("s", True), ("s", False), ("s", True)]


def test_latex_pagination_counts_lines_and_prints_the_terms_once():
    table = Table.from_rows(["score"], [[Cell("0.9", note="[0.8, 1.0]")]] * 21)
    *floats, _ = render_latex(table, "main", terms=[("ours", "built in")]).split(r"\end{table}")
    assert [(text.count("0.9"), "continued" in text, "built in" in text) for text in floats] == [
        (20, False, False),
        (1, True, True),
    ]


def test_too_many_rows_for_a_worksheet_raise_an_error():
    with pytest.raises(MdabenchError, match="'Scores' has 1,048,576 rows, expected at most 1,048,575"):
        render_xlsx({"Scores": Table.from_rows(["score"], [[1]] * 2**20)})
