"""Parsing of the formats, delimiters and encodings of user files."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.io import savemat
from scipy.sparse import csc_array

from mdabench import MdabenchError, read_links, read_matrix

CLEAN_CSV = """miRNA,disease,year
mir-1,Sjögren syndrome,2008
mir-2,"Carcinoma, Renal",2011
mir-1,Asthma,2015
mir-3,Asthma,2009
"""
FRAME = pd.read_csv(io.StringIO(CLEAN_CSV))
LINKS = {
    ("mir-1", "sjögren syndrome", 2008),
    ("mir-2", "carcinoma, renal", 2011),
    ("mir-1", "asthma", 2015),
    ("mir-3", "asthma", 2009),
}
MATRIX = np.array([[1, 0, 0, 1, 0], [0, 0, 0, 0, 0], [0, 1, 1, 0, 1]])
NAMED_MATRIX = pd.DataFrame(MATRIX, ["b", "a", "c"], ["p", "q, r", "s", "t", "u"])


def write_file(content, name="file.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def extract_triples(links):
    cells = zip(*links.labels.nonzero(), strict=True)
    return {(links.rows.names[i], links.columns.names[j], links.dates[i, j]) for i, j in cells}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN_CSV,
        CLEAN_CSV.encode("utf-8-sig"),
        CLEAN_CSV.encode("latin-1"),
        FRAME.to_csv(sep="\t", index=False).encode("utf-16"),
        CLEAN_CSV.replace("\n", "\r\n"),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.replace("\n", "\n\n,,\n"),
        CLEAN_CSV.upper(),
        CLEAN_CSV.replace("mir-1,A", " mir\u20111 , A").replace(" syndrome", "\xa0 syndrome"),
        CLEAN_CSV + "MIR-3,asthma,2020\n",
        CLEAN_CSV + CLEAN_CSV,
        "Table S1\nExported 3 May, 2024\n\n" + CLEAN_CSV,
        "sep=;\n" + FRAME.to_csv(sep=";", index=False),
        FRAME.to_csv(sep=" ", index=False),
        FRAME.to_csv(),
        FRAME.to_csv(index_label=False),
        FRAME.to_csv(index=False, header=False),
        FRAME.iloc[::-1, ::-1].to_csv(index=False),
        FRAME.astype({"year": float}).to_csv(sep=";", decimal=",", index=False),
        FRAME.assign(year=FRAME.year.astype(str) + "-03-01", note='a "b', label="yes").to_csv(index=False),
        FRAME.rename(columns={"miRNA": "miRNA_name", "disease": "Disease Name"})
        .assign(disease_id=7)
        .to_csv(index=False),
    ],
)
def test_every_variant_of_a_pair_list_gives_the_same_links(content):
    links = read_links(write_file(content))
    assert extract_triples(links) == LINKS
    assert links.rows.names == ["mir-1", "mir-2", "mir-3"]


def test_a_workbook_with_a_title_an_indent_and_two_sheets():
    with pd.ExcelWriter("book.xlsx", engine="openpyxl") as book:
        FRAME.to_excel(book, sheet_name="Links", index=False, startrow=2, startcol=1)
        book.sheets["Links"]["B1"] = "Supplementary table"
        NAMED_MATRIX.to_excel(book, sheet_name="Matrix")
    assert extract_triples(read_links("book.xlsx:Links")) == LINKS
    assert np.array_equal(read_links("book.xlsx:Matrix").labels, MATRIX)
    with pytest.raises(MdabenchError, match=r"Select one, as in book\.xlsx:Links"):
        read_links("book.xlsx")


@pytest.mark.parametrize(
    ("header", "row", "encoding"),
    [
        ("code PMID miRNA disease description", "x_up {p} {m} {d} {t}", "utf-8"),
        ("category mir disease pmid description", "x_up {m} {d} {p} {t}", "latin-1"),
        (
            "category mir disease root_name doid icd10cm mesh omim hpo pmid description",
            "x_up {m} {d} root DOID:1 C50 D001943 114480  {p} {t}",
            "latin-1",
        ),
    ],
)
def test_the_layouts_of_hmdds_text_downloads(header, row, encoding):
    evidence = [
        {"m": "hsa-mir-1", "d": "Breast  Neoplasms", "p": 30000002, "t": '"Opens a quote; 5 µM, and \x85 on'},
        {"m": "hsa-Mir-1", "d": "breast\xa0neoplasms", "p": 20000001, "t": "plain, with, commas"},
        {"m": "hsa-mir-2", "d": "Carcinoma, Renal", "p": 25000000, "t": 'closes one"'},
    ]
    lines = [header.replace(" ", "\t"), *(row.replace(" ", "\t").format(**entry) for entry in evidence)]
    assert extract_triples(read_links(write_file("\r\n".join(lines).encode(encoding), "alldata.txt"))) == {
        ("hsa-mir-1", "breast neoplasms", 20000001),
        ("hsa-mir-2", "carcinoma, renal", 25000000),
    }


def format_tsv(descriptions):
    """Return a TSV whose row i links drug `d{i}` to target `t{i}`, with `descriptions[i]` unescaped."""
    rows = [f"d{index}\tt{index}\t{text}\tmouse\t2020" for index, text in enumerate(descriptions)]
    return "\n".join(["drug\ttarget\tdescription\tspecies\tyear", *rows, ""])


@pytest.mark.parametrize("delimiter", ["\t", "::"])
@pytest.mark.parametrize(
    "descriptions",
    [
        ["plain", '"in vitro\nin vivo"', "plain"],
        ['"in vitro\r\n\r\n""in vivo"""'] * 3,
        ["plain", '"a\tb"', "plain"],
        ['"never closed', "plain", "plain"],
        ['"opened', "plain", 'closed"'],
        ['"opened', '"in vitro\nin vivo"', '"quoted" prefix'],
    ],
)
def test_quotes_in_a_tsv_neither_add_nor_drop_links(descriptions, delimiter):
    links = read_links(write_file(format_tsv(descriptions).replace("\t", delimiter)))
    assert extract_triples(links) == {(f"d{index}", f"t{index}", 2020) for index in range(3)}


