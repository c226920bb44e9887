"""Dependable calls: each is recorded, never paid for twice, retried, checked, and never made up."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Protocol

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_random_exponential

from agentcf.errors import AgentCFError
from agentcf.llm.limits import Budget, Gate
from agentcf.llm.options import ModelOptions
from agentcf.llm.protocol import Model, Options, Rating, Reply, Request, Unavailable, Writing
from agentcf.seeding import digest
from agentcf.text import clip, clip_words, plain

Operation = Literal["write", "choose", "rank", "rate"]
Check = Callable[[Any], str | None]
"""Returns what is wrong with a value, if anything."""

ATTEMPTS = 3
LONGEST_WAIT = 120.0
FEWEST_FAILURES = 10


@dataclass(frozen=True, slots=True)
class Answer:
    value: Any
    """None if no usable reply came."""
    calls: tuple[int, ...]
    """The recorded calls behind it, one for each attempt."""


class CallLog(Protocol):
    def find_call(self, key: str) -> tuple[int, Any, str | None] | None:
        """The call's id, its value and its problem."""

    def add_call(self, key: str, purpose: str, reply: Reply, faults: int) -> int: ...

    def usage(self) -> dict[str, Any]: ...

    def release_failures(self) -> None:
        """Keep the unusable replies on record, but ask again rather than replay them."""


