"""The model operations as chat requests with JSON-schema replies."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal, Protocol

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, create_model

from agentcf.errors import AgentCFError
from agentcf.llm.options import ModelOptions
from agentcf.llm.protocol import CHARACTERS_A_TOKEN, Options, Rating, Reply, Request, Writing, label

# The type of a reply's field: free text, one of some labels, or all of them in some order.
Shape = tuple[tuple[str, Literal["text", "label", "order"], tuple[str, ...]], ...]


class Rejected(AgentCFError):
    """The server will never take this request as it stands."""


class Overflow(Rejected):
    """The fault lies with this prompt alone: it is too long, or against a content policy."""


class Transport(Protocol):
    limit_name: str

    async def send(self, body: dict[str, Any]) -> dict[str, Any]:
        """A chat completion, as JSON values."""

    async def close(self) -> None: ...


class ChatModel:
    def __init__(self, transport: Transport, options: ModelOptions) -> None:
        self.transport = transport
        self.parameters: dict[str, Any] = {transport.limit_name: options.max_tokens}
        for name in ("temperature", "reasoning_effort"):
            if (value := getattr(options, name)) is not None:
                self.parameters[name] = value
        self.optional = (
            set() if "temperature" in options.model_fields_set and options.temperature else {"temperature"}
        )
        self.format: str | None = "json_schema"

    async def write(self, request: Writing) -> Reply:
        return await self._ask(request, tuple((field.name, "text", ()) for field in request.fields), dict)

    async def choose(self, request: Options) -> Reply:
        labels = _labels(request)
        shape: Shape = (("choice", "label", labels),)
        return await self._ask(
            request,
            (*shape, ("reason", "text", ())) if request.explain else shape,
            lambda reply: {"index": labels.index(reply["choice"]), "reason": reply.get("reason", "")},
        )

    async def rank(self, request: Options) -> Reply:
        labels = _labels(request)

        def scores(reply: dict[str, Any]) -> list[float]:
            if sorted(reply["ranking"]) != sorted(labels):
                raise ValueError("the ranking must hold every label exactly once")
            return [-reply["ranking"].index(name) for name in labels]

        return await self._ask(request, (("ranking", "order", labels),), scores)

    async def rate(self, request: Rating) -> Reply:
        answers = request.answers
        return await self._ask(
            request,
            (("answer", "label", answers),),
            lambda reply: answers.index(reply["answer"]) / (len(answers) - 1),
        )

    async def close(self) -> None:
        await self.transport.close()

    async def _ask(self, request: Request, shape: Shape, value: Callable[[dict[str, Any]], Any]) -> Reply:
        while True:
            body = self._body(request, shape)
            try:
                completion = await self.transport.send(body)
                break
            except Overflow as error:
                return Reply(None, sent=body, problem=str(error))
            except Rejected as error:
                if not self._adapt(body, str(error).lower()):
                    raise
        choice = (completion.get("choices") or [{}])[0]
        message, usage = choice.get("message") or {}, completion.get("usage") or {}
        text = message.get("content") or message.get("refusal") or ""
        _check_not_truncated(body, usage.get("prompt_tokens") or 0)
        # A server that reports no usage is still not free.
        read = usage.get("prompt_tokens") or len(json.dumps(body)) // CHARACTERS_A_TOKEN
        written = usage.get("completion_tokens") or len(str(text)) // CHARACTERS_A_TOKEN
        reply = Reply(None, str(text), body, read, written)
        if message.get("refusal") or choice.get("finish_reason") == "content_filter":
            return replace(reply, problem="the model refused")
        try:
            parsed = _validator(shape).model_validate_json(_json_in(reply.raw)).model_dump(by_alias=True)
            return replace(reply, value=value(parsed))
        except ValueError as error:
            if choice.get("finish_reason") == "length":
                return replace(reply, problem="the reply was cut off at model.max_tokens")
            return replace(reply, problem=_problem(error) if reply.raw.strip() else "the reply was empty")

    def _body(self, request: Request, shape: Shape) -> dict[str, Any]:
        prompt = request.prompt
        body = dict(self.parameters)
        if self.format == "json_schema":
            schema = {"name": "reply", "strict": True, "schema": _schema(shape)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        else:
            prompt += f"\nReply with only a JSON object that fits this schema: {json.dumps(_schema(shape))}"
            if self.format:
                body["response_format"] = {"type": self.format}
        if request.complaint:
            prompt += f"\n\nReply {request.attempt} could not be used: {request.complaint}. Answer again."
        return {"messages": [{"role": "user", "content": prompt}], **body}

    def _adapt(self, body: dict[str, Any], complaint: str) -> bool:
        """Give up a default that the server names in its refusal. Each call records what was really sent."""
        if "temperature" in complaint and "temperature" in self.optional & body.keys():
            self.parameters.pop("temperature", None)
        elif "max_completion_tokens" in complaint and "max_tokens" in body:
            self.parameters.pop("max_tokens", None)
            self.parameters["max_completion_tokens"] = body["max_tokens"]
        elif "response_format" in body and re.search(r"response.format|json.(schema|object)", complaint):
            if self.format == body["response_format"]["type"]:
                self.format = "json_object" if self.format == "json_schema" else None
        else:
            return False
        return True


def _labels(request: Options) -> tuple[str, ...]:
    # The same labels in every request: providers compile and cache each distinct schema.
    return tuple(label(n) for n in range(len(request.options)))


def _check_not_truncated(body: dict[str, Any], counted: int) -> None:
    """Ollama cuts a long prompt and still answers. No tokenizer makes fewer tokens than there are words."""
    words = len(body["messages"][0]["content"].split())
    if 100 < counted < 0.8 * words:
        raise AgentCFError(
            f"The server counted {counted} tokens in a prompt of {words} words, so it cut the prompt. "
            "Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH) and run the same command again."
        )


@cache
def _schema(shape: Shape) -> dict[str, Any]:
    def field(kind: str, labels: tuple[str, ...]) -> dict[str, Any]:
        one: dict[str, Any] = {"type": "string", "enum": list(labels)} if labels else {"type": "string"}
        sizes = {"minItems": len(labels), "maxItems": len(labels)}
        return {"type": "array", "items": one, **sizes} if kind == "order" else one

    fields = {name: field(kind, labels) for name, kind, labels in shape}
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


@cache
def _validator(shape: Shape) -> type[BaseModel]:
    def field(kind: str, labels: tuple[str, ...]) -> Any:
        # Some providers do not keep an enum's capitals.
        spelled = {name.lower(): name for name in labels}

        def known(text: object) -> str:
            if (name := spelled.get(str(text).strip().lower())) is None:
                raise ValueError(f"must be one of {', '.join(labels)}")
            return name

        one = Annotated[str, BeforeValidator(known)]
        return {"text": str, "label": one, "order": list[one]}[kind]

    fields: dict[str, Any] = {
        f"field_{n}": (field(kind, labels), Field(alias=name)) for n, (name, kind, labels) in enumerate(shape)
    }
    return create_model("Reply", **fields)


def _json_in(text: str) -> bytes:
    """The object in a reply that may open with reasoning or wrap it in a code fence."""
    if not text.lstrip().startswith("{"):
        text = text.rpartition("</think>")[2]
    return text[text.find("{") : text.rfind("}") + 1].encode(errors="replace")


def _problem(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return f"{first['loc'][0]}: {first['msg']}" if first["loc"] else "the reply was not a JSON object"
