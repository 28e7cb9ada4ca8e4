"""Outside the published protocol, words of any script count."""

from pathlib import Path

import pytest

from curation.retrieval.unicode_words import words_beyond_ascii
from tests.support.samples import row, write_rows

# What is asked, the text that answers it, and a text about something else.
QUESTIONS = {
    "Chinese": ("计算购物车的折扣", "返回购物车折扣后的总价", "按重量收取运费"),
    "Russian": ("Скидка для корзины", "скидка на всю корзину", "стоимость доставки по весу"),
    "Hindi": ("टोकरी पर छूट", "छूट की गणना", "वजन के अनुसार शुल्क"),
    "Thai": ("ส่วนลดของตะกร้า", "คำนวณส่วนลด", "ภาษีนำเข้า"),
}


def test_words_keep_their_marks_and_lose_their_case_and_width():
    assert words_beyond_ascii("Größe, cafe\u0301—ＡＢ; plain → छूट") == ["grösse", "café", "ab", "छूट"]
    assert words_beyond_ascii("用json解析。") == ["用", "解", "析", "解析"]


@pytest.mark.parametrize("language", QUESTIONS)
def test_bm25_finds_a_document_of_a_graded_collection(arb, language):
    asked, right, other = QUESTIONS[language]
    documents = [{"_id": name, "text": right if name == "m" else other} for name in "abmyz"]
    write_rows(Path("beir/corpus.jsonl"), documents)
    write_rows(Path("beir/queries.jsonl"), [{"_id": "q", "text": asked}])
    Path("beir/qrels").mkdir()
    Path("beir/qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\nq\tm\t1\n")
    [report] = arb("eval-graded", "beir", "--json").json["tasks"].values()
    assert report["metrics"]["MRR@10"] == 1


@pytest.mark.parametrize("retriever", ["bm25", "lexical", "repomap", "hybrid"])
def test_every_retriever_finds_a_file_unless_the_protocol_is_published(arb, repo, retriever):
    asked, right, other = QUESTIONS["Chinese"]
    commit = repo.commit(
        "Start", {f"{name}.py": f"# {right if name == 'm' else other}\n" for name in "abmyz"}
    )
    samples = write_rows(Path("s.jsonl"), [row("s", "trace2code", asked, ["m.py"], commit=commit)])

    def mrr(*flags):
        return arb("eval", retriever, samples, "--json", *flags).json["metrics"]["overall"]["MRR"]

    assert mrr() == 1
    assert (mrr("--protocol", "published") == 1) == (retriever == "hybrid")
