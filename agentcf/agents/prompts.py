"""The prompt templates, with a scenario's overrides."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from agentcf.errors import AgentCFError, suggest
from agentcf.llm.protocol import label


def built_in() -> dict[str, str]:
    templates = (file for file in files("agentcf.prompts").iterdir() if file.name.endswith(".j2"))
    return {file.name.removesuffix(".j2"): file.read_text("utf-8") for file in sorted(templates, key=str)}


def read_sources(overrides: Mapping[str, str], stored: Mapping[str, str]) -> dict[str, str]:
    """The text of every template. `overrides` maps names to files; `stored` is an earlier run's."""
    sources = built_in() | dict(stored)
    for name, path in overrides.items():
        if name not in sources:
            raise AgentCFError(f"prompts: there is no prompt '{name}'. {suggest(name, sources)}")
        try:
            sources[name] = Path(path).read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise AgentCFError(f"prompts.{name}: {path} cannot be read as UTF-8 text ({error}).") from error
    return sources


class Prompts:
    """Values are only ever inserted, never parsed, so `{{ 7*7 }}` in a title stays as it is."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self.sources = dict(sources)
        # Scenarios are passed around, and their templates should not be able to run code.
        self._environment = ImmutableSandboxedEnvironment(
            undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        self._environment.globals = {"label": label}
        self._templates: dict[str, Template] = {}

    def template(self, name: str) -> Template:
        if name not in self._templates:
            try:
                self._templates[name] = self._environment.from_string(self.sources[name])
            except TemplateSyntaxError as error:
                raise AgentCFError(f"prompts.{name}, line {error.lineno}: {error.message}") from error
        return self._templates[name]

    def render(self, name: str, /, **values: Any) -> str:
        try:
            return self.template(name).render(values).strip()
        except TemplateError as error:
            raise AgentCFError(f"prompts.{name}: {error}. It is given: {', '.join(values)}.") from error

    def macro(self, name: str, macro: str, /, *values: Any) -> str:
        """One of the short pieces that a template defines."""
        try:
            return str(getattr(self.template(name).module, macro)(*values)).strip()
        except (TemplateError, AttributeError, TypeError) as error:
            raise AgentCFError(
                f"prompts.{name}: the macro '{macro}' is missing or faulty ({error})."
            ) from error
