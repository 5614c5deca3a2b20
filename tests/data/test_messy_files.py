"""Negative rows, invalid names, archives and alternative layouts of the same links."""

import gzip
import io
import json
import struct
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy.io import savemat
from scipy.sparse import csr_array, save_npz

import mdabench
from mdabench import MdabenchError, read_links

HEADER, BODY = "drug,disease\n", "d1,gout\nd2,acne\nd2,gout\nd3,acne\n"
LINKS = {("d1", "gout"), ("d2", "acne"), ("d2", "gout"), ("d3", "acne")}


def write_and_read(content, name="file.csv", **hints):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_links(name, **hints)


def extract_pairs(links):
    return {(links.rows.names[i], links.columns.names[j]) for i, j in np.argwhere(links.labels)}


@pytest.mark.parametrize("heading", ["outcome", "gene", "description", "papers"])
@pytest.mark.parametrize(
    ("yes", "no"),
    [("positive", "negative"), ("0.83", "0"), ("17", "0.0"), ("up", "not associated"), ("x", ""), ("3", "-1")],
)
def test_a_negative_in_the_last_row_is_not_read_as_a_link(heading, yes, no):
    rows = [f"hsa-mir-{number},gout,{yes}" for number in range(300)]
    content = "\n".join([f"miRNA,disease,{heading}", *rows, f"hsa-mir-1,acne,{no}"])
    with pytest.raises(MdabenchError, match=r"may contain labels.*dataset\.label=3"):
        write_and_read(content)
    assert write_and_read(content, label="3").labels.sum() == 300
    assert write_and_read(content, label="none").labels.sum() == 301


@pytest.mark.parametrize(
    "content",
    [
        "drug,drug_id,disease,score\nd1,0,gout,0.2\nd2,1,acne,0.9\nd2,1,gout,0.4\nd3,2,acne,0.7\n",
        ",drug,disease\n0,d1,gout\n1,d2,acne\n0,d2,gout\n1,d3,acne\n",
        "no.,drug,disease,causality\n0,d1,gout,no\n1,d2,acne,yes\n2,d2,gout,no\n3,d3,acne,no\n",
        BODY.replace(",", "\ttreats\t"),
        "head,relation,tail\n" + BODY.replace(",", ",treats,"),
        BODY.replace(",", "::"),
        BODY.replace(",", ",linked,") + "d1,not_linked,acne\n",
        "0,1\n" + BODY,
        "4\n" + BODY,
        "# " + (HEADER + BODY).replace(",", " "),
    ],
)
def test_ids_relations_and_headers_are_not_read_as_labels_or_links(content):
    assert extract_pairs(write_and_read(content)) == LINKS


@pytest.mark.parametrize(
    ("row", "note"),
    [
        ("#REF!,gout", "lacking a name: row 6"),
        ("d4,#NAME?", "lacking a name: row 6"),
        (",gout", "lacking a name: row 6"),
        ("d4", "lacking a name: row 6"),
        ("#d4,gout", "a comment: row 6"),
        ("# checked, twice, in May", "a comment: row 6"),
        ("Total,4", "a total: row 6"),
    ],
)
def test_a_row_without_a_link_is_skipped_with_a_note(row, note):
    links = write_and_read(f"{HEADER}{BODY}{row}\n")
    assert (extract_pairs(links), links.labels.shape) == (LINKS, (3, 2))
    assert note in " ".join(links.notes)


