"""How a setting is declared."""

from dataclasses import field, fields, is_dataclass
from typing import Any, ClassVar, TypeVar

T = TypeVar("T")


class Section:
    """Base of every group of settings. The loader's pydantic reads this; the class itself needs none."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {
        "extra": "forbid",
        "coerce_numbers_to_str": True,
        "allow_inf_nan": False,
    }


def setting(default: T, description: str, *, keyed: bool = True, **bounds: float) -> T:
    """Declare a setting, with pydantic's bounds (`ge`, `le`, ...).

    One that cannot change a result, such as a rate limit, is not `keyed`: changing it repeats no work.
    """
    return field(default=default, metadata={"description": description, "keyed": keyed, **bounds})


def keyed_values(value: Any) -> Any:
    """The part of a setting or section that belongs in a cache key."""
    if is_dataclass(value):
        return {f.name: keyed_values(getattr(value, f.name)) for f in fields(value) if f.metadata.get("keyed", True)}
    return value
