"""The `model` section of a scenario."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from agentcf.settings import Settings

DEFAULT_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


class ModelOptions(Settings):
    name: str = DEFAULT_MODEL
    """`local/<hub id or folder>`, `openai/<name>`, or any LiteLLM `provider/name`."""
    base_url: str | None = None
    """The address of a server of your own, such as `http://localhost:11434/v1`."""
    api_key_env: str | None = None
    """The environment variable that holds the key. With `base_url`, no other key is ever sent."""
    concurrency: int | None = Field(default=None, ge=1, le=1000)
    """Requests in flight. Empty means 16, or 512 for the embedded model, which batches them."""
    temperature: float | None = Field(default=0.0, ge=0, le=2)
    """Empty leaves it to the server."""
    max_tokens: int = Field(default=2048, ge=16)
    """The longest reply from an endpoint, hidden reasoning included."""
    reasoning_effort: str | None = None
    """Passed on to reasoning models."""
    timeout: float = Field(default=120.0, gt=0)
    """Seconds to wait for one reply."""
    retries: int = Field(default=8, ge=0, le=100)
    """Further tries after a transport failure, before the run stops."""
    max_failures: float = Field(default=0.2, ge=0, le=1)
    """The share of requests that may end without a usable reply, before the run stops."""
    budget_usd: float = Field(default=5.0, ge=0)
    """The most that a run may spend, over all the times that it is continued."""
    input_price: float | None = Field(default=None, ge=0)
    """Dollars for a million prompt tokens. Empty means the price in LiteLLM's list."""
    output_price: float | None = Field(default=None, ge=0)
    """Dollars for a million written tokens. Give both prices or neither."""
    budget_tokens: int = Field(default=2_000_000, ge=0)
    """The cap on tokens that applies while the price is unknown."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """A rate limit to keep to."""
    tokens_per_minute: float | None = Field(default=None, gt=0)
    """A rate limit to keep to."""
    workers: int | None = Field(default=None, ge=1, le=1000)
    """Run the embedded model as this many Ray actors. It needs the `ray` extra."""
    device: Literal["cpu", "cuda", "mps"] | None = None
    """Where the embedded model runs. Empty means the best there is."""
    dtype: Literal["float32", "bfloat16"] | None = None
    """The embedded model's precision. Empty means `bfloat16` where the hardware has it."""
    free_text: bool | None = None
    """Let the embedded model reflect in its own words. Empty means from a billion parameters up."""

    @property
    def embedded(self) -> bool:
        return self.name.startswith("local/")

    @property
    def in_flight(self) -> int:
        return self.concurrency or (512 if self.embedded else 16)

    @field_validator("name")
    @classmethod
    def _has_provider(cls, name: str) -> str:
        if not all(name.partition("/")):
            raise ValueError(f"'{name}' needs a provider in front, such as openai/{name} or local/{name}")
        return name

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("the address must start with http:// or https://")
            if parts.username or parts.password or parts.query:
                raise ValueError(
                    "the address is stored with the run, so give keys by model.api_key_env instead"
                )
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("give the name of an environment variable, not the key itself")
        return name

    @model_validator(mode="after")
    def _consistent(self) -> "ModelOptions":
        if self.base_url and self.embedded:
            raise ValueError("an address needs the name of a model there; add --model openai/NAME")
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price")
        if self.workers and not self.embedded:
            raise ValueError("workers are for the embedded model; for an endpoint, raise --concurrency")
        return self
