"""Questions to one agent, and offers to the whole population. Their calls are kept apart from the run's."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import numpy as np

from agentcf.agents.acts import Acts
from agentcf.errors import AgentCFError
from agentcf.experiments.findings import Findings
from agentcf.learning.phrases import phrases
from agentcf.learning.scheduler import run_all
from agentcf.llm.protocol import Model, label
from agentcf.memory import Memory
from agentcf.recommending import Recommender
from agentcf.report.tables import cell_text
from agentcf.restoring import stored_caller, stored_catalogue, stored_society
from agentcf.seeding import keyed
from agentcf.store.journal import Journal
from agentcf.store.reader import Reader
from agentcf.text import plain

ANSWER_WORDS, REASON_WORDS = 60, 25
NOTES_READ = 8
REASONS = 2
SMALLEST_SEGMENT = 10
MOST_CHARACTERS = 2000


@asynccontextmanager
async def revived(
    folder: Path, model: Model | None, settings: Mapping[str, Any]
) -> AsyncIterator[tuple[Reader, Acts]]:
    with Reader(folder) as journal, Journal(folder / "asked") as log:
        caller = stored_caller(journal, log, model, settings)
        try:
            yield journal, Acts(stored_society(journal, caller, stored_catalogue(journal)))
        finally:
            await caller.close()


def _checked(text: str) -> str:
    if not 0 < len(text := plain(text)) <= MOST_CHARACTERS:
        raise AgentCFError(f"A question or an offer must have from 1 to {MOST_CHARACTERS:,} characters.")
    return text


async def ask(
    folder: Path, agent: Memory, question: str, model: Model | None, settings: Mapping[str, Any]
) -> str:
    async with revived(folder, model, settings) as (_, acts):
        user, item = (agent.id, "") if agent.kind == "user" else (None, acts.shown(agent.id))
        notes = [note.text for note in agent.notes[-NOTES_READ:]]
        answer = await acts.says(
            "question", user, ANSWER_WORDS, item=item, notes=notes, question=_checked(question)
        )
    if answer is None:
        raise AgentCFError("The model gave no usable answer. Try other words.")
    return answer


async def poll(
    folder: Path,
    offers: Sequence[str],
    count: int,
    segments: int,
    model: Model | None,
    settings: Mapping[str, Any],
) -> dict[str, Any]:
    """With one offer, each agent says whether it would buy. With more, it picks one."""
    offers = list(dict.fromkeys(map(_checked, offers)))
    if not 0 < len(offers) <= 10:
        raise AgentCFError("Show from 1 to 10 offers.")
    async with revived(folder, model, settings) as (journal, acts):
        groups = _segments(Recommender(journal), count, segments)
        users, caller = [user for members in groups.values() for user in members], acts.society.caller

        async def vote(user: str) -> list[float] | None:
            if len(offers) == 1:
                return None if (value := await acts.buys(user, offers[0])) is None else [value]
            order = keyed(0, "offers", user).sample(offers, len(offers))
            pick = await acts.picks(acts.persona(user), order)
            return None if pick is None else [float(offer == order[pick]) for offer in offers]

        cast = dict(zip(users, await run_all(users, vote, caller.options.in_flight), strict=True))
        votes = {user: values for user, values in cast.items() if values}

        async def explain(user: str) -> tuple[str, object]:
            best = int(np.argmax(votes[user]))
            taken, opening = votes[user][best] >= 0.5, acts.society.voice.saying("reason_opening")
            reason = await acts.says("reason", user, REASON_WORDS, opening, offer=offers[best], taken=taken)
            return f"user {user} {'takes' if taken else 'turns down'} {label(best)}", reason

        found, rows = Findings(), []
        for name, members in {**groups, "everyone": users}.items():
            voters = [user for user in members if user in votes]
            shares = [
                found.measure(f"{name}, {label(n)}", (votes[u][n] for u in voters))
                for n in range(len(offers))
            ]
            rows.append([name, len(voters), *shares, len(members) - len(voters)])
            if name in groups:
                found.transcript(name, await run_all(voters[:REASONS], explain, REASONS))
        caller.end_phase()
        title = "Share of picks" if len(offers) > 1 else "Willingness to buy (0 to 1)"
        found.table(title, ["Segment", "Agents", *map(label, range(len(offers))), "Failed"], rows)
        found.notes += [f"{label(n)}: {offer}" for n, offer in enumerate(offers)]
        found.notes += ["Reasons are written after the choice.", fidelity(journal)]
    return found.as_json()


def _segments(recommender: Recommender, count: int, most: int) -> dict[str, list[str]]:
    """Users grouped by taste, each group named by what its members chose most."""
    import faiss

    population = recommender.population
    users = keyed(0, "poll").sample(sorted(population.users), min(count, len(population.users)))
    tastes = np.stack([recommender.ranker.taste(user) for user in users])
    groups = max(1, min(most, len(users) // SMALLEST_SEGMENT))
    means = faiss.Kmeans(tastes.shape[1], groups, nredo=5, spherical=True, min_points_per_centroid=1)
    means.cp.init_method = faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS
    means.train(tastes)
    assigned = means.assign(tastes)[1]
    segments = {}
    for number, group in enumerate(np.unique(assigned), 1):
        members = [users[n] for n in np.flatnonzero(assigned == group)]
        chosen = [population.catalogue[item] for user in members for item in population.user(user).partners()]
        segments[f"{number}. {', '.join(phrase for phrase, _ in phrases(chosen)[:3])}"] = members
    return segments


def fidelity(journal: Reader) -> str:
    """How far these agents were measured to behave like their people."""
    if tested := journal.meta("results fidelity"):
        ranking, alone = (
            cell_text(tested["measures"][f"agents, {how}, 1:1"]) for how in ("ranking", "each item alone")
        )
        return (
            f"Fidelity: agents pick their own held-out item of two at {ranking}, "
            f"and at {alone} by willingness to buy. Chance is 0.5."
        )
    if (compared := journal.meta("results compare")) and "B" in compared["rankers"]:
        score, chance = cell_text(compared["rankers"]["B"]["ndcg@10"]), compared["chance"]["ndcg@10"]
        return f"Fidelity: agents rank their own held-out item at NDCG@10 {score}. Chance is {chance:.3f}."
    return f"Fidelity: not measured. Run `agentcf run fidelity --from {journal.folder}`, and ask that run."