@pytest.mark.parametrize(
    ("content", "message", "hints", "links"),
    [
        (HEADER + BODY + "d4,gout; acne\n", "row 6: .* a list of names.*split=';'", {"split": ";"}, 6),
        (HEADER + BODY + 'd4,"gout, acne"\n', "a list of names.*split=','", {"split": ","}, 6),
        (HEADER + BODY + "mir-1 and mir-2,gout\n", "a list of names", {"split": " and "}, 6),
        (HEADER + BODY + "d4,cataract 1; ctrct1\n", "split=none", {"split": "none"}, 5),
        ("0,1\n0,4\n1,2\n2,0\n", "a header or a link", {"header": True}, 3),
        ("0,1\n0,4\n1,2\n2,0\n", "a header or a link", {"header": False}, 4),
        ("3 5\n0 4\n1 2\n2 0\n", "a line of counts or a link", {"header": True}, 3),
        ("9 4\n1 9\n2 3\n4 3\n2 8\n", "a line of counts or a link", {"header": True}, 4),
        ("d1\ttreats\tgout\nd2\tcauses\tacne\n", "column 2 may contain labels", {"label": "none"}, 2),
        ("drug,disease,year\nd1,gout,2011\nd2,gout,21000001\n", "row 3: .*cannot be mixed", {"date": "none"}, 2),
    ],
)
def test_an_ambiguous_file_raises_and_the_suggested_setting_resolves_it(content, message, hints, links):
    with pytest.raises(MdabenchError, match=message):
        write_and_read(content)
    assert write_and_read(content, **hints).labels.sum() == links


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + BODY + "2-Sep,gout\n", "row 6: '2-sep' is a date"),
        (HEADER + BODY + "2024-03-01 00:00:00,gout\n", "is a date"),
        (HEADER + BODY + ",a\n,b\n,c\n,d\n", "row 6: a name is empty, and 4 rows lack one"),
        (",a,b,c\nd1,1,0,0\n#REF!,0,1,0\n", "'#ref!' is .* error code, expected a name"),
        (",a,b,c,d,e\nd1,1,0,0,0,1\nd2,0,,1,0,0\n", "row 3: cell 3 is empty"),
    ],
)
def test_corrupt_names_and_missing_values_are_rejected(content, message):
    with pytest.raises(MdabenchError, match=message):
        write_and_read(content)


def test_totals_footnotes_and_count_lines_are_skipped():
    links = write_and_read(",gout,acne,flu,cold,Total\nd1,1,0,0,0,1\nd2,1,1,0,0,2\nd3,0,1,0,0,1\nTotal,2,2,0,0,4\n")
    assert (extract_pairs(links), links.labels.shape) == (LINKS, (3, 4))
    assert write_and_read(",gout,acne,flu\nd1,x\nd2\nd3,,x\nSource: our own search\n").rows.names == ["d1", "d2", "d3"]
    assert write_and_read("%%MatrixMarket\n3 4 3\n1 4\n2 2\n3 1\n").labels.sum() == 3


def test_notes_report_the_index_base_and_mixed_species(cli):
    assert "count from 1." in write_and_read("1 2\n2 1\n3 1\n").notes[-1]
    offset_links = write_and_read("0 3\n1 4\n2 3\n")
    assert (offset_links.labels.shape, "count from 0, and one side's go on" in offset_links.notes[-1]) == ((3, 2), True)
    Path("mixed.csv").write_text("miRNA,item\nhsa-mir-1,a\nmmu-mir-1,a\nmmu-mir-2,b\n")
    assert "several species, which stay apart: mmu (2), hsa (1)" in cli(
        "data", "show", "mixed.csv", "--set", "annotate=no"
    )


def test_the_encoding_is_reported_and_can_be_overridden(cli):
    Path("gbk.csv").write_bytes("drug,target\nd1,胃癌\nd2,t2\n".encode("gbk"))
    card = json.loads(cli("data", "show", "gbk.csv", "--json"))
    assert (card["encoding"], "dataset.encoding=gbk" in card["notes"][0]) == ("windows-1252", True)
    assert "read as gbk" in cli("data", "show", "gbk.csv", "--set", "dataset.encoding=gbk")
    assert "胃癌" in mdabench.load_dataset("gbk.csv", encoding="gbk").columns.names
    for encoding in ("utf-8", "klingon"):
        assert f"cannot be decoded with encoding={encoding!r}" in cli(
            "data", "show", "gbk.csv", "--set", f"encoding={encoding}", fails=True
        )


def encode_mat_element(kind, content):
    return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def test_a_mat_file_may_also_hold_a_matlab_string():
    """Such a variable has the opaque class 17: no shape, three names, and a matrix that points to its content."""
    savemat(plain := io.BytesIO(), {"A": np.eye(6)})
    savemat(pointer := io.BytesIO(), {"p": np.zeros((6, 1), dtype=np.uint32)})
    names = b"".join(encode_mat_element(1, name) for name in (b"title", b"MCOS", b"string"))
    opaque = encode_mat_element(14, encode_mat_element(6, struct.pack("<II", 17, 0)) + names + pointer.getvalue()[128:])
    assert np.array_equal(
        write_and_read(plain.getvalue()[:128] + opaque + plain.getvalue()[128:], "m.mat").labels, np.eye(6)
    )


