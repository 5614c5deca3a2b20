import csv
import json
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from markdown_it import MarkdownIt

import mdabench
from helpers import ROOT, bare, quick
from mdabench import MdabenchError
from mdabench.prediction.candidates import specificity
from mdabench.prediction.corpus import ask, load_corpus
from mdabench_datasets.mesh import Mesh

_corpus = cache(lambda name: load_corpus(mdabench.RunConfig(model="degree", dataset=name), ()))


@pytest.fixture
def corpus(mirror):
    return _corpus("hmdd32")


def predict(*arguments, model="degree", dataset="hmdd32", **options):
    return mdabench.predict(*arguments, model=model, dataset=dataset, progress=False, **options)


def with_twin_columns(demo):
    identities = ["same", "same", *range(2, demo.shape[1])]
    return replace(demo, columns=replace(demo.columns, identities=identities))


@pytest.mark.parametrize(
    ("typed", "taken"),
    [
        ("breast cancer", "Breast Neoplasms"),
        ("  BREAST   NEOPLASMS ", "Breast Neoplasms"),
        ("MESH:D001943", "Breast Neoplasms"),
        ("d001943", "Breast Neoplasms"),
        ("LUAD", "Adenocarcinoma of Lung"),
        ("OSCC", "Squamous Cell Carcinoma, Oral"),
        ("PCa", "Prostatic Neoplasms"),
        ("HCC", "Carcinoma, Hepatocellular"),
        ("NSCLC", "Carcinoma, Non-Small-Cell Lung"),
        ("colon cancer", "Colonic Neoplasms"),
        ("prostate ca", "Prostatic Neoplasms"),
        ("oesophageal cancer", "Esophageal Neoplasms"),
        ("brain tumour", "Brain Neoplasms"),
        ("type 2 diabetes", "Diabetes Mellitus, Type 2"),
        ("heart attack", "Myocardial Infarction"),
        ("heart failure", "Heart Failure"),  # HMDD files it under Heart Diseases
        ("CHF", "Heart Failure"),
        ("Alzheimer\u2019s", "Alzheimer Disease"),
        ("Alzheimers disease", "Alzheimer Disease"),
        ("Sjögren's syndrome", "Sjogren's Syndrome"),
        ("Hodgkin's lymphoma", "Hodgkin Disease"),
        ("acute myeloid leukaemia (AML)", "Leukemia, Myeloid, Acute"),
        ("Kidney Failure, Acute", "Acute Kidney Injury"),  # HMDD v2.0's name
        ("Gastric Neoplasms", "Stomach Neoplasms"),  # HMDD v3's
    ],
)
def test_diseases_as_people_type_them(corpus, typed, taken):
    meaning = corpus.columns.find(typed)
    assert meaning.name == taken
    assert corpus.links[:, meaning.number].sum() > 10


@pytest.mark.parametrize(
    ("taken", "spellings"),
    [
        (
            "hsa-mir-21",
            ["miR-21", "hsa-miR-21-5p", "MIR21", "pre-miR-21", "microRNA 21", "miR-21*", "MIMAT0000076", "miR\u201121"],
        ),
        ("hsa-let-7a", ["let7a", "hsa-let-7a-2", "MIRLET7A1"]),
        ("hsa-mir-103a", ["miR-103", "hsa-mir-103a-1"]),
        ("hsa-mir-200", ["miR-200"]),
    ],
)
def test_mirnas_as_people_type_them(corpus, taken, spellings):
    assert {corpus.rows.find(typed).name for typed in spellings} == {taken}


