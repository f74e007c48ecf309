"""Checked access to parsed JSON, so that a damaged file gives a message and not a traceback."""

from typing import Any, NoReturn

SCHEMA = 1
_LARGEST = 1e100


class InputError(Exception):
    """Bad usage or input. The message names the file and the place."""


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < _LARGEST


class Fields:
    """One JSON object. A field that is absent counts as null."""

    def __init__(self, data: Any, place: str) -> None:
        if not isinstance(data, dict):
            raise InputError(f"{place}: expected a JSON object")
        self._data: dict[str, Any] = data
        self.place = place

    def _fail(self, name: str, expected: str) -> NoReturn:
        raise InputError(f"{self.place}: the field '{name}' must be {expected}")

    def _list(self, name: str) -> list[Any]:
        value = self._data[name] if self.has(name) else []
        return value if isinstance(value, list) else self._fail(name, "a list")

    def require_schema(self) -> None:
        if self.number("schema") != SCHEMA:
            raise InputError(
                f"{self.place}: has schema {self._data['schema']}, but this version reads "
                f"{SCHEMA}; use a later fringebench"
            )

    def has(self, name: str) -> bool:
        return self._data.get(name) is not None

    def names(self) -> list[str]:
        return list(self._data)

    def flag(self, name: str, if_absent: bool = False) -> bool:
        value = self._data[name] if self.has(name) else if_absent
        return value if isinstance(value, bool) else self._fail(name, "true or false")

    def text(self, name: str) -> str:
        value = self._data.get(name)
        return value if isinstance(value, str) else self._fail(name, "text")

    def optional_text(self, name: str) -> str:
        return self.text(name) if self.has(name) else ""

    def texts(self, name: str) -> tuple[str, ...]:
        return tuple(str(value) for value in self._list(name))

    def number(self, name: str) -> float:
        if not _is_number(self._data.get(name)):
            self._fail(name, "a number that is not negative")
        return float(self._data[name])

    def optional_number(self, name: str) -> float | None:
        return self.number(name) if self.has(name) else None

    def optional_signed(self, name: str) -> float | None:
        value = self._data.get(name)
        if isinstance(value, int | float) and -_LARGEST < value < 0:
            return float(value)
        return self.optional_number(name)

    def numbers(self, name: str) -> tuple[float, ...]:
        values = self._list(name)
        return tuple(values) if all(map(_is_number, values)) else self._fail(name, "numbers")

    def table(self, name: str) -> "Fields":
        return Fields(self._data[name] if self.has(name) else {}, f"{self.place}: {name}")

    def tables(self, name: str) -> list["Fields"]:
        return [Fields(value, f"{self.place}: {name}") for value in self._list(name)]

    def scalars(self) -> dict[str, bool | int | float | str]:
        for name, value in self._data.items():
            if not isinstance(value, bool | int | float | str):
                self._fail(name, "a number, a flag or text")
        return dict(self._data)
