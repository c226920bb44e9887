"""Rules that know nothing of the user. Where one scores well, the split gives its targets away."""

from collections import Counter

from agentcf.data.split import Split, Stage
from agentcf.evaluation.intervals import Interval, interval
from agentcf.evaluation.metrics import place
from agentcf.evaluation.scoring import chance, summed

MARGIN = 0.02


def shortcuts(split: Split, stage: Stage = "test") -> dict[str, Interval]:
    """The NDCG@10 of each rule that is clearly above chance."""
    if split.options.candidates == "catalogue":
        return {}
    cases = split.cases(stage)
    adopters = Counter(item for items in split.learned(stage).values() for item in items)
    rules = {
        "untrained items first": lambda item: float(not adopters[item]),
        "rarest items first": lambda item: -adopters[item],
        "most popular items first": lambda item: adopters[item],
    }
    floor = chance(cases).values["ndcg@10"].mean() + MARGIN
    found = {}
    for name, rule in rules.items():
        places = [place(list(map(rule, c.items)), c.items.index(c.target), len(c.items)) for c in cases]
        found[name] = interval(summed(cases, places).values["ndcg@10"])
    return {name: scored for name, scored in found.items() if scored["low"] > floor}
