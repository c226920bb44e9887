"""`data check`: the audit that every run stores, without the run."""

from collections.abc import Mapping
from typing import Any

from agentcf.data.audit import audit_data, audit_split
from agentcf.data.load import load
from agentcf.data.split import split
from agentcf.errors import AgentCFError
from agentcf.evaluation.shortcuts import shortcuts
from agentcf.progress import Progress
from agentcf.scenario import Scenario
from agentcf.scenario_file import load_scenario

AUDITED_USERS = 5000


def check_data(
    data: Any, items: Any = None, settings: Mapping[str, Any] | None = None, progress: Progress | None = None
) -> dict[str, Any]:
    """Counts, dropped rows and faults of the split. `settings` are dotted keys, as in a scenario."""
    scenario = load_scenario(Scenario(), settings)
    dataset = load(data, items, progress=progress, **scenario.data.model_dump(exclude={"source", "items"}))
    report = audit_data(dataset)
    sample = scenario.data.model_copy(update={"users": scenario.data.users or AUDITED_USERS})
    try:
        cut = split(dataset, sample, scenario.split, scenario.seed)
        audit: dict[str, Any] = audit_split(cut) | {"shortcuts": shortcuts(cut)}
    except AgentCFError as error:
        return report | {"split": None, "warnings": [f"It cannot be split. {error}"]}
    warnings = audit.pop("warnings")
    warnings += [
        f'The rule "{rule}" scores NDCG@10 {s["mean"]:.3f} with no model.'
        for rule, s in audit["shortcuts"].items()
    ]
    if report["share_of_items_without_text"] > 0.5:
        warnings.append(
            "Most items have no text. Baselines will run; agents need a table given with --items."
        )
    return report | {"split": audit, "warnings": warnings}
