"""Works out a run's results again from its recorded replies: offline, with no key and no data files."""

import json
import tempfile
from pathlib import Path
from typing import Any

from agentcf.agents.embedding import Embedder
from agentcf.agents.prompts import Prompts, read_sources
from agentcf.errors import AgentCFError
from agentcf.llm.caller import Caller
from agentcf.llm.protocol import Model
from agentcf.pipeline import results_of
from agentcf.planning import Plan
from agentcf.progress import Progress
from agentcf.restoring import stored_dataset
from agentcf.scenario import Scenario
from agentcf.store.journal import Journal
from agentcf.store.reader import LAST, Reader

COMPARED = ("rankers", "comparisons", "measures", "tables")


async def replay(folder: Path, stored: dict[str, Any], progress: Progress) -> dict[str, Any]:
    """The results, or an error that names what differs from the stored ones."""

    def absent() -> Model:
        raise AgentCFError(
            f"{folder}: a reply is not in the journal. Another release may have worded its request."
        )

    scenario = Scenario.model_validate(stored["settings"])
    with (
        Reader(folder) as original,
        tempfile.TemporaryDirectory() as scratch,
        Journal(Path(scratch)) as journal,
    ):
        # Training is replayed too, unless the memories came from elsewhere.
        journal.inherit(original, LAST if scenario.from_run else 0)
        plan = Plan(scenario, stored_dataset(original), Prompts(read_sources({}, original.meta("prompts"))))
        caller = Caller(absent, scenario.model, journal)
        found = await plan.measure(
            journal, caller, Embedder(scenario.embedder, folder / "vectors", keep=False), progress
        )
        results: dict[str, Any] = json.loads(json.dumps(results_of(journal, plan, found)))
    if changed := [key for key in COMPARED if results.get(key) != stored.get(key)]:
        raise AgentCFError(f"{folder}: the replay differs from the stored results in: {', '.join(changed)}.")
    return results