@pytest.mark.parametrize(
    ("axis", "typed", "message"),
    [
        ("columns", "MS", "ambiguous.*'Mitral Valve Stenosis' or 'Multiple Sclerosis'"),
        ("columns", "brest cancer", "Did you mean 'Breast Cancer'"),
        ("columns", " ", "Unknown disease"),
        ("columns", "cancer " * 100, "at most 500 characters"),
        ("columns", "HER2+ breast cancer", "the broader 'Breast Neoplasms'"),
        ("columns", "OSCX", r"'OSCX'\. Try its full name"),
        ("rows", "mmu-miR-155-5p", "The data is human.*'hsa-mir-155'"),
        ("rows", "miR-17-92", "a cluster.*hsa-mir-17, hsa-mir-18a"),
        ("rows", "miR-221~222", "a cluster"),
        ("rows", "hsa-miR-192-5p/215-5p", "'hsa-mir-192' or 'hsa-mir-215'"),
        ("rows", "miR-21111", "does not have it"),
        ("rows", "miR-12136", "hmdd32 knows nothing"),
    ],
)
def test_a_name_that_cannot_be_taken(corpus, axis, typed, message):
    with pytest.raises(MdabenchError, match=message):
        ask(corpus, axis, [typed], as_new=False)


def test_each_clinical_name_stands_for_mesh_diseases_or_names_in_the_data(corpus):
    names = tomllib.loads((ROOT / "datasets/mdabench_datasets/clinical_names.toml").read_text())
    for short, long_names in names.items():
        expected = {corpus.columns.find(name) for name in long_names}
        assert set(corpus.columns.meanings(short)) == expected


@pytest.mark.parametrize(
    ("option", "typed", "said"),
    [
        ("disease", "PAH", "files this subtype under Hypertension, Pulmonary"),
        ("disease", "papillary renal cell carcinoma", "files this subtype under Carcinoma, Renal Cell"),
        ("disease", "KIRC", "That is broader"),
        ("disease", "Intraocular Lymphoma", "may be filed under the broader Lymphoma"),
        ("mirna", "miR-21*", "arms are pooled"),
        ("mirna", "let-7a-2", "loci are pooled"),
    ],
)
def test_a_name_that_is_widened_says_so(corpus, option, typed, said):
    (query,) = predict(**{option: typed}, top=1).queries
    assert said in query.summary
    assert not any(corpus.columns.widening(name, "Breast Neoplasms") for name in ("breast cancer", "BRCA"))


def test_no_candidate_is_a_known_link_or_a_twin_of_one(hmdd32, corpus):
    shortlist = predict(all_diseases=True, top=20)
    rows, columns = (dict(zip(i.names, i.members, strict=True)) for i in (corpus.rows, corpus.columns))
    assert len(shortlist.candidates) == 20 * len(corpus.columns)
    assert all(hmdd32.unknown[np.ix_(rows[each.mirna], columns[each.disease])].all() for each in shortlist.candidates)
    assert len({(each.mirna, each.disease) for each in shortlist.candidates}) == len(shortlist.candidates)


def test_the_support_is_in_hmdds_own_table(mirror, cli):
    from mdabench_datasets.hmdd32 import evidence

    first, *rest = json.loads(cli("predict", "--disease", "lung cancer", "--model", "degree", "--json"))
    assert (first["disease"], first["data"], len(rest)) == ("Lung Neoplasms", "hmdd4, as of 2023-07", 49)
    assert list(first["evidence"]) == ["dbDEMC", "miR2Disease", "miRCancer"]
    reported = {(row[1].casefold(), int(row[4])) for row in evidence()}
    links = [link for each in (first, *rest) for link in each["family"] + each["similar_diseases"]]
    cited = [(link["mirna"], pmid) for link in links for pmid in link["pmids"]]
    assert len(cited) > 100
    assert {pmid for _, pmid in cited} <= {pmid for _, pmid in reported}
    assert {each for each in cited if each[0] in ("hsa-mir-204", "hsa-mir-483", "hsa-mir-429")} <= reported


