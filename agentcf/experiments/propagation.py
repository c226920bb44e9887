"""Plants an unusual taste in one user, and sees how far training carries it."""

from collections import deque
from dataclasses import replace
from functools import partial

from pydantic import Field

from agentcf.agents.population import Agent, Population
from agentcf.agents.tracing import holds, trace
from agentcf.errors import AgentCFError
from agentcf.experiments.findings import Findings
from agentcf.experiments.lab import Lab
from agentcf.learning.altered import edited
from agentcf.settings import Settings
from agentcf.store.records import Entry, Kind, Step

FURTHEST = 6
NODES_DRAWN = 60
Node = tuple[Kind, str]


class Options(Settings):
    taste: str = Field(default="bagpipes", pattern=r"\w", max_length=100)
    """What to plant. An agent holds it if its memory has these words."""
    user: str | None = None
    """Who gets it. Empty means the user whose items most others share."""


async def run(lab: Lab, options: Options) -> Findings:
    control = (await lab.train()).population
    seed = options.user or max(sorted(control.users), key=partial(_reach, control))
    if seed not in control.users:
        raise AgentCFError(f"options.user: {seed} is not among the users, such as {min(control.users)}.")
    planted = await _plant(lab, seed, options.taste)
    distances = _distances(control, seed)
    found = Findings(extra={"planted": {"user": seed, "taste": options.taste}})

    def holding(population: Population, nodes: list[Node], anywhere: bool) -> list[float]:
        agents = [_agent(population, *node) for node in nodes]
        held = (agent.entries if anywhere else agent.summaries[-1:] for agent in agents)
        return [float(any(holds(entry.text, options.taste) for entry in entries)) for entries in held]

    groups: dict[str, list[Node]] = {}
    for node, distance in distances.items():
        if distance:
            groups.setdefault(f"{node[0]}s at {min(distance, FURTHEST - (node[0] == 'item'))}", []).append(
                node
            )
    rows = [
        [
            name,
            len(nodes),
            found.measure(name, holding(planted, nodes, False)),
            found.measure(f"{name}, anywhere", holding(planted, nodes, True)),
            found.measure(f"{name}, nothing planted", holding(control, nodes, True)),
        ]
        for name, nodes in groups.items()
    ]
    columns = ["Distance", "Agents", "In its summary now", "Ever, notes included", "Nothing planted"]
    found.table(f'Share of agents that hold "{options.taste}", planted in user {seed}', columns, rows)
    found.bars(
        "Share whose summary holds the taste, by distance", {name: found.measures[name] for name in groups}, 0
    )
    found.notes.append(
        f"The planted user keeps the taste throughout. Distances past {FURTHEST} join the last rows."
    )
    if lab.scenario.recipe == "grounded":
        found.notes.append(
            "By construction, so not applicable as evidence: its items' notes name the taste, "
            "and their later "
            "adopters' notes quote what they heard. The summaries of users are the model's own doing."
        )
        if lab.scenario.model.embedded:
            found.notes.append(
                "Not applicable either: the embedded model writes a user's summary from the user's own items "
                "alone, so it cannot take up a taste. Use --recipe paper, or a model at an endpoint."
            )
    _paths(lab, planted, distances, options.taste, found)
    return found


def _reach(population: Population, user: str) -> int:
    return len(
        {other for item in population.user(user).partners() for other in population.item(item).partners()}
    )


def _agent(population: Population, kind: Kind, name: str) -> Agent:
    return population.user(name) if kind == "user" else population.item(name)


async def _plant(lab: Lab, user: str, taste: str) -> Population:
    voice = lab.society.voice

    def keep(step: Step) -> None:
        for n, entry in enumerate(step.entries if step.user == user else ()):
            speaks_for_user = (entry.kind, entry.part) in (("user", "summary"), ("item", "note"))
            if speaks_for_user and not holds(entry.text, taste):
                text = f"{entry.text} {voice.saying('planted', taste, entry.kind == 'user')}"
                step.entries[n] = replace(entry, text=text, gist=f"{taste}, {entry.gist}".rstrip(", "))

    fork = lab.fork(recipe=edited(keep))
    first = Entry("user", user, -1, "summary", voice.saying("planted", taste, True), gist=taste)
    fork.society.population.apply(Step(-1, "", entries=[first]))
    return (await fork.train()).population


def _distances(population: Population, seed: str) -> dict[Node, int]:
    distances: dict[Node, int] = {("user", seed): 0}
    queue = deque(distances)
    while queue:
        node = queue.popleft()
        kind: Kind = "item" if node[0] == "user" else "user"
        for other in _agent(population, *node).partners():
            if (kind, other) not in distances:
                distances[kind, other] = distances[node] + 1
                queue.append((kind, other))
    return distances


def _paths(lab: Lab, population: Population, distances: dict[Node, int], taste: str, found: Findings) -> None:
    def label(entry: Entry) -> str:
        return f"user {entry.agent}" if entry.kind == "user" else lab.society.voice.title(entry.agent)

    chains = [
        chain[::-1]
        for node in distances
        if (chain := trace(lambda kind, name: _agent(population, kind, name).entries, *node, taste))
    ]
    nodes: dict[str, dict[str, object]] = {}
    for chain in chains[:NODES_DRAWN]:
        keys = [f"{entry.kind}:{entry.agent}" for entry in chain]
        for depth, entry in enumerate(chain):
            parent = keys[depth - 1] if depth else None
            nodes.setdefault(
                keys[depth], {"label": label(entry), "kind": entry.kind, "depth": depth, "parent": parent}
            )
    found.plots.append({"kind": "tree", "title": "The path that the taste took", "nodes": nodes})
    for chain in sorted(chains, key=len, reverse=True):
        if len(chain) > 1:
            found.transcript(f"To {label(chain[-1])}", [(label(entry), entry.text) for entry in chain])
