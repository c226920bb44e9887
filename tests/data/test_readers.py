import bz2
import csv
import gzip
import io
import json
import zipfile

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcf import AgentCFError, check_data, load
from agentcf.data import files
from agentcf.text import clean

ORDERS = """InvoiceNo,StockCode,Description,Quantity,InvoiceDate,CustomerID
1,007,Café mug,2,13/01/2024 09:30,17850.0
1,7,"Plate, large",1,13/01/2024 09:30,17850.0
C2,007,Café mug,-2,14/01/2024 10:00,17850.0
3,7,"Plate, large",1,02/02/2024 11:00,
4,B12,Bowl &amp; lid<br>,3,03/02/2024 12:00,0042
"""


def written(folder, name, content):
    (path := folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def content_of(dataset):
    return dataset.interactions.rows(), [item.text for item in dataset.catalogue.values()]


def test_a_shop_export_needs_no_settings(tmp_path):
    dataset = load(written(tmp_path, "orders.csv", ORDERS))
    assert dataset.interactions.select("user", "item").rows() == [
        ("17850", "007"),
        ("17850", "7"),
        ("0042", "B12"),
    ]
    assert dataset.dropped == {"no user": 1, "return": 1}
    assert dataset.catalogue["B12"].text == "Bowl & lid"
    assert pl.from_epoch(dataset.interactions["time"], "us").dt.month().to_list() == [1, 1, 2]


def respelled(separator):
    csv.writer(out := io.StringIO(), delimiter=separator).writerows(csv.reader(io.StringIO(ORDERS)))
    return out.getvalue()


def as_frame():
    return pl.read_csv(ORDERS.encode(), infer_schema=False)


def saved(write):
    write(out := io.BytesIO())
    return out.getvalue()


def zipped(out):
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("export/orders.csv", ORDERS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", respelled(";").encode("cp1252")),
        ("a.txt", respelled("\t").encode("utf-16")),
        ("a.csv", ORDERS.encode("utf-8-sig")),
        ("a.csv", "Sales, January\n\n" + ORDERS),
        ("a.csv", ORDERS.replace("CustomerID", " customer id ").replace("StockCode", "SKU")),
        ("a.csv.gz", gzip.compress(ORDERS.encode())),
        ("a.tsv.bz2", bz2.compress(respelled("\t").encode())),
        ("a.zip", saved(zipped)),
        ("a.jsonl", saved(as_frame().write_ndjson)),
        ("a.json", saved(as_frame().write_json)),
        ("a.parquet", saved(as_frame().write_parquet)),
        ("a.xlsx", saved(as_frame().write_excel)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_every_way_of_saving_it_gives_the_same_data(tmp_path, name, content):
    assert content_of(load(written(tmp_path, name, content))) == content_of(load(as_frame()))


def test_a_pandas_frame_is_read_too():
    assert content_of(load(pd.read_csv(io.StringIO(ORDERS), dtype=str))) == content_of(load(as_frame()))


ids = st.from_regex(r"[0-9A-Z]{5,8}", fullmatch=True)
titles = st.text("abcé \",;|\t\n'ß日", max_size=12).map(lambda text: f"x{text}y")


@given(st.lists(st.tuples(ids | st.just(""), ids, titles), min_size=1, max_size=12), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_wrote_is_read_back_or_counted(tmp_path_factory, rows, separator):
    rows = [("00000", "00000", "first"), *rows]
    csv.writer(out := io.StringIO(), delimiter=separator).writerows([("user", "item", "title"), *rows])
    dataset = load(written(tmp_path_factory.mktemp("csv"), "log.csv", out.getvalue()))
    kept = [row for row in rows if row[0]]
    assert dataset.interactions.rows() == [row[:2] for row in kept]
    assert len(kept) + sum(dataset.dropped.values()) == len(rows)
    assert {i: item.title for i, item in dataset.catalogue.items()} == {
        row[1]: clean(row[2]) for row in reversed(kept)
    }


@given(
    st.binary(max_size=200), st.sampled_from(["csv", "jsonl", "xlsx", "parquet", "csv.gz", "zip", "inter"])
)
def test_any_bytes_give_data_or_a_clear_error(tmp_path_factory, content, suffix):
    try:
        dataset = load(written(tmp_path_factory.mktemp("junk"), f"log.{suffix}", b"user,item\n" + content))
    except AgentCFError as error:
        assert "log." in str(error)
    else:
        assert dataset.interactions.null_count().sum_horizontal().item() == 0


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("Date,SKU,Qty\n2024-01-01,a,1\n", "data.user"),
        ("user_id,customer_id,item\n1,2,a\n", "data.user"),
        ("user,item,date\n1,a,01/02/2024\n2,b,03/04/2024\n", "data.dates"),
        ("user,item,rating\n1,a,good\n2,b,bad\n", "data.rating"),
        ("user,item\n", "no usable rows"),
        ("", "empty"),
    ],
)
def test_what_is_ambiguous_names_its_setting(tmp_path, content, named):
    with pytest.raises(AgentCFError, match=named):
        load(written(tmp_path, "log.csv", content))


@pytest.mark.parametrize(
    ("ratings", "liked"), [([1, 3, 5], 4), ([0, 6, 10], 8), ([0, 1, 1], 0.5), ([5, 50, 95], 80)]
)
def test_the_threshold_for_liked_follows_the_scale(ratings, liked):
    assert load(pl.DataFrame({"user": ["a", "b", "c"], "item": "x", "rating": ratings})).liked == liked


FOLDERS = {
    "ml-100k": {
        "u.data": "1\t10\t5\t881250949\n",
        "u.item": ("10|Amélie (2001)|01-Jan-2001||http://x|0|0|0|0|0|1" + "|0" * 13 + "\n").encode("latin-1"),
    },
    "ml-1m": {
        "ratings.dat": "1::10::5::881250949\n",
        "movies.dat": "10::Amélie (2001)::Comedy\n".encode("latin-1"),
    },
    "ml-latest": {
        "ratings.csv": "userId,movieId,rating,timestamp\n1,10,5.0,881250949\n",
        "movies.csv": "movieId,title,genres\n10,Amélie (2001),Comedy\n",
        "tags.csv": "userId,movieId,tag,timestamp\n1,10,fun,1\n",
    },
    "recbole": {
        "x.inter": "user_id:token\titem_id:token\trating:float\ttimestamp:float\n1\t10\t5\t881250949\n",
        "x.item": "item_id:token\tmovie_title:token_seq\trelease_year:token\tclass:token_seq\n"
        "10\tAmélie\t2001\tComedy\n",
    },
    "amazon-2014": {
        "reviews_X_5.json": '{"reviewerID": "1", "asin": "10", "overall": 5.0, '
        '"unixReviewTime": 881250949, "reviewText": "Fun"}',
        "meta_X.json": "{'asin': '10', 'title': 'Am&eacute;lie (2001)', 'categories': [['Comedy']]}",
    },
    "amazon-2023": {
        "X.jsonl": '{"user_id": "1", "asin": "z", "parent_asin": "10", "rating": 5, '
        '"timestamp": 881250949000, "title": "Mine", "text": "Fun"}',
        "meta_X.jsonl": json.dumps(
            {"parent_asin": "10", "title": "Amélie (2001)", "categories": ["Comedy"], "description": []}
        ),
    },
}


@pytest.mark.parametrize("layout", FOLDERS)
def test_published_layouts(tmp_path, layout):
    for name, content in FOLDERS[layout].items():
        written(tmp_path, name, content)
    dataset = load(tmp_path)
    assert dataset.interactions.select("user", "item", "time", "rating").rows() == [
        ("1", "10", 881250949 * 10**6, 5)
    ]
    assert dataset.catalogue["10"].text == "Amélie (2001). Comedy"
    assert ("review" in dataset.interactions.columns) == layout.startswith("amazon")


def test_metadata_is_never_evaluated(tmp_path):
    written(tmp_path, "reviews_X.json", FOLDERS["amazon-2014"]["reviews_X_5.json"])
    written(tmp_path, "meta_X.json", f"{{'asin': '10', 'title': open({str(tmp_path / 'made')!r}, 'w')}}")
    with pytest.raises(AgentCFError, match="line 1"):
        load(tmp_path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("line.csv", lambda: "user,item\n1," + "x" * (files.MAX_LINE_BYTES + 1), "line 2"),
        ("field.csv", lambda: "user,item,title\n1,2," + "x" * (files.MAX_FIELD_BYTES + 1), "column 'title'"),
        ("deep.jsonl", lambda: '{"user": 1, "item": 2, "title": ' + "[" * 50 + "]" * 50 + "}", "nested"),
        ("deeper.jsonl", lambda: '{"user": 1, "item": 2, "title": ' + "[" * 99_999, "nested"),
        ("bomb.csv.gz", lambda: gzip.compress(b"\n" * 90_000_000), "expands"),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, name, content, named):
    with pytest.raises(AgentCFError, match=named):
        load(written(tmp_path, name, content()))


def test_the_audit_accounts_for_every_row(tmp_path):
    report = check_data(written(tmp_path, "orders.csv", ORDERS))
    assert (report["rows"], report["interactions"], report["users"], report["items"]) == (5, 3, 2, 3)
    assert report["time_ties"] == 1
    assert "cannot be split" in report["warnings"][0]


def test_full_width_digits_are_numbers_and_colour_codes_are_no_part_of_a_title(tmp_path):
    content = "user,item,rating,title\n1,a,\uff14.\uff15,\x1b[32mTea\x1b[0m\n"
    dataset = load(written(tmp_path, "log.csv", content))
    assert (dataset.interactions["rating"][0], dataset.catalogue["a"].title) == (4.5, "Tea")