def test_pairs_that_the_copy_cannot_speak_for_are_listed_apart(mirror, cli):
    shortlist = predict(["asthma", "spinal cord injuries"], dataset="hmdd4", top=50)
    asthma, uncovered = shortlist.queries
    assert [(each.rank, each.checked) for each in asthma.candidates] == [(rank, True) for rank in range(1, 51)]
    assert "hsa-mir-125b" in {each.mirna for each in predict("gout", dataset="hmdd4", top=150).unchecked}
    assert min(each.score for each in asthma.unchecked) >= asthma.candidates[-1].score
    assert (len(uncovered.candidates), uncovered.unchecked) == (50, [])
    assert not any(each.checked for each in uncovered.candidates + asthma.unchecked)
    assert "not checked against HMDD v4.0" in uncovered.summary
    shortlist.save("both.xlsx")
    assert openpyxl.load_workbook("both.xlsx")["Not checked"].max_row == 1 + len(asthma.unchecked)
    asked = ["predict", "--disease", "asthma", "--model", "degree"]
    assert len(json.loads(cli(*asked, "--unchecked", "--json"))) == len(asthma.unchecked)
    assert "These are not checked against HMDD v4.0" in cli(*asked)


def test_a_candidate_has_its_arms_its_cluster_and_its_relatives(mirror):
    found = {each.disease: each for each in predict(mirna="miR-18a", top=1000).candidates}
    any_one = next(iter(found.values()))
    assert list(any_one.arms) == ["hsa-miR-18a-3p", "hsa-miR-18a-5p"]
    assert any_one.arms["hsa-miR-18a-5p"].startswith("UAAGGUGC")
    assert any_one.cluster == ["hsa-mir-17", "hsa-mir-19a", "hsa-mir-20a", "hsa-mir-19b-1", "hsa-mir-92a-1"]
    assert "Breast Neoplasms" in [link.disease for link in found["Carcinoma, Ductal, Breast"].parents]
    mesh = Mesh()
    assert any(each.subtypes for each in found.values())
    for name, each in found.items():
        assert all(name in mesh.ancestry(link.disease) for link in each.subtypes)
        assert all(link.disease in mesh.ancestry(name) for link in each.parents)


def test_support_from_one_paper_is_named(dated_by_papers):
    def papers(dates):
        found = predict(all_diseases=True, dataset=replace(dated_by_papers, dates=dates), top=5).candidates
        return {each.one_paper for each in found if len(each.similar_diseases + each.family) > 1}

    shape = dated_by_papers.shape
    assert papers(np.full(shape, 20_000_000)) == {20_000_000}
    assert papers(20_000_000 + np.arange(np.prod(shape)).reshape(shape)) == {None}
    assert papers(np.full(shape, mdabench.UNDATED)) == {None}


def test_on_dated_data_the_model_is_trained_to_predict_later_reports(demo):
    class Tells:
        def fit(self, view, context):
            told.append((context.chronological, view.columns.new.any()))
            return context.fit("degree", view)

    told = []
    for data in (demo, replace(demo, dates=None)):
        predict(all_diseases=True, dataset=data, model=Tells)
    predict(demo.columns.names[0], dataset=demo, model=Tells, as_new=True)
    assert told == [(True, False), (False, False), (False, True)]


def test_the_hit_rate_is_that_of_the_published_records(mirror):
    board, _ = mdabench.read_leaderboard("hmdd4", "temporal")
    hits = {record.label: 20 * record.metrics["hits@20"].mean for record in board.tables[0].scored}
    text = predict("gout", dataset="hmdd4", model="recent").hit_rate
    assert (
        f"{hits['recent']:.1f} for recent, {hits['degree']:.1f} for popularity, {hits['random']:.1f} for chance" in text
    )
    assert "not measured for recent" not in text
    assert "not measured for neighbours (k=3)" in predict("gout", model="neighbours", settings={"k": 3}).hit_rate
    assert predict(all_diseases=True, dataset="demo").hit_rate == ""


