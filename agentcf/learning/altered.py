"""A recipe with something changed, for experiments that train a second population."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from agentcf.learning.recipe import Recipe, Row
from agentcf.learning.scheduler import Access
from agentcf.store.records import Step


@dataclass(frozen=True)
class Edited(Recipe):
    """`edit` changes what a step wrote, before anyone reads it."""

    inner: Recipe
    edit: Callable[[Step], None]

    def stages(self, rounds: Sequence[Sequence[Row]]) -> Iterator[Sequence[Row]]:
        return self.inner.stages(rounds)

    def access(self, step: Step) -> Access:
        return self.inner.access(step)

    async def take(self, step: Step) -> None:
        await self.inner.take(step)
        self.edit(step)


def edited(edit: Callable[[Step], None]) -> Callable[[Recipe], Recipe]:
    return lambda recipe: Edited(recipe.society, recipe.seed, recipe, edit)
