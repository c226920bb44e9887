"""Scenarios from YAML files and overrides."""

import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from agentcf.errors import AgentCFError, suggest
from agentcf.scenario import Scenario
from agentcf.settings import explain

MAX_BYTES = 2**20
MAX_NESTING = 20
_SHORT_FORMS = {"model": "name", "data": "source"}


def built_in() -> dict[str, Path]:
    found = (Path(str(file)) for file in files("agentcf.scenarios").iterdir())
    return {path.stem: path for path in sorted(found) if path.suffix == ".yaml"}


class _Loader(yaml.SafeLoader):
    """Refuses what would silently lose a setting, or blow up."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.check_event(yaml.AliasEvent) or self.depth > MAX_NESTING:
            problem = f"aliases, and nesting deeper than {MAX_NESTING}, are not supported"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.peek_event().start_mark)  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _number(loader: _Loader, node: yaml.ScalarNode) -> int | str:
    """YAML would read 010 as 8 and 1:30 as 90. Left as text, each setting reads it by its own type."""
    return int(node.value) if re.fullmatch(r"[-+]?(0|[1-9][\d_]*)", node.value) else str(node.value)


_Loader.add_constructor("tag:yaml.org,2002:int", _number)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def parse(text: str | bytes, place: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise AgentCFError(f"{place}{line}: not valid YAML: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise AgentCFError(f"{place}: not valid YAML text. Save it as UTF-8.") from error


def read(source: str | Path) -> dict[str, Any]:
    """A file's or a built-in scenario's settings. Paths in a file are relative to it."""
    known = built_in()
    path = Path(source) if Path(source).is_file() else known.get(str(source))
    if path is None:
        raise AgentCFError(
            f"{source}: no such scenario file or built-in scenario. {suggest(str(source), known)}"
        )
    if path.stat().st_size > MAX_BYTES:
        raise AgentCFError(
            f"{source}: a scenario may be {MAX_BYTES >> 20} MiB at most. For data, use --data."
        )
    values = parse(path.read_bytes(), str(source))
    if not isinstance(values, dict):
        raise AgentCFError(f"{source}: expected settings such as `seed: 1`. For data, use --data.")
    values = {"name": path.stem} | _expanded(values)
    for section, keys in (("data", ("source", "items")), ("prompts", None)):
        if isinstance(paths := values.get(section), dict):
            for key in keys or list(paths):
                if isinstance(paths.get(key), str) and (path.parent / paths[key]).exists():
                    paths[key] = str(path.parent / paths[key])
    return values


def _expanded(values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: {_SHORT_FORMS[key]: value} if key in _SHORT_FORMS and isinstance(value, str) else value
        for key, value in values.items()
        if value is not None or key not in Scenario.model_fields
    }


def load_scenario(source: str | Path | Scenario, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """`overrides` maps dotted keys, such as `data.users`, to values."""
    values = source.model_dump(exclude_unset=True) if isinstance(source, Scenario) else read(source)
    for dotted, value in (overrides or {}).items():
        if dotted in _SHORT_FORMS and isinstance(value, str):
            dotted = f"{dotted}.{_SHORT_FORMS[dotted]}"
        *sections, key = dotted.split(".")
        place = values
        for section in sections:
            place = place.setdefault(section, {})
            if not isinstance(place, dict):
                raise AgentCFError(f"{dotted}: '{section}' is a single setting, with no keys inside it.")
        place[key] = str(value) if isinstance(value, Path) else value
    try:
        return Scenario.model_validate(values)
    except ValidationError as error:
        raise AgentCFError(f"{values.get('name', 'scenario')}: {explain(error)}") from None