@pytest.mark.parametrize("model", ["stack", "mgcnss", "nimcgcn", "kronrls"])
def test_as_new_a_diseases_own_links_affect_no_score(demo, model):
    data = with_twin_columns(demo)
    labels = data.labels.copy()
    labels[:, :2] = np.random.default_rng(0).random((len(labels), 2)) < 0.4
    options = {"model": model, "settings": quick(model), "top": 100}

    def shown(dataset, as_new):
        found = predict(data.columns.names[0], dataset=dataset, as_new=as_new, **options).candidates
        return [replace(candidate, evidence={}) for candidate in found]

    changed = replace(data, labels=labels)
    assert shown(data, as_new=True) == shown(changed, as_new=True)
    assert len(shown(data, as_new=True)) == len(set(data.rows.twins))
    assert shown(data, as_new=False) != shown(changed, as_new=False)


def test_as_new_hides_a_disease_under_all_of_its_names(hmdd32):
    class Peeks:
        def fit(self, view, context):
            assert "Carcinoma, Ovarian" not in view.columns.names
            ovarian = view.columns.names.index("Ovarian Neoplasms")
            assert not view.graph[:, ovarian].any()
            return context.fit("degree", view)

    (query,) = predict("ovarian cancer", model=Peeks, as_new=True).queries
    assert (query.known, query.hidden) == ([], 238)
    assert query.candidates[0].evidence["hmdd32 (hidden)"]


def test_a_disease_without_links_is_placed_by_the_mesh_tree(corpus):
    (query,) = predict("Lymphoma, Intraocular", model="rlsmda", top=10).queries
    assert (query.name, query.known) == ("Intraocular Lymphoma", [])
    columns = corpus.with_column(query.name).dataset.columns
    assert columns.names[columns.primary.values[-1, :-1].argmax()] == "Lymphoma"
    assert query.candidates[0].evidence == dict.fromkeys(["dbDEMC", "miR2Disease", "miRCancer"])
    other = predict("COVID-19", model="rlsmda", top=10)
    assert [each.mirna for each in other.candidates] != [each.mirna for each in query.candidates]
    with pytest.raises(MdabenchError, match="the same score"):
        predict("COVID-19", model="rwrmda")


def test_one_cached_fit_serves_diseases_and_mirnas(demo, monkeypatch):
    by_disease = predict(all_diseases=True, dataset=demo, model="kronrls", top=1000)
    monkeypatch.setattr("mdabench.prediction.scores.fit_inputs", None)
    linked = demo.rows.names[demo.links.rows[0]]
    by_mirna = predict(mirna=linked, dataset=demo, model="kronrls", top=1000).candidates
    scores = {(each.mirna, each.disease): each.score for each in by_disease.candidates}
    assert [each.score for each in by_mirna] == sorted((each.score for each in by_mirna), reverse=True)
    assert {scores.get((each.mirna, each.disease), each.score) == each.score for each in by_mirna} == {True}
    assert mdabench.cache_info().fits == 1


def test_specificity_ignores_popularity(demo):
    popular = np.outer(np.arange(1.0, 9), [1, 5, 2])
    np.testing.assert_allclose(specificity(popular), 1)
    popular[0, 1] = 99
    assert np.unravel_index(specificity(popular).argmax(), popular.shape) == (0, 1)
    found = predict(demo.columns.names[0], dataset=demo, model="kronrls", order="specific").candidates
    assert [each.specificity for each in found] == sorted((each.specificity for each in found), reverse=True)


def test_case_studies_give_the_reference_figures(mirror, cli):
    diseases = ["--disease", "Lymphoma", "--disease", "kidney cancer", "--disease", "esophageal cancer"]
    lymphoma, kidney, esophagus = json.loads(cli("case-study", "--model", "degree", *diseases, "--json"))
    assert lymphoma["confirmed"]["any source"] == kidney["confirmed"]["any source"] == 50
    assert [case["chance"]["any source"] for case in (lymphoma, kidney)] == pytest.approx([0.73, 0.78], abs=0.01)
    assert esophagus["confirmed"]["dbDEMC"] is None
    printed = cli("case-study", "--model", "kronrls", "--disease", "esophageal cancer")
    assert [line.split()[0] for line in printed.splitlines() if "not covered" in line] == [
        "kronrls",
        "degree",
        "random",
    ]


