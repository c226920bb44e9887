import json
import socket
import time

import pytest

import agentcf
from agentcf import AgentCFError
from tests.support.running import cli, exported, run
from tests.support.server import completion, refusal, serving
from tests.support.shop import shop

SECRET = "sk-test-0123456789abcdef"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("agentcf.llm.caller._BACKOFF", lambda _: 0.005)


def through(client, server, out, **choices):
    return run(out, f"{client}/mock", base_url=server.url, **{"users": 6} | choices)


both_clients = pytest.mark.parametrize("client", ["openai", "hosted_vllm"])


@both_clients
def test_a_run_asks_for_labels_under_a_schema(tmp_path, server, client):
    results = through(client, server, tmp_path).results
    assert results["usage"]["requests"] == len(server.bodies)
    assert results["usage"]["prompt_tokens"] == server.counts["prompt_tokens"]
    assert results["rankers"]["B"]["failed"] == 0
    assert {body["response_format"]["type"] for body in server.bodies} == {"json_schema"}


@both_clients
def test_faults_change_no_memory_and_only_we_retry(tmp_path, server, client):
    clean = through(client, server, tmp_path / "clean")
    with serving(faults=0.2) as faulty:
        shaken = through(client, faulty, tmp_path / "shaken")
    assert exported(shaken) == exported(clean)
    assert shaken.results["usage"]["faults"] == faulty.counts["faults"] > 0


@both_clients
def test_an_exhausted_quota_stops_at_once_and_the_run_continues(tmp_path, server, client):
    with serving(quota=30) as short, pytest.raises(AgentCFError, match="quota"):
        through(client, short, tmp_path / "run")
    assert short.counts["requests"] <= 30 + 16
    resumed = through(client, server, tmp_path / "run")
    assert resumed.results["usage"]["requests"] == 30 + server.counts["requests"]
    assert exported(resumed) == exported(through(client, server, tmp_path / "clean"))


