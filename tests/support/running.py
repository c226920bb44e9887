"""Short ways to start a run."""

import json
import subprocess
import sys

import agentcf
from tests.support.shop import shop

COMMAND = [sys.executable, "-m", "agentcf"]
PLAIN = agentcf.Scenario(rankers=("B",))


def run(out, model, scenario=PLAIN, settings=None, **choices):
    """Leave-last-out on the shop. A model that is a server is reached through the OpenAI client."""
    if hasattr(model, "url"):
        choices["base_url"], model = model.url, "openai/mock"
    if "from_run" not in choices:
        choices.setdefault("data", shop())
        settings = {"split.by": "last", "split.candidates": "uniform", **(settings or {})}
    return agentcf.run(
        scenario, model=model, out=out, settings=settings, progress=agentcf.Progress(), **choices
    )


def exported(finished):
    return "\n".join(json.dumps(memory.as_json()) for memory in finished.memories())


def cli(*arguments, fails=False, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    assert (done.returncode != 0) == fails, done.stderr
    assert "Traceback" not in done.stderr
    return done


def ndcg(finished, ranker):
    return finished.results["rankers"][ranker]["ndcg@10"]


def covers(interval, value, slack=0.0):
    """The suite makes dozens of these checks, so each widens its 95% interval to 99.9%."""
    return abs(interval["mean"] - value) <= 0.84 * (interval["high"] - interval["low"]) + slack
