"""Everything that describes a run."""

from typing import Any, Literal

from pydantic import Field, field_validator

from agentcf.agents.options import MemoryOptions
from agentcf.data.options import DataOptions, SplitOptions
from agentcf.llm.options import ModelOptions
from agentcf.settings import Settings


class Scenario(Settings):
    name: str = "run"
    """Names the run's folder."""
    experiment: str = "compare"
    """What to measure."""
    options: dict[str, Any] = {}  # noqa: RUF012
    """The experiment's own settings."""
    from_run: str | None = None
    """A run whose trained population, data, split and model this one starts from."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Keys every random draw."""
    recipe: Literal["grounded", "paper"] = "grounded"
    """How memories are trained."""
    rankers: tuple[str, ...] = Field(default=("blend", "B", "fast", "history", "pop"), min_length=1)
    """Rankers to score. The first is compared with each of the others. One that ends in `?` is left out
    where the data does not suit it."""
    parameters: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    """Fixed parameters for a ranker, such as `bpr: {factors: 64}`. These are not searched."""
    tune: bool = True
    """Choose parameters and weights on validation data."""
    embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The sentence-transformers model for retrieval: a hub id or a folder."""
    prompts: dict[str, str] = {}  # noqa: RUF012
    """Template files to use in place of built-in prompts, by name."""
    data: DataOptions = Field(default_factory=DataOptions)
    split: SplitOptions = Field(default_factory=SplitOptions)
    model: ModelOptions = Field(default_factory=ModelOptions)
    memory: MemoryOptions = Field(default_factory=MemoryOptions)

    @field_validator("rankers", mode="before")
    @classmethod
    def _listed(cls, names: Any) -> Any:
        if isinstance(names, str):
            names = [name.strip() for name in names.split(",") if name.strip()]
        return tuple(dict.fromkeys(map(str, names))) if isinstance(names, list | tuple) else names