class Caller:
    """`announce` runs before the first request that the log cannot answer."""

    def __init__(
        self,
        open_model: Callable[[], Model],
        options: ModelOptions,
        log: CallLog,
        announce: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._open_model, self._announce = open_model, announce
        self._model: Model | None = None
        self.options = options
        self.log = log
        self._gate = Gate(options, Budget(options, log.usage()), self._sleep)
        self._first = asyncio.Lock()
        self._metered: set[int] | None = None
        self._pending: dict[str, asyncio.Future[Answer]] = {}
        self._stopping = asyncio.Event()
        self._stop: Exception | None = None
        self._reached = False
        self._asked = self._failed = 0
        self._last_problem = ""

    async def write(self, purpose: str, request: Writing, check: Check | None = None) -> Answer:
        return await self._answer("write", purpose, request, check)

    async def choose(self, purpose: str, request: Options) -> Answer:
        return await self._answer("choose", purpose, request, None)

    async def rank(self, purpose: str, request: Options) -> Answer:
        return await self._answer("rank", purpose, request, None)

    async def rate(self, purpose: str, request: Rating) -> Answer:
        return await self._answer("rate", purpose, request, None)

    def end_phase(self) -> None:
        """Failures are counted phase by phase, so that good training cannot hide failed rankings."""
        if self._failed > max(0.5, self.options.max_failures) * self._asked:
            raise self._too_many_failures()
        self._asked = self._failed = 0

    @contextlib.contextmanager
    def meter(self) -> Iterator[set[int]]:
        """Collects the calls that answers rest on, whether they are sent now or replayed."""
        calls = self._metered = set[int]()
        try:
            yield calls
        finally:
            self._metered = None

    async def close(self) -> None:
        if self._stop:
            await asyncio.gather(*self._pending.values(), return_exceptions=True)
        for task in self._pending.values():
            task.cancel()
        if self._model is not None:
            await self._model.close()

    async def _answer(
        self, operation: Operation, purpose: str, request: Request, check: Check | None
    ) -> Answer:
        key = digest(operation, _content(request))
        # Equal requests share one reply, so that a replay finds what each of them was told.
        if key not in self._pending:
            self._pending[key] = task = asyncio.ensure_future(
                self._attempts(operation, purpose, request, check, key)
            )
            task.add_done_callback(lambda _: self._pending.pop(key))
        answer = await self._pending[key]
        if self._metered is not None:
            self._metered.update(answer.calls)
        return answer

    async def _attempts(
        self, operation: Operation, purpose: str, request: Request, check: Check | None, key: str
    ) -> Answer:
        calls: list[int] = []
        for attempt in range(ATTEMPTS):
            if (found := self.log.find_call(f"{key}.{attempt}")) is None:
                reply, faults = await self._send(operation, request)
                reply = _checked(request, reply, check)
                try:
                    call = self.log.add_call(f"{key}.{attempt}", purpose, reply, faults)
                except AgentCFError as error:  # With nowhere to record replies, no more are paid for.
                    raise self._halt(error) from None
                found = call, reply.value, reply.problem
            call, value, problem = found
            calls.append(call)
            if problem is None:
                self._asked += 1
                return Answer(value, tuple(calls))
            request = replace(request, complaint=problem, attempt=attempt + 1)
        self._asked += 1
        self._failed += 1
        self._last_problem = request.complaint
        if self._failed >= FEWEST_FAILURES and self._failed > self.options.max_failures * self._asked:
            raise self._halt(self._too_many_failures())
        return Answer(None, tuple(calls))

    def _too_many_failures(self) -> AgentCFError:
        self.log.release_failures()
        return AgentCFError(
            f"{self._failed} of {self._asked} requests got no usable reply in {ATTEMPTS} attempts; "
            f"the last time, {self._last_problem}. "
            "Fix the server and run the same command again, or try another model."
        )

    def _halt(self, error: Exception) -> Exception:
        """No new request starts. Those in flight finish and are recorded."""
        self._stop = self._stop or error
        self._stopping.set()
        return self._stop

    async def _send(self, operation: Operation, request: Request) -> tuple[Reply, int]:
        # The first request to an endpoint goes alone: it checks the address, key, schema and parameters.
        if not self._reached and not self.options.embedded:
            async with self._first:
                if announce := self._announce:
                    self._announce = None
                    await announce()
                if not self._reached:
                    return await self._retried(operation, request)
        return await self._retried(operation, request)

    async def _retried(self, operation: Operation, request: Request) -> tuple[Reply, int]:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Unavailable),
            wait=_wait,
            stop=self._give_up,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            reply: Reply = await retrying(self._once, operation, request)
        except Unavailable as error:
            absent = error.absent and not self._reached
            remedy = "Is the server running there?" if absent else "Run the same command again to continue."
            raise self._halt(AgentCFError(f"The model cannot be reached. {error}. {remedy}")) from None
        except AgentCFError as error:
            raise self._halt(error) from None
        return reply, retrying.statistics["attempt_number"] - 1

    async def _once(self, operation: Operation, request: Request) -> Reply:
        async def ask() -> Reply:
            if self._stop:
                raise self._stop
            if self._model is None:
                self._model = self._open_model()
            reply: Reply = await getattr(self._model, operation)(request)
            self._reached = True
            return reply

        return await self._gate.through(request, ask)

    def _give_up(self, state: RetryCallState) -> bool:
        error = _error(state)
        # A wrong address looks like a passing fault, but one that never answered gets few tries.
        tries = min(3, self.options.retries) if error.absent and not self._reached else self.options.retries
        return state.attempt_number > tries or error.wait > LONGEST_WAIT

    async def _sleep(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)


_BACKOFF = wait_random_exponential(multiplier=0.5, max=30)


def _error(state: RetryCallState) -> Unavailable:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, Unavailable)
    return error


def _wait(state: RetryCallState) -> float:
    return max(0.0, _error(state).wait) + _BACKOFF(state)


def _content(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__"):
        return [_content(getattr(value, field.name)) for field in fields(value)]
    return [_content(part) for part in value] if isinstance(value, tuple) else value


def _checked(request: Request, reply: Reply, check: Check | None) -> Reply:
    if reply.problem is not None:
        return reply
    value, problem = reply.value, None
    if isinstance(request, Writing):
        value = {}
        for field in request.fields:
            text = plain(reply.value.get(field.name, ""))
            if field.lead and text.lower().startswith(field.lead.lower() + " "):
                text = text[len(field.lead) + 1 :]
            # The bound on characters is for text with few spaces.
            value[field.name] = clip(clip_words(text, field.words), 12 * field.words)
            if not any(character.isalnum() for character in text):
                problem = f"{field.name} was empty"
            elif text.lower().strip(' ."') in (other.name for other in request.fields):
                problem = f"{field.name} only repeated the name of a field"
    problem = problem or (check(value) if check else None)
    return replace(reply, value=None if problem else value, problem=problem)
