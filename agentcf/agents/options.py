"""The `memory` section of a scenario."""

from pydantic import Field

from agentcf.settings import Settings


class MemoryOptions(Settings):
    user_words: int = Field(default=180, ge=10)
    """Recipe `paper`: the longest user memory."""
    item_words: int = Field(default=50, ge=10)
    """Recipe `paper`: the longest item memory."""
    rounds: int = Field(default=2, ge=1, le=10)
    """Recipe `paper`: the most rounds of choice and reflection in a step."""
    taste_words: int = Field(default=20, ge=5)
    """Recipe `grounded`: the longest statement of a taste."""
    reason_words: int = Field(default=12, ge=3)
    """Recipe `grounded`: the longest reason in a note."""
    recent: int = Field(default=7, ge=1)
    """How many of a user's latest items a prompt shows."""
    companions: int = Field(default=10, ge=0)
    """Recipe `grounded`: how many of its adopters' other items an item's summary names."""
    recalled: int = Field(default=3, ge=1)
    """How many long-term memories `B+R` retrieves."""
    title_characters: int = Field(default=60, ge=20)
    """The longest title where one agent's memory names another item."""
    identity_characters: int = Field(default=300, ge=50)
    """The longest identity in a prompt."""
