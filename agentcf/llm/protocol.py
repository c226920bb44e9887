"""What agents ask of a model. Each request carries a chat form and a form for likelihood scoring."""

from dataclasses import dataclass
from typing import Any, Protocol

from agentcf.errors import AgentCFError

CHARACTERS_A_TOKEN = 4
"""For estimates, where no tokenizer is at hand."""


@dataclass(frozen=True, kw_only=True)
class Request:
    prompt: str
    complaint: str = ""
    """Why the last reply was of no use, when this asks again."""
    attempt: int = 0


@dataclass(frozen=True)
class Field:
    """One piece of text to write."""

    name: str
    words: int
    prompt: str = ""
    """A narrower prompt for this field alone, for models that cannot follow the joint one."""
    lead: str = ""
    """Opening words that the text completes. They are not part of it."""
    phrases: tuple[tuple[str, int], ...] = ()
    """Phrases, each with how often the record supports it. A small model composes the text from these."""
    opening: str = ""
    """Words that set the embedded model off. They are part of the text."""


@dataclass(frozen=True, kw_only=True)
class Writing(Request):
    """The reply's value maps each field's name to its text."""

    fields: tuple[Field, ...]


@dataclass(frozen=True, kw_only=True)
class Options(Request):
    """Labelled A, B, C and so on in the prompt.

    The value of `choose` is `{"index": int, "reason": str}`; that of `rank` is a score for each option.
    """

    user: str
    options: tuple[str, ...]
    contexts: tuple[str, ...] = ()
    """For each option, a text that `evidence` might follow."""
    evidence: str = ""
    """What is known of the user."""
    explain: bool = False


@dataclass(frozen=True, kw_only=True)
class Recollection(Options):
    """For likelihood scoring: how much likelier is each option after the first context than the second?"""


@dataclass(frozen=True, kw_only=True)
class Rating(Request):
    """The reply's value lies between 0 for the first answer and 1 for the last."""

    answers: tuple[str, ...]
    neutral: str = ""
    """The same question with nothing to go on. A likelihood model takes its leaning on this away."""


@dataclass(frozen=True)
class Reply:
    value: Any
    raw: str = ""
    sent: Any = None
    """What the model was really given, as JSON values."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    problem: str | None = None
    """Set when the reply is unusable. It then has no value."""


class Model(Protocol):
    """A back end. It raises `Unavailable` for what may pass, and `AgentCFError` for what will not."""

    async def write(self, request: Writing) -> Reply: ...

    async def choose(self, request: Options) -> Reply: ...

    async def rank(self, request: Options) -> Reply: ...

    async def rate(self, request: Rating) -> Reply: ...

    async def close(self) -> None: ...


class Unavailable(AgentCFError):
    """No reply came, and trying again may help."""

    def __init__(
        self, message: str, *, wait: float = 0.0, limited: bool = False, absent: bool = False
    ) -> None:
        super().__init__(message)
        self.wait = wait
        self.limited = limited
        """The server asked for fewer requests."""
        self.absent = absent
        """Nothing that looks like a model server answered."""


def label(index: int) -> str:
    """A, B, ... Z, AA, AB, ..."""
    return (label(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
