"""Results, memories and recommendations as a terminal shows them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.padding import Padding
from rich.table import Table

from agentcf.cli.terminal import console
from agentcf.memory import Memory
from agentcf.report.tables import footnotes, heading, tables
from agentcf.text import plain

if TYPE_CHECKING:
    from agentcf.recommending import Recommendation

ENTRIES_SHOWN = 8


def show_results(results: dict[str, Any]) -> None:
    out = console()
    out.print(plain(heading(results)), style="bold")
    for table in tables(results):
        drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for column in table.columns:
            drawn.add_column(plain(column), overflow="fold")
        for row in table.text():
            drawn.add_row(*map(plain, row))
        out.print(f"\n{plain(table.title)}", style="bold")
        out.print(drawn)
    out.print()
    for line in footnotes(results):
        out.print(plain(line))


def show_memory(memory: Memory, everything: bool = False) -> None:
    out = console()
    out.print(plain(memory.name), style="bold")
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    if memory.item:
        grid.add_row("identity", plain(memory.item.text))
    grid.add_row("summary", plain(memory.summary) or "(nothing learned yet)")
    other = "item" if memory.kind == "user" else "user"
    entries = memory.notes or memory.summaries[:-1]
    if not everything and len(entries) > ENTRIES_SHOWN:
        grid.add_row("", f"({len(entries) - ENTRIES_SHOWN} older entries; --all shows them)")
        entries = entries[-ENTRIES_SHOWN:]
    for entry in entries:
        cited = f"step {entry.step}" + (f", {other} {entry.source}" if entry.source else "")
        grid.add_row("note" if entry.part == "note" else "earlier", plain(f"{entry.text} ({cited})"))
    out.print(Padding(grid, (0, 0, 0, 2), expand=False))


def show_recommendations(picks: "Sequence[Recommendation]") -> None:
    out = console()
    for place, pick in enumerate(picks, 1):
        out.print(
            plain(f"{place}. {pick.item.title} (item {pick.item.id}, score {pick.score:.2f})"), style="bold"
        )
        for note in (*pick.user_notes, *pick.item_notes):
            who = "this user" if note.kind == "user" else f"adopter {note.source}"
            out.print(Padding(plain(f"{who}, step {note.step}: {note.text}"), (0, 0, 0, 3), expand=False))
