import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from agentcf import AgentCFError, load
from agentcf.data.options import DataOptions, SplitOptions
from agentcf.data.split import split
from tests.support.shop import shop

row = st.tuples(st.integers(0, 4), st.integers(0, 14), st.integers(0, 12), st.sampled_from([1, 5, 5, 5]))
options = st.builds(
    SplitOptions,
    by=st.sampled_from(["last", "time"]),
    candidates=st.sampled_from(["uniform", "popularity"]),
    refit=st.booleans(),
    size=st.just(4),
)


def cut(rows, how, history=None):
    padding = [(f"pad{n}", f"other{n}", n, 5) for n in range(6)]
    listed = [(f"u{u}", f"i{i}", t, r) for u, i, t, r in rows] + padding
    frame = pl.DataFrame(listed, ["user", "item", "time", "rating"], orient="row")
    try:
        return split(load(frame, liked=4), DataOptions(history=history), how)
    except AgentCFError:
        return assume(False)


@given(st.lists(row, min_size=15, max_size=60), options, st.sampled_from([None, 3, 5]))
def test_no_held_out_row_reaches_training_negatives_or_tuning(rows, how, history):
    made = cut(rows, how, history)
    touched = {(f"u{u}", f"i{i}") for u, i, _, _ in rows}
    for stage in ("validation", "test"):
        held = {*made.targets("test").items(), *made.targets(stage).items()}
        learned = {(user, item) for user, items in made.learned(stage).items() for item in items}
        tables = (
            made.log(stage),
            made.all_likes(stage),
            made.ratings(stage, True),
            made.ratings(stage, False),
        )
        for pairs in (learned, *(set(table.select("user", "item").rows()) for table in tables)):
            assert not held & pairs
        for case in made.cases(stage):
            assert len(set(case.items)) == 4
            assert [item for item in case.items if (case.user, item) in touched] == [case.target]
    assert not set(made.targets("test").items()) & set(made.targets("validation").items())
    assert max(map(len, made.learned("test").values())) < (history or 99)


@given(st.lists(row, min_size=15, max_size=60), options, st.randoms())
def test_the_order_of_the_file_does_not_matter(rows, how, rng):
    assert cut(rows, how).cases("test") == cut(rng.sample(rows, len(rows)), how).cases("test")


@given(st.lists(row, min_size=15, max_size=60), options)
def test_a_basket_is_cut_only_if_it_is_all_that_the_user_has(rows, how):
    made = cut(rows, how)
    first = {(f"u{u}", f"i{i}"): t for u, i, t, _ in sorted(rows, key=lambda row: -row[2])}
    for user, target in made.targets("test").items():
        times = {first[user, item] for item in made.learned("test")[user]}
        assert max(times) < first[user, target] or times == {first[user, target]}


def test_strict_learns_nothing_from_after_its_cut_off():
    made = split(load(shop(length=12)), DataOptions(), SplitOptions())
    times = {(user, item): time for user, item, time in made.dataset.interactions.rows()}
    assert made.options.by == "time"
    assert made.log("test")["time"].max() < min(times[pair] for pair in made.targets("test").items())


def test_dense_sampling_shares_more_items_than_sparse():
    def items(sampling):
        made = split(load(shop(120)), DataOptions(users=12, sampling=sampling), SplitOptions(by="last"))
        return len({item for own in made.learned("test").values() for item in own})

    assert items("dense") < items("sparse") / 2


def test_a_ready_made_split_and_its_candidates_are_used_as_they_are(tmp_path):
    head = "user_id:token\titem_id_list:token_seq\titem_id:token\n"
    (tmp_path / "s.train.inter").write_text(f"{head}u\ta b\tc\nu\ta\tb\n")
    (tmp_path / "s.valid.inter").write_text(f"{head}u\ta b c\td\n")
    (tmp_path / "s.test.inter").write_text(f"{head}u\ta b c d\te\n")
    (tmp_path / "s.random").write_text("u\tp e q r s\n")
    (tmp_path / "all.item").write_text(
        'item_id:token\ttitle:token_seq\na\tRock &amp; Roll\nb\t<span class="a-size\n'
    )
    dataset = load(tmp_path)
    made = split(dataset, DataOptions(), SplitOptions(protocol="paper", size=3, repeats=2, refit=False))
    assert made.learned("test") == {"u": ["b", "c"]}
    assert [set(case.items) for case in made.cases("test")] == [set("epq"), set("ers")]
    assert [dataset.catalogue[item].title for item in "ab"] == ["Rock & Roll", ""]
    with pytest.raises(AgentCFError, match="too few"):
        split(dataset, DataOptions(), SplitOptions(size=3, repeats=3)).cases("test")


def test_complete_journey_is_built_in():
    dataset = load("complete-journey")
    assert len(dataset.interactions) + sum(dataset.dropped.values()) == 1_469_307
    assert "84.51°" in dataset.credit
