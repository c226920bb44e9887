import pytest

from agentcf import AgentCFError
from agentcf.experiments.registry import experiment
from agentcf.ranking.registry import entrant
from agentcf.scenario_file import built_in, load_scenario


@pytest.mark.parametrize("name", built_in())
def test_every_built_in_scenario_names_things_that_exist(name):
    scenario = load_scenario(name)
    assert experiment(scenario.experiment).Options(**scenario.options) is not None
    assert all(entrant(ranker).make for ranker in scenario.rankers)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("recpie: paper", "Did you mean 'recipe'"),
        ("", "expected settings"),
        ("users: 5", "Did you mean 'data.users'"),
        ("model: {concurency: 4}", "Did you mean 'concurrency'"),
        ("seed: 1\nseed: 2", "line 2.*twice"),
        ("data:\n\tusers: 3", "spaces, not tabs"),
        ("a: &x [1]\nb: *x", "aliases"),
        ("seed: " + "[" * 500, "nesting"),
        ("model: gpt", "provider"),
        ("model: {name: openai/x, base_url: 'http://me:secret@localhost'}", "api_key_env"),
    ],
)
def test_a_fault_in_a_scenario_is_named(tmp_path, text, said):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(AgentCFError, match=said):
        load_scenario(path)


def test_paths_are_relative_to_the_file_and_overrides_win(tmp_path):
    (tmp_path / "log.csv").touch()
    (path := tmp_path / "mine.yaml").write_text("data: log.csv\r\nseed: 010\r\n", "utf-8-sig")
    scenario = load_scenario(path, {"data.users": 5})
    assert (scenario.data.source, scenario.data.users, scenario.seed) == (str(tmp_path / "log.csv"), 5, 10)
