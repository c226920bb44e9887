"""From a plan to a finished run."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from agentcf.agents.embedding import Embedder
from agentcf.errors import AgentCFError
from agentcf.estimating import estimate
from agentcf.experiments.findings import Findings
from agentcf.identity import claim, identity
from agentcf.llm.backends import open_model
from agentcf.llm.caller import Caller
from agentcf.llm.prices import FREE, price
from agentcf.planning import Plan
from agentcf.progress import Progress
from agentcf.report.files import write_run, write_whole
from agentcf.seeding import digest
from agentcf.store.journal import Journal


async def execute(plan: Plan, out: Path | None, progress: Progress) -> Path:
    """Run a plan, or continue it. Returns the run's folder."""
    scenario = plan.scenario
    wanted = identity(scenario, plan.dataset, plan.prompts.sources) | {"from_run": plan.origin}
    name = re.sub(r"[^\w.-]+", "-", f"{scenario.name}-{plan.dataset.name}-{digest(wanted)[:6]}")
    folder = out or Path("runs", name)
    if scenario.from_run and Path(scenario.from_run).resolve() == folder.resolve():
        raise AgentCFError("--from leaves its run unchanged, so --out must be another folder.")
    with Journal(folder) as journal:
        claim(journal, wanted)
        progress.note(f"Run folder: {folder}")
        plan.begin(journal, progress)
        _describe(journal, plan, wanted)

        async def announce() -> None:
            if price(scenario.model) != FREE and plan.given.model is None:
                for line in (await estimate(plan)).lines(journal.usage()):
                    progress.note(line)

        caller = Caller(
            lambda: plan.given.model or open_model(scenario.model), scenario.model, journal, announce
        )
        with _Recorded(journal, progress) as recorded:
            found = await plan.measure(
                journal, caller, Embedder(scenario.embedder, folder / "vectors"), recorded
            )
            results = results_of(journal, plan, found)
            journal.set_meta(**{"results": results, f"results {scenario.experiment}": results})
        write_run(journal)
    return folder


class _Recorded(Progress):
    """Also keeps the run's state in its journal, for the viewer."""

    def __init__(self, journal: Journal, shown: Progress) -> None:
        self.journal, self.shown = journal, shown
        self._at = 0.0

    def __enter__(self) -> "_Recorded":
        self._record("running")
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        with contextlib.suppress(AgentCFError):  # On a full disk, the first error is the one to show.
            self._record(
                "stopped" if error else "finished", why=str(error) if isinstance(error, AgentCFError) else ""
            )

    def _record(self, phase: str, **details: object) -> None:
        self._at = time.time()
        self.journal.set_meta(state={"phase": phase, "at": self._at, **details})

    def note(self, message: str) -> None:
        self.shown.note(message)

    @contextlib.contextmanager
    def task(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        done = 0
        with self.shown.task(title, total) as show:

            def advance(amount: int) -> None:
                nonlocal done
                done += amount
                show(amount)
                if time.time() - self._at > 1:
                    self._record("running", task=title, done=done, total=total)

            self._record("running", task=title, done=done, total=total)
            yield advance


def _describe(journal: Journal, plan: Plan, wanted: dict[str, Any]) -> None:
    resolved = plan.scenario.model_dump(mode="json")
    for section, key in ((resolved["data"], "source"), (resolved["data"], "items"), (resolved, "from_run")):
        if section[key] and Path(section[key]).exists():
            section[key] = str(Path(section[key]).resolve())
    resolved["prompts"] = {name: str(Path(path).resolve()) for name, path in plan.scenario.prompts.items()}
    journal.set_meta(identity=wanted, scenario=resolved, prompts=plan.prompts.sources)
    write_whole(
        journal.folder / "scenario.yaml", yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True)
    )


def results_of(journal: Journal, plan: Plan, found: Findings) -> dict[str, Any]:
    scenario, usage, known = plan.scenario, journal.usage(), price(plan.scenario.model)
    usage["cost_usd"] = known and round(known.of(usage["prompt_tokens"], usage["completion_tokens"]), 6)
    return {
        "scenario": scenario.name,
        "experiment": scenario.experiment,
        "data": plan.dataset.name,
        "credit": plan.dataset.credit,
        "model": scenario.model.name,
        "recipe": scenario.recipe,
        "seed": scenario.seed,
        "users": journal.rows("SELECT count() FROM users")[0][0],
        **journal.step_counts(),
        "rankers": {},
        **found.as_json(),
        "usage": usage,
        "audit": {"data": journal.meta("data_audit"), "split": journal.meta("split_audit")},
        "settings": journal.meta("scenario"),
    }
