"""What a model costs. An unknown price is None, never zero."""

import contextlib
import ipaddress
import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from agentcf.llm.options import ModelOptions


class Price(NamedTuple):
    """Dollars for a million tokens."""

    read: float
    written: float

    def of(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (self.read * prompt_tokens + self.written * completion_tokens) / 1e6


FREE = Price(0.0, 0.0)


def price(options: ModelOptions) -> Price | None:
    if options.input_price is not None and options.output_price is not None:
        return Price(options.input_price, options.output_price)
    if options.embedded or is_loopback(options.base_url):
        return FREE
    if options.base_url or options.name.startswith("python/"):
        return None  # A model's name says nothing of what somebody else's server charges for it.
    provider, _, name = options.name.partition("/")
    bare = _listed().get(name, {})
    entry = _listed().get(options.name) or (bare if bare.get("litellm_provider") == provider else {})
    read, written = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    if not read or not written:
        return None
    if provider == "openai":  # Its newer models bill long prompts as cache writes, unasked.
        read = max(read, entry.get("cache_creation_input_token_cost") or 0)
    return Price(read * 1e6, written * 1e6)


def is_loopback(url: str | None) -> bool:
    host = urlsplit(url or "").hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


@cache
def _listed() -> dict[str, Any]:
    """LiteLLM's bundled list, read without the seconds that importing it takes."""
    package = find_spec("litellm")
    assert package and package.origin
    file = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    listed: dict[str, Any] = json.loads(file.read_bytes())
    return listed
