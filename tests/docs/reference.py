"""Writes docs/scenarios.md from the built-in scenarios and the settings' own docstrings."""

from itertools import takewhile
from pathlib import Path
from typing import Literal, get_args, get_origin

from agentcf.experiments.registry import BUILT_IN, experiment
from agentcf.scenario import Scenario
from agentcf.scenario_file import built_in

PAGE = Path(__file__).parents[2] / "docs" / "scenarios.md"
OPENING = """# Scenario reference

A scenario is a built-in name or a YAML file. `--set dotted.key=value` overrides any setting, and an unknown
key is an error that suggests the right one. Paths in a file are relative to it.

```yaml
data:
  source: orders.csv
  users: 200
split:
  by: last
model: openai/gpt-6-luna   # short for model.name, as `data: FILE` is for data.source
rankers: [blend, history, wals]
```

## Built-in scenarios

| Name | What it is |
|---|---|"""


def settings(title, model, prefix=""):
    lines = ["", title, "", "| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in model.model_fields.items():
        if hasattr(field.annotation, "model_fields"):
            continue
        assert field.description, f"{prefix}{name} needs a docstring"
        default = ", ".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
        default = str(default).lower() if isinstance(default, bool) else default
        kinds = (field.annotation, *get_args(field.annotation))
        values = [f"`{value}`" for kind in kinds if get_origin(kind) is Literal for value in get_args(kind)]
        meaning = " ".join(field.description.split())
        meaning += f" One of {', '.join(values)}." if any(v not in meaning for v in values) else ""
        lines.append(
            f"| `{prefix}{name}` | {'' if default in (None, '', {}) else f'`{default}`'} | {meaning} |"
        )
    return lines


def page():
    lines = [OPENING]
    for name, path in built_in().items():
        comments = takewhile(lambda line: line.startswith("#"), path.read_text().splitlines())
        said = (line[2:] for line in comments if "trains a new population" not in line)
        lines.append(f"| `{name}` | {' '.join(said)} |")
    lines += settings("## Top level", Scenario)
    for name in ("data", "split", "model", "memory"):
        lines += settings(f"## `{name}`", Scenario.model_fields[name].annotation, f"{name}.")
    lines += ["", "## Options of each experiment"]
    for name in (*BUILT_IN, "ratings", "one-class", "bandits"):
        lines += settings(f"### `{name}`", experiment(name).Options, "options.")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