@pytest.mark.parametrize("swapped", [False, True])
def test_a_table_of_evidence_in_other_spellings(mirror, swapped):
    rows = [
        ("miRNA", "disease"),
        ("hsa-miR-483-5p", "Breast  Cancer"),
        ("miR-21", "gout"),
        ("miR-186", "no such thing"),
    ]
    Path("later.tsv").write_text("".join("\t".join(row[:: -1 if swapped else 1]) + "\n" for row in rows))
    shortlist = predict(["breast cancer", "asthma"], evidence="later.tsv", top=2)
    assert shortlist.notes[-1] == "Pairs of later.tsv left out, as a name is ambiguous or not in the data: 1."
    found = shortlist.candidates
    assert [(each.mirna, each.evidence["later.tsv"]) for each in found[:2]] == [
        ("hsa-mir-483", True),
        ("hsa-mir-186", False),
    ]
    assert [each.evidence["later.tsv"] for each in found[2:]] == [None, None]


def test_a_case_study_says_how_much_of_the_evidence_it_could_not_use(mirror, capsys):
    Path("later.csv").write_text("miRNA,disease\nmiR-21,gout\nmiR-186,no such thing\n")
    mdabench.case_study("gout", "degree", evidence="later.csv")
    assert "Pairs of later.csv left out, as a name is ambiguous or not in the data: 1." in capsys.readouterr().err


HOSTILE = ["=1+1", "@SUM(A1)", "-2+3", "MARCH1", "1-2", "2e5", "2021-03-04", "<b>x</b>|[a](http://b)", "[red]\x1b[31my"]


def test_names_stay_text(capsys):
    from mdabench.cli.shortlist import print_shortlist

    data = bare(np.eye(len(HOSTILE) + 1, 3, dtype=bool)[::-1] | np.eye(len(HOSTILE) + 1, 3, 1, dtype=bool))
    data = replace(data, rows=replace(data.rows, names=[*HOSTILE, "plain"]), name="=data")
    shortlist = predict("c0", dataset=data)
    for suffix in ("csv", "xlsx", "md"):
        shortlist.save(f"list.{suffix}")
    names = [each.mirna for each in shortlist.candidates]
    assert sorted(names) == sorted(HOSTILE)

    rows = list(csv.DictReader(Path("list.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert {row["mirna"] for row in rows} >= {f"'{name}" for name in HOSTILE[:7]}
    assert rows[0]["data"].startswith("'=data")
    assert float(rows[0]["score"]) == shortlist.candidates[0].score

    book = openpyxl.load_workbook("list.xlsx")
    assert book.sheetnames == ["Candidates", "Known links", "About"]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    assert {cell.value for cell in book["Candidates"]["C"]} >= set(HOSTILE[:8])
    assert not any(cell.hyperlink for cell in book["Candidates"]["C"])

    page = MarkdownIt("commonmark").enable("table").render(Path("list.md").read_text())
    assert "<td>&lt;b&gt;x&lt;/b&gt;|[a](http://b)</td>" in page
    print_shortlist(shortlist, known=False)
    assert "[red] [31my" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one of --disease"),
        (["--all", "--as-new"], "name the diseases"),
        (["--all", "--top", "0"], "--top must be"),
        (["--all", "--order", "best"], "--order must be"),
        (["--all", "-o", "list.xls"], "must end in .xlsx"),
        (["--all", "--evidence", "other.csv", "-o", "./other.csv"], "would be lost"),
        (["--all", "--evidence", "other.csv"], "has no pair whose"),
        (["--all", "--evidence", "wide.csv"], "are linked. Save only its links"),
        (["--all", "--evidence", "absent.csv"], "absent.csv"),
    ],
)
def test_mistakes_cost_no_training(cli, arguments, message):
    Path("other.csv").write_text("mirna,disease\nmir-1,gout\nmir-2,asthma\n")
    Path("wide.csv").write_text("disease,PMID\ngout,30000001\nasthma,30000002\n")
    assert message in cli("predict", "--dataset", "demo", *arguments, fails=True)
    assert mdabench.cache_info().fits == 0
