"""Rows in the files that PyArrow and openpyxl write."""

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

ROWS = [
    {"id": 9007199254740993, "question": "Which?", "choices": ["oak", "elm"], "context": None, "answer": 1},
    {"id": 2, "question": "And now?", "choices": ["fir", "yew"], "context": "A wood.", "answer": 0},
]


@pytest.mark.parametrize("compression", ["snappy", "zstd", "gzip", "none"])
def test_parquet(bench, compression):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), bench.root / "a.parquet", compression=compression)
    said = bench.output("routebench", "init", "quiz", "--rows=a.parquet")
    assert "The first prompt:\n\n  question: Which?\n  A. oak\n  B. elm\n" in said
    assert 'matched as "choice": B' in said
    bench.json("run", "quiz", "--out=run")
    assert "9007199254740993" in bench.output("routebench", "report", "run", "--format=csv", "--per=item")


def test_a_workbook_with_a_title_and_a_sheet_of_notes(bench):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Quiz")
    for row in (["Quiz of March"], [], ["Question", "Answer"], ["A tenth and a fifth?", 0.1 + 0.2], ["Two?", 2]):
        sheet.append(row)
    book.save(bench.root / "a.xlsx")
    said = bench.output("routebench", "init", "quiz", "--rows=a.xlsx", "--question=Question", "--answer=Answer")
    assert 'matched as "number": 0.3\n' in said
    assert bench.json("run", "quiz")["corpus"]["items"] == 2