def test_an_archive_lists_its_members_and_its_uncompressed_size_is_limited(monkeypatch):
    with zipfile.ZipFile("data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("set/links.csv", "__MACOSX/._links.csv", "notes.txt"):
            archive.writestr(name, HEADER + BODY * 100)
    with pytest.raises(MdabenchError, match=r"contains set/links\.csv, notes\.txt\. Select one"):
        read_links("data.zip")
    assert extract_pairs(read_links("data.zip:set/links.csv")) == LINKS
    monkeypatch.setattr("mdabench.data.readers.files.MAX_FILE_BYTES", 1000)
    for content in (Path("data.zip").read_bytes(), gzip.compress(bytes(5000))):
        with pytest.raises(MdabenchError, match="past the limit"):
            write_and_read(content)


def build_layouts(labels):
    """Return the rows of each named layout of `labels`, and the expected set of links."""
    rows, columns = [f"drug é{i}" for i in range(len(labels))], [f"Cancer, type {j}" for j in range(labels.shape[1])]
    positive_pairs = [(rows[i], columns[j]) for i, j in np.argwhere(labels)]
    matrix = {
        name: [["", *columns], *([row, *np.where(line, yes, no)] for row, line in zip(rows, labels, strict=True))]
        for name, (yes, no) in {"zeros": "10", "blanks": ("1", ""), "crosses": ("x", "")}.items()
    }
    labelled_pairs = [(rows[i], columns[j], int(labels[i, j])) for i, j in np.ndindex(labels.shape)]
    lists = {
        "list": [("drug", "disease"), *positive_pairs],
        "bare list": positive_pairs,
        "labelled": [("drug", "disease", "label"), *labelled_pairs],
        "triples": [(row, "associated_with", column) for row, column in positive_pairs],
    }
    return matrix | lists, {(row, column.casefold()) for row, column in positive_pairs}


def generate_labels(seed):
    rng = np.random.default_rng(seed)
    labels = rng.random(rng.integers(6, 14, size=2)) < 0.35
    # Links in the first and last row and column fix a list's shape. (0, 0) prevents an ambiguous first row "0,1".
    labels[0, 0] = labels[-1, 1] = labels[1, -1] = True
    return labels


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    separator=st.sampled_from([",", ";", "\t", "|"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "windows-1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Table S1", "# made in May"]),
    container=st.sampled_from(["plain", "gz", "zip", "xlsx"]),
)
def test_named_links_round_trip_in_every_layout(seed, separator, encoding, line_end, title, container):
    layouts, expected = build_layouts(generate_labels(seed))
    for layout, rows in layouts.items():
        frame, buffer = pd.DataFrame(rows), io.BytesIO()
        text = title + line_end + frame.to_csv(sep=separator, header=False, index=False, lineterminator=line_end)
        if container == "xlsx":
            frame.to_excel(buffer, header=False, index=False, engine="xlsxwriter")
        elif container == "zip":
            with zipfile.ZipFile(buffer, "w") as archive:
                archive.writestr("links.txt", text.encode(encoding))
        else:
            buffer.write(gzip.compress(text.encode(encoding)) if container == "gz" else text.encode(encoding))
        assert extract_pairs(write_and_read(buffer.getvalue())) == expected, layout


@given(seed=st.integers(0, 10_000), separator=st.sampled_from([",", " ", "\t", "::"]), base=st.integers(0, 1))
def test_indexed_links_round_trip_in_every_layout(seed, separator, base):
    labels = generate_labels(seed)
    cells, identifiers = np.argwhere(labels) + base, 100_000 + 7 * np.arange(labels.shape[1])
    writers = {
        "matrix.txt": lambda name: np.savetxt(name, labels, "%d", separator),
        "list.txt": lambda name: np.savetxt(name, cells, "%d", separator),
        "onward.txt": lambda name: np.savetxt(name, cells + np.array([0, len(labels)]), "%d", separator),
        "ids.csv": lambda name: (
            pd.DataFrame(labels * 1, columns=identifiers).rename(index="r{}".format).to_csv(name, index_label="miRNA")
        ),
        "dense.npy": lambda name: np.save(name, labels),
        "dense.npz": lambda name: np.savez_compressed(name, links=labels),
        "sparse.npz": lambda name: save_npz(name, csr_array(labels)),
        "m.mat": lambda name: savemat(name, {"A": labels * 1.0, "title": "links"}, do_compression=True),
    }
    for name, write in writers.items():
        write(name)
        assert np.array_equal(read_links(name).labels, labels), name


def test_control_characters_are_removed_from_names_and_pages(demo):
    assert write_and_read(HEADER + BODY.replace("gout", "go\x1b\x07ut")).columns.names == ["acne", "go ut"]
    data = replace(demo, name="my\x1b[31m\x07data")
    mdabench.run("degree", "5fcv", data, jobs=1, progress=False)
    mdabench.build_leaderboards()
    assert not {0x1B, 0x07} & set(Path("leaderboards/index.html").read_bytes())
