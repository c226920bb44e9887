"""How long work tells its user what is going on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """Says nothing. Subclass it to show something."""

    def note(self, message: str) -> None:
        """A fact that the user should see before the work goes on."""

    @contextmanager
    def task(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yields a function to call with each amount done."""
        yield lambda _: None