def test_a_quoted_line_break_in_a_tsv_adds_no_node():
    rows = [(f"drug {index % 10}", f"target {index % 6}", "assay", "mouse", "oral") for index in range(24)]
    frame = pd.DataFrame(rows, columns=["drug", "target", "method", "species", "route"])
    frame.loc[7, "method"] = "binding assay\nknockout"
    labels = read_links(write_file(frame.to_csv(sep="\t", index=False))).labels
    assert (labels.shape, labels.sum()) == ((10, 6), 24)


def test_a_tsv_row_with_invalid_quoting_still_has_its_names_unquoted():
    content = '"drug"\t"target"\t"description"\t"year"\n"d0"\t"t0" \t"as R \\"escapes\\" it"\t2020\n'
    assert extract_triples(read_links(write_file(content))) == {("d0", "t0", 2020)}


@given(
    descriptions=st.lists(st.text('ab ,;"\n', max_size=12), min_size=2, max_size=8),
    column_index=st.integers(2, 4),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_quoted_tsv_round_trips(descriptions, column_index, quoting):
    frame = pd.DataFrame({"drug": [f"d{index}" for index in range(len(descriptions))], "target": "t", "year": 2020})
    frame["species"] = "mouse"
    frame.insert(column_index, "description", descriptions)
    links = read_links(write_file(frame.to_csv(sep="\t", index=False, quoting=quoting)))
    assert extract_triples(links) == {(drug, "t", 2020) for drug in frame.drug}


@given(st.lists(st.text('a ,"', max_size=4), min_size=2, max_size=8))
def test_an_unquoted_tsv_loses_no_row(descriptions):
    assert read_links(write_file(format_tsv(descriptions))).labels.sum() == len(descriptions)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("m.csv", lambda name: np.savetxt(name, MATRIX, "%d", ",")),
        ("m.txt", lambda name: np.savetxt(name, MATRIX, "%16.7e")),
        ("m.csv", lambda name: pd.DataFrame(MATRIX).to_csv(name)),
        ("m.csv", lambda name: pd.DataFrame(MATRIX).to_csv(name, index=False)),
        (
            "m.txt",
            lambda name: NAMED_MATRIX.astype(float).to_csv(name, sep=" ", decimal=",", index=False, header=False),
        ),
        ("m.csv", lambda name: NAMED_MATRIX.to_csv(name, index_label="miRNA")),
        ("m.tsv", lambda name: NAMED_MATRIX.to_csv(name, sep="\t", index_label=False)),
        ("m.csv", lambda name: NAMED_MATRIX.astype(bool).to_csv(name, header=False)),
        ("m.csv", lambda name: write_file("Known links\n\n" + NAMED_MATRIX.to_csv(index=False), name)),
        ("m.npy", lambda name: np.save(name, MATRIX.astype(bool))),
        ("m.mat", lambda name: savemat(name, {"A": csc_array(MATRIX * 1.0), "count": 5})),
        ("p.txt", lambda name: np.savetxt(name, np.argwhere(MATRIX), "%d")),
        ("p.txt", lambda name: np.savetxt(name, np.argwhere(MATRIX) + 1)),
        ("p.npy", lambda name: np.save(name, np.argwhere(MATRIX) + 1)),
        ("p.csv", lambda name: np.savetxt(name, [(*cell, MATRIX[cell]) for cell in np.ndindex(3, 5)], "%d", ",")),
    ],
)
def test_every_form_of_a_matrix_or_index_list_gives_the_same_labels(name, save):
    save(name)
    assert np.array_equal(read_links(name).labels, MATRIX)


