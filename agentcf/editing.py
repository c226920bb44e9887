"""What if an agent remembered something else? The change is made in a copy of the run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from agentcf.errors import AgentCFError
from agentcf.experiments.findings import Findings
from agentcf.llm.protocol import Model
from agentcf.memory import Memory
from agentcf.polling import MOST_CHARACTERS, revived
from agentcf.recommending import Recommender
from agentcf.store.journal import Journal
from agentcf.store.reader import FILE, Reader
from agentcf.store.records import Entry
from agentcf.text import plain

SHORTLIST = 10


def edit(folder: Path, out: Path, agent: Memory, summary: str | None, revert: int | None) -> None:
    """Copy the run. In the copy, the agent forgets all after step `revert`, and then takes `summary`."""
    if summary is None and revert is None:
        raise AgentCFError("There is nothing to change. Give a new summary, a step to revert to, or both.")
    if summary is not None and not 0 < len(summary := plain(summary)) <= MOST_CHARACTERS:
        raise AgentCFError(f"A summary must have from 1 to {MOST_CHARACTERS:,} characters.")
    if not agent.entries:
        raise AgentCFError(f"{agent.name} has learned nothing, so there is no memory to change.")
    if (out / FILE).exists():
        raise AgentCFError(f"{out} already holds a run. Choose a new folder with --out.")
    with Reader(folder) as original, Journal(out) as copy:
        copy.inherit(original)
        if revert is not None:
            copy.forget(agent.kind, agent.id, revert)
        if summary:
            copy.add_entry(
                Entry(agent.kind, agent.id, agent.entries[-1].step, "summary", summary, gist=summary)
            )
        change = {"kind": agent.kind, "agent": agent.id, "summary": summary, "revert": revert}
        copy.set_meta(identity=original.meta("identity"), edits=[*(original.meta("edits") or ()), change])


async def effect(
    folder: Path,
    copy: Path,
    agent: Memory,
    user: str | None,
    model: Model | None,
    settings: Mapping[str, Any],
) -> dict[str, Any]:
    """One user's ranking of the same items in the run and in the copy."""
    recommenders = []
    for each in (folder, copy):
        with Reader(each) as journal:
            recommenders.append(Recommender(journal, vectors=folder))
    if user is None:
        user = agent.id if agent.kind == "user" else recommenders[0].likeliest(agent.id)
    # The best items of both versions and of the summary alone, so that a new taste has something to prefer.
    tops = [[pick.item.id for pick in recommender.recommend(user, SHORTLIST)] for recommender in recommenders]
    tops.append(recommenders[1].ranker.described(user, SHORTLIST, recommenders[1].touched[user]))
    mixed = [item for pair in zip(*tops, strict=False) for item in pair]
    items = list(dict.fromkeys([agent.id, *mixed] if agent.kind == "item" else mixed))[:SHORTLIST]
    places = []
    for each in (folder, copy):
        async with revived(each, model, settings) as (_, acts):
            scores = await acts.ranks(acts.persona(user), items)
        if scores is None:
            raise AgentCFError(f"The copy is in {copy}, but the model gave no usable ranking.")
        places.append(_places(scores))
    places += [_places(recommender.ranker.score(user, items)) for recommender in recommenders]
    titles = [recommenders[0].population.catalogue[item].title or item for item in items]
    found = Findings(notes=[f"The changed run is in {copy}."])
    columns = ["Item", "B before", "B after", "fast before", "fast after"]
    found.table(
        f"Places in the ranking of user {user}",
        columns,
        sorted(zip(titles, *places, strict=True), key=lambda r: r[2]),
    )
    return found.as_json()


def _places(scores: Any) -> list[int]:
    places: list[int] = (np.argsort(np.argsort(-np.array(scores), kind="stable")) + 1).tolist()
    return places
