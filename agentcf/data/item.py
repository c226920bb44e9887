"""What an item is, apart from what anyone thinks of it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    title: str
    categories: tuple[str, ...] = ()
    description: str = ""

    @property
    def has_text(self) -> bool:
        return bool(self.title or self.categories or self.description)

    @property
    def text(self) -> str:
        return ". ".join(filter(None, (self.title, ", ".join(self.categories), self.description)))
