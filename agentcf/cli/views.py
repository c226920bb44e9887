"""Results, memories and recommendations as a terminal shows them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from agentcf.memory import Memory
from agentcf.report import tables
from agentcf.store.records import Call, Entry, Step
from agentcf.terminal import console
from agentcf.text import plain

if TYPE_CHECKING:
    from agentcf.recommending import Recommendation

ENTRIES_SHOWN = 8
_MARKS = {"kept": ("{}", ""), "added": ("{{+{}+}}", "green"), "removed": ("[-{}-]", "red")}


def show_tables(found: Iterable[tables.Table]) -> None:
    out = console()
    for table in found:
        drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
        for column in table.columns:
            drawn.add_column(plain(column), overflow="fold")
        for row in table.text():
            drawn.add_row(*map(plain, row))
        out.print(f"\n{plain(table.title)}", style="bold")
        out.print(drawn)


def show_results(results: Mapping[str, Any], transcripts: bool = False) -> None:
    out = console()
    if heading := tables.heading(results):
        out.print(plain(heading), style="bold")
    show_tables(tables.tables(results))
    for transcript in results.get("transcripts", ()) if transcripts else ():
        show_facts(transcript["title"], transcript["turns"])
    out.print()
    for line in tables.footnotes(results):
        out.print(plain(line))
    if verdict := results.get("verdict"):
        out.print(plain(f"Verdict: {' '.join(verdict)}"), style="bold")


def show_facts(title: str, facts: Iterable[Sequence[str]]) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", max_width=36, overflow="fold")
    grid.add_column(overflow="fold")
    for name, text in facts:
        grid.add_row(plain(name), "\n".join(map(plain, text.split("\n"))))
    out = console()
    out.print(f"\n{plain(title)}", style="bold")
    out.print(Padding(grid, (0, 0, 0, 2), expand=False))


def _cited(entry: Entry) -> str:
    other = "item" if entry.kind == "user" else "user"
    return f"{entry.text} (step {entry.step}" + (f", {other} {entry.source})" if entry.source else ")")


def show_memory(memory: Memory, everything: bool = False) -> None:
    facts = [("identity", memory.item.text)] if memory.item else []
    facts.append(("summary", memory.summary or "(nothing learned yet)"))
    entries = memory.notes or memory.summaries[:-1]
    if not everything and len(entries) > ENTRIES_SHOWN:
        facts.append(("", f"({len(entries) - ENTRIES_SHOWN} older entries; --all shows them)"))
        entries = entries[-ENTRIES_SHOWN:]
    show_facts(memory.name, facts + [("note" if e.part == "note" else "earlier", _cited(e)) for e in entries])


def show_entries(title: str, entries: Iterable[Entry], owners: bool = True) -> None:
    show_facts(title, [(f"{e.kind}:{e.agent} {e.part}" if owners else e.part, _cited(e)) for e in entries])


def show_step(step: Step, calls: Iterable[Call]) -> None:
    facts = [(name, getattr(step, name)) for name in ("user", "item", "negative") if getattr(step, name)]
    facts += [
        ("chose", f"{c.chosen}, which is {'right' if c.chosen == step.item else 'wrong'}")
        for c in step.choices
    ]
    show_facts(f"Step {step.number}", facts)
    for call in calls:
        outcome = ("unusable", call.problem) if call.problem else ("parsed", call.parsed)
        show_facts(
            f"Call {call.id}: {call.purpose}", [("prompt", call.prompt), ("reply", call.reply), outcome]
        )
    show_entries("It wrote", step.entries)


def show_changes(changes: Iterable[tuple[str, str]]) -> None:
    parts = (Text(_MARKS[change][0].format(plain(words)), _MARKS[change][1]) for change, words in changes)
    console().print(Text(" ").join(parts))


def show_recommendations(picks: "Sequence[Recommendation]") -> None:
    for place, pick in enumerate(picks, 1):
        notes = [
            ("this user" if n.kind == "user" else "an adopter", _cited(n))
            for n in (*pick.user_notes, *pick.item_notes)
        ]
        show_facts(f"{place}. {pick.item.title} (item {pick.item.id}, score {pick.score:.2f})", notes)