@both_clients
def test_ambient_keys_never_go_to_a_base_url(tmp_path, server, client, monkeypatch):
    for name in ("OPENAI_API_KEY", "HOSTED_VLLM_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, SECRET)
    through(client, server, tmp_path)
    assert SECRET not in json.dumps(server.headers)


def test_a_named_key_is_sent_and_never_stored_or_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_SECRET", SECRET)
    named = {"model.api_key_env": "MY_SECRET"}
    with serving(key="another") as server:
        with pytest.raises(AgentCFError, match="key was refused") as refused:
            run(tmp_path, server, users=6, settings=named)
        assert server.counts["requests"] == 1
        server.key = SECRET
        run(tmp_path, server, users=6, settings=named)
    assert SECRET not in str(refused.value)
    assert not [
        file for file in tmp_path.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()
    ]


def test_every_bad_reply_is_counted(tmp_path):
    with serving(garble=0.1) as server:
        results = run(tmp_path, server, users=20).results
    assert results["usage"]["unusable"] == server.counts["garbled"] > 0


def test_nothing_but_bad_replies_stops_early_with_no_score(tmp_path):
    with serving(garble=1) as server:
        with pytest.raises(AgentCFError, match="no usable reply"):
            run(tmp_path, server)
        assert server.counts["requests"] < 150
        assert not (tmp_path / "results.json").exists()
        server.garble = 0
        with run(tmp_path, server).read() as journal:
            # Steps that make the same request fail together, so it is the requests that are counted.
            assert len({tuple(step.calls) for step in journal.steps() if step.failed}) < 10


def test_a_failed_ranking_scores_as_chance_and_is_counted(tmp_path):
    def overflow(body):
        prompt = body["messages"][0]["content"]
        if "ranking" in prompt and "Lately I chose: The jazz" in prompt:
            return refusal(400, "This model's maximum context length is 10 tokens")
        return None

    with serving(override=overflow) as server:
        finished = run(tmp_path, server, data=shop(users=12))
    assert finished.results["rankers"]["B"]["failed"] == 2
    assert finished.scores().filter(user="u0")["ndcg@10"].item() == pytest.approx(0.4544, abs=1e-4)


@pytest.mark.parametrize("refused", ["temperature", "max_tokens", "response_format"])
def test_a_refused_default_is_dropped_and_what_was_sent_is_recorded(tmp_path, refused):
    with serving(refuses=(refused,)) as server:
        finished = run(tmp_path, server, users=3)
    assert refused in server.bodies[0]
    assert refused not in finished.step(0)[1][0].sent


def test_a_temperature_that_the_user_chose_is_never_dropped(tmp_path):
    with serving(refuses=("temperature",)) as server, pytest.raises(AgentCFError, match="temperature"):
        run(tmp_path, server, settings={"model.temperature": 0.7})


def test_reasoning_and_code_fences_are_read_past(tmp_path):
    def thinking(body):
        if "choice" in body["response_format"]["json_schema"]["schema"]["properties"]:
            return completion('<think>{"choice": "A"}?</think>\n```json\n{"choice": "b"}\n```')
        return None

    with serving(override=thinking) as server:
        choice = run(tmp_path, server, users=3).step(0)[0].choices[0]
    assert choice.chosen == choice.shown[1]


def test_a_server_that_cuts_prompts_stops_the_run(tmp_path):
    with serving(context=120) as server, pytest.raises(AgentCFError, match="cut the prompt"):
        run(tmp_path, server)


def test_an_unknown_model_or_a_dead_address_says_so(tmp_path):
    with (
        serving(override=lambda _: refusal(404, "no such model")) as server,
        pytest.raises(AgentCFError, match="No such model"),
    ):
        run(tmp_path, server)
    assert server.counts["requests"] == 1
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(AgentCFError, match="Is the server running"):
            run(tmp_path, "openai/mock", base_url=f"http://127.0.0.1:{silent.getsockname()[1]}/v1")


def test_retry_after_is_honoured_and_bounded(tmp_path):
    times = []

    def busy_once(_):
        times.append(time.monotonic())
        return refusal(429, "slow_down", {"Retry-After": "0.4"}) if len(times) == 1 else None

    with serving(override=busy_once) as server:
        run(tmp_path / "short", server, users=3)
        assert times[1] - times[0] >= 0.4
        server.override = lambda _: refusal(429, "slow_down", {"Retry-After": "86400"})
        with pytest.raises(AgentCFError, match="same command"):
            run(tmp_path / "long", server, users=3)


def test_concurrency_falls_to_what_the_server_takes(tmp_path):
    with serving(capacity=4, latency=0.01) as server:
        run(tmp_path, server, concurrency=60, settings={"model.retries": 30})
    assert server.counts["limited"] < 0.3 * server.counts["answered"]


def test_a_rate_limit_spaces_requests(tmp_path):
    times = []
    with serving(override=lambda _: times.append(time.monotonic())) as server:
        run(tmp_path, server, users=2, settings={"model.requests_per_minute": 1200})
    assert times[-1] - times[1] >= 0.05 * (len(times) - 4)


def test_the_budget_is_never_passed_and_can_be_raised(tmp_path):
    priced = {"model.input_price": 100, "model.output_price": 100, "model.max_tokens": 200}
    with serving(latency=0.005) as server:
        with pytest.raises(AgentCFError, match="--budget-usd"):
            run(tmp_path, server, users=20, settings=priced, budget_usd=1, concurrency=64)
        with agentcf.Run(tmp_path).read() as journal:
            usage = journal.usage()
        assert usage["requests"] == server.counts["answered"]
        assert 0.7 < (usage["prompt_tokens"] + usage["completion_tokens"]) * 100 / 1e6 <= 1
        usage = run(tmp_path, server, users=20, settings=priced, budget_usd=50).results["usage"]
    assert usage["requests"] == server.counts["answered"]
    assert usage["cost_usd"] > 1


@pytest.mark.parametrize("recipe", ["grounded", "paper"])
def test_the_estimate_is_close_to_what_is_then_used(tmp_path, server, recipe):
    choices = {"data": shop(), "recipe": recipe, "rankers": "B,B+H"}
    settings = {"split.by": "last", "split.candidates": "uniform"}
    guess = agentcf.estimate(
        agentcf.Scenario(), model="openai/mock", base_url=server.url, settings=settings, **choices
    )
    usage = run(tmp_path, server, **choices).results["usage"]
    assert guess.requests == pytest.approx(usage["requests"], rel=0.2)
    assert guess.prompt_tokens == pytest.approx(usage["prompt_tokens"], rel=0.2)
    assert guess.cost_usd == 0


def test_a_hosted_model_is_priced_with_no_key_and_an_unknown_one_is_not_free(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    listed, unlisted = (
        agentcf.estimate("paper", data=shop(users=10), model=m)
        for m in ("openai/gpt-6-luna", "openai/nobody")
    )
    assert 0 < listed.cost_usd < 1
    assert unlisted.cost_usd is None


def test_an_unknown_price_is_capped_by_tokens(tmp_path):
    from tests.support.models import Coin

    with pytest.raises(AgentCFError, match="input_price"):
        run(tmp_path, Coin(), settings={"model.budget_tokens": 10_000})


def test_model_check_reports_what_the_server_does():
    with serving(refuses=("temperature", "response_format")) as server:
        shown = cli("model", "check", "openai/mock", "--base-url", server.url).stdout
        assert "temperature refused" in shown
        assert "described in the prompt" in shown
        assert "20 of 20 usable" in shown
        server.context = 1000
        assert (
            "long prompts"
            in cli("model", "check", "openai/mock", "--base-url", server.url, fails=True).stderr
        )


def test_a_reply_that_only_echoes_its_fields_is_no_memory(tmp_path):
    def echo(body):
        if "reason" in body["response_format"]["json_schema"]["schema"]["properties"]:
            return completion('{"taste": "taste", "reason": "Reason."}')
        return None

    with serving(override=echo) as server, pytest.raises(AgentCFError, match="name of a field"):
        run(tmp_path, server)
