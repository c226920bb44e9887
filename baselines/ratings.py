"""The experiment `ratings`: RMSE and MAE over shuffled folds."""

from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from agentcf.errors import AgentCFError
from agentcf.evaluation.intervals import ratio_interval
from agentcf.experiments.findings import Findings
from agentcf.experiments.lab import Lab
from agentcf.ranking.training import Training
from agentcf.settings import Settings

from .offline import best, in_words, models, sampled

VALIDATION = 0.1


class Options(Settings):
    folds: int = Field(default=5, ge=2, le=20)
    """Each fold is predicted from the others, and tuned on a tenth of those."""


async def run(lab: Lab, options: Options) -> Findings:
    entered = models(lab, "predict")
    if lab.rehearsal:
        return Findings()
    rows = sampled(lab, lab.dataset.interactions.drop_nulls("rating"))
    if len(rows) < 10 * options.folds:
        raise AgentCFError(f"{len(rows)} ratings are too few for {options.folds} folds.")
    rows = rows[np.random.default_rng(lab.seed).permutation(len(rows))]
    folds = np.arange(len(rows)) % options.folds
    errors = {e.name: np.zeros(len(rows)) for e in entered}
    chosen: dict[str, list[dict[str, Any]]] = {e.name: [] for e in entered}
    with lab.progress.task("Fitting folds", options.folds * len(entered)) as advance:
        for fold in range(options.folds):
            known, held = rows.filter(folds != fold), rows.filter(folds == fold)
            cut = max(1, int(VALIDATION * len(known)))
            whole, part = (Training.of(each, seed=lab.seed) for each in (known, known[cut:]))
            for e in entered:
                parameters = best(lab, e, lambda m, t=part, v=known[:cut]: -(_errors(m, t, v) ** 2).sum())  # type: ignore[misc]
                errors[e.name][folds == fold] = _errors(e.make(**parameters), whole, held)
                chosen[e.name].append(parameters)
                advance(1)
    users = rows["user"].rank("dense").to_numpy() - 1
    counts = np.bincount(users)
    rankers: dict[str, Any] = {
        name: {
            "rmse": ratio_interval(np.bincount(users, error**2), counts, np.sqrt),
            "mae": ratio_interval(np.bincount(users, abs(error)), counts),
            "failed": 0,
            "parameters": chosen[name],
        }
        for name, error in errors.items()
    }
    found = Findings(extra={"users": len(counts), "rankers": rankers})
    table = [[name, r["rmse"], r["mae"], in_words(r["parameters"][0])] for name, r in rankers.items()]
    title = f"{len(rows):,} ratings in {options.folds} shuffled folds (95% intervals over users)"
    found.table(title, ["Model", "RMSE", "MAE", "Chosen in the first fold"], table)
    found.bars("RMSE (lower is better)", {name: r["rmse"] for name, r in rankers.items()})
    return found


def _errors(model: Any, training: Training, held: pl.DataFrame) -> Any:
    model.fit(training)
    times = held["time"].to_numpy() if "time" in held.columns else None
    return model.predict(held["user"].to_list(), held["item"].to_list(), times) - held["rating"].to_numpy()
