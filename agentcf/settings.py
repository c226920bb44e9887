"""The base of every group of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from agentcf.errors import suggest


class Settings(BaseModel):
    """Immutable, and an unknown key is an error that suggests the right one."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                nested = [
                    f"{name}.{inner}"
                    for name, field in cls.model_fields.items()
                    for inner in getattr(field.annotation, "model_fields", ())
                    if inner == key
                ]
                hint = f"Did you mean '{nested[0]}'?" if nested else suggest(str(key), cls.model_fields)
                raise ValueError(f"unknown key '{key}'. {hint}")
        return values


def explain(error: ValidationError, section: str = "") -> str:
    """Each fault with its dotted key. Values are left out: one might be a key pasted by mistake."""
    faults = []
    for fault in error.errors():
        key = ".".join(filter(None, (section, *map(str, fault["loc"]))))
        message = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{key}: {message}" if key else message)
    return "; ".join(faults)