@given(st.integers(0, 1000), st.sampled_from([",", ";", "\t"]), st.booleans(), st.booleans())
def test_a_matrix_round_trips_exactly(seed, separator, index, header):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=rng.integers(3, 8, size=2))
    frame = pd.DataFrame(values).rename(index="r{}".format, columns="c{}".format)
    frame.to_csv("m.csv", sep=separator, decimal="," if separator == ";" else ".", index=index, header=header)
    assert np.array_equal(read_matrix("m.csv").aligned(frame.index, frame.columns), values)


def test_notes_report_all_skipped_input():
    links = read_links(write_file("Title\ndrug,target,label,dose\na,x,1,5\na,x,1,6\nb,y,0,7\n"))
    notes = " ".join(links.notes)
    assert links.labels.tolist() == [[True, False], [False, False]]
    assert all(text in notes for text in ("row 1 was taken as a title", "'dose' is not used", "repeat", "label 0"))


def test_sparse_numbers_are_ids_not_indices():
    assert read_links(write_file("gene,drug\n7157,1\n100128,2\n")).labels.shape == (2, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN_CSV.replace('"', ""), "row 3: found 4 cells, expected 3"),
        (CLEAN_CSV.replace('Renal"', "Renal"), "row 3: a quotation mark"),
        (format_tsv(['"a\nb"', "c\td"]), "row 4: found 6 cells, expected 5"),
        (format_tsv(["a", '"b\nc" d']), "row 3: a quotation mark"),
        (format_tsv(["a", '"b\nc\td\ne"']), "row 3: the quoted text up to row 5 .* one cell or several rows"),
        (CLEAN_CSV + "NaN,Asthma,2001\n" * 4, "row 6: a name is 'NaN', and 4 rows lack one"),
        (CLEAN_CSV + "mir-4,Asthma,soon\n", "row 6: the date is 'soon', expected a year or PMID"),
        ("drug,target,pmid\na,x,1.8E+07\n", "row 2: the date is '1.8E\\+07', expected a year or PMID"),
        ("drug,target,label\na,x,1\nb,x,2\n", "row 3: the label is '2'"),
        ("drug,target,label\na,x,1\nA,X,0\n", r"row 3: the pair \('a', 'x'\) has label 0, but .* label 1"),
        ("drug,target,confirmed\na,x,1\nb,x,0\n", "column 'confirmed' may contain labels"),
        ("a1,x,0.3\na2,x,0.9\n", "column 3 may contain labels"),
        ("herb,symptom\nmint,cough\nsage,cough\n", "row 1: is 'herb, symptom' a header or a link"),
        ("drug,target,gene\na,b,c\n", "which two of its columns"),
        ("1,2\n2,3\n3,1\n4,2\nfive,1\n", "row 5: found 'five', expected a number"),
        ("1,0,0,0,1\n0,1,0,0\n0,0,1,0,1\n", "row 2: found 4 cells, expected 5"),
        ("1,0,0,0,1\n0,1,NaN,0,0\n0,0,1,0,1\n", "row 2: cell 3 is 'NaN'"),
        ("1,0,0,0,1\n0,1,2,0,0\n0,0,1,0,1\n", "row 2: value 3 is 2"),
        ("0,0,0,0,0\n0,0,0,0,0\n", "found no links"),
        ("\n \n", "is empty"),
        ("mir-1\nmir-2\n", "one column"),
        (b"\x89PNG\x00\x00\x01", "is not text"),
    ],
)
def test_errors_name_the_file_row_and_cause(content, message):
    with pytest.raises(MdabenchError, match=r"^file\.csv.*" + message):
        read_links(write_file(content))


def test_hints_resolve_ambiguity():
    assert read_links(write_file("herb,symptom\nmint,cough\nsage,cough\n"), header=True).labels.shape == (2, 1)
    write_file("drug,target,gene,confirmed\na,x,g,1\nb,x,h,0\n")
    assert read_links("file.csv", rows="Gene", columns="2", label="confirmed").labels.tolist() == [[True], [False]]
    assert read_links("file.csv", rows="1", columns="2", label="none").labels.all()


class UnpickleDetector:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_unpickled():
    np.save("m.npy", np.array([[UnpickleDetector()]], dtype=object))
    with pytest.raises(MdabenchError, match="pickled"):
        read_links("m.npy")
    assert not Path("unpickled").exists()


@pytest.mark.parametrize("name", ["m.npy", "m.mat", "m.xlsx"])
def test_the_error_names_a_corrupt_file(name):
    with pytest.raises(MdabenchError, match=name):
        read_links(write_file(b"not what it says" * 20, name))


def test_data_over_the_size_limit_is_rejected_before_parsing():
    np.lib.format.open_memmap("m.npy", "w+", bool, (20_000, 20_000))
    savemat("m.mat", {"A": csc_array((60_000, 60_000))})
    write_file(("0," * 60_000 + "1\n") * 3 + "damage that is never reached", "wide.csv")
    write_file("drug,target\n" + "".join(f"d{i},t{i}\n" for i in range(30_000)) + "never reached", "long.csv")
    for name in ("m.npy", "m.mat", "wide.csv", "long.csv"):
        with pytest.raises(MdabenchError, match="past the limit"):
            read_links(name)
