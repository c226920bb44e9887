"""The OpenAI client and LiteLLM, with their own retries off and their errors sorted by what to do."""

import os
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

from agentcf.errors import AgentCFError
from agentcf.llm.chat import Overflow, Rejected
from agentcf.llm.options import ModelOptions
from agentcf.llm.protocol import Unavailable
from agentcf.text import clip, plain

# Gemini words its per-minute limits like OpenAI's exhausted quota, so these match codes, not prose.
_EXHAUSTED = re.compile(
    r"insufficient_quota|credit_balance|spend_limit|usage_limit_exceeded|PerDay|specified API usage limits"
)
_THIS_PROMPT = re.compile(
    r"context.(length|window|size)|prompt is too long|input length|content.(policy|filter|management)", re.I
)
NO_KEY = "none"


def named_key(options: ModelOptions) -> str | None:
    """The key that the user named. With an address of the user's own, a placeholder keeps others out."""
    if options.api_key_env is None:
        return NO_KEY if options.base_url else None
    if not (key := os.environ.get(options.api_key_env, "").strip()):
        raise AgentCFError("The environment variable that model.api_key_env names is not set.")
    return key


class OpenAITransport:
    def __init__(self, options: ModelOptions) -> None:
        import openai

        self.options = options
        self.key = named_key(options) or os.environ.get("OPENAI_API_KEY", "").strip()
        if not self.key:
            raise AgentCFError(
                f"{options.name} needs a key. Set OPENAI_API_KEY, or give a server with --base-url."
            )
        # Ollama ignores the newer name, and OpenAI's reasoning models reject the older.
        self.limit_name = "max_tokens" if options.base_url else "max_completion_tokens"
        headers: dict[str, Any] = {}
        if options.base_url:
            # The client would add these from the environment, where they are meant for OpenAI.
            ambient = [
                line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").split("\n")
            ]
            headers = dict.fromkeys(
                filter(None, ["OpenAI-Organization", "OpenAI-Project", *ambient]), openai.omit
            )
            headers["Authorization"] = f"Bearer {self.key}"
        self.client = openai.AsyncOpenAI(
            api_key=self.key,
            base_url=options.base_url,
            default_headers=headers,
            max_retries=0,
            timeout=options.timeout,
            http_client=openai.DefaultAioHttpClient(),
        )

    async def send(self, body: dict[str, Any]) -> dict[str, Any]:
        import openai

        body["model"] = self.options.name.removeprefix("openai/")
        try:
            # The typed `create` costs more than twice the processor time, for checks made again here.
            completion = await self.client.post("/chat/completions", body=body, cast_to=object)
        except openai.APIStatusError as error:
            # The error's own text leaves out the code that tells a spent quota from a rate limit.
            message = f"{error.status_code} {error.body or error}"
            raise _sorted(
                self.options, self.key, error.status_code, message, error.response.headers
            ) from None
        except (openai.APIError, ValueError, OSError) as error:
            status = 408 if isinstance(error, openai.APITimeoutError | TimeoutError) else None
            raise _sorted(self.options, self.key, status, f"{error} {error.__cause__ or ''}", {}) from None
        if not isinstance(completion, dict) or "choices" not in completion:
            raise _sorted(self.options, self.key, None, f"not a chat completion: {completion}", {})
        return completion

    async def close(self) -> None:
        await self.client.close()


@cache
def import_litellm() -> Any:
    """Left alone, the import downloads a price list and reads a .env file."""
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
    )
    import litellm

    litellm.suppress_debug_info = True
    return litellm


class LiteLLMTransport:
    limit_name = "max_tokens"

    def __init__(self, options: ModelOptions) -> None:
        self.options = options
        self.key = named_key(options)
        self.litellm = import_litellm()
        if options.name.partition("/")[0] not in self.litellm.provider_list:
            raise AgentCFError(
                f"{options.name}: no such provider. For a Hugging Face model write local/{options.name}; "
                f"for an OpenAI-compatible server, openai/{options.name} with --base-url."
            )

    async def send(self, body: dict[str, Any]) -> dict[str, Any]:
        import openai

        body["model"] = self.options.name
        try:
            response = await self.litellm.acompletion(
                **body,
                api_base=self.options.base_url,
                api_key=self.key,
                timeout=self.options.timeout,
                max_retries=0,
                num_retries=0,
            )
        except openai.APIError as error:
            headers = getattr(error, "litellm_response_headers", None) or {}
            message = f"{error} {error.body or ''}"
            raise _sorted(
                self.options, self.key, getattr(error, "status_code", None), message, headers
            ) from None
        completion: dict[str, Any] = response.model_dump(warnings=False)
        return completion

    async def close(self) -> None:
        await self.litellm.close_litellm_async_clients()


def _sorted(
    options: ModelOptions, key: str | None, status: int | None, message: str, headers: Mapping[str, str]
) -> AgentCFError:
    """The error to raise. Servers echo keys in their messages, so those are blanked first."""
    keys = [key, *(value for name, value in os.environ.items() if name.endswith(("_KEY", "_TOKEN")))]
    for secret in keys:
        if secret and len(secret) >= 8:
            message = message.replace(secret, "[key]")
    place = options.base_url or options.name
    told = f"{place}: {clip(plain(message), 400)}"
    if status == 402 or _EXHAUSTED.search(message):
        return AgentCFError(
            f"The quota or credit is used up. {told}. Add credit, then run the same command again."
        )
    if status in (401, 403):
        remedy = (
            "Name its variable with --set model.api_key_env=NAME" if options.base_url else "Check the key"
        )
        return AgentCFError(f"The key was refused. {told}. {remedy}.")
    if status in (404, 405):
        return AgentCFError(
            f"No such model or address. {told}. Check --model, and that --base-url ends in /v1."
        )
    if status is None or status in (408, 409, 429) or status >= 500:
        absent = status is None or (status in (408, 500) and "connect" in message.lower())
        return Unavailable(told, wait=_retry_after(headers, message), limited=status == 429, absent=absent)
    if status == 413 or _THIS_PROMPT.search(message):
        return Overflow(f"the server rejected the prompt ({clip(plain(message), 200)})")
    return Rejected(f"The request was rejected. {told}")


def _retry_after(headers: Mapping[str, str], message: str) -> float:
    in_body = re.search(r"retryDelay\W+([\d.]+)s", message)
    value = headers.get("retry-after") or (in_body[1] if in_body else "0")
    try:
        return float(value) if value[0].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return 0.0
