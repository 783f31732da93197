"""Reading a recipe from a TOML file."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from segmenter.cascade.recipe import Recipe, parse_recipe
from segmenter.errors import InputError

MAX_RECIPE_BYTES = 64_000
MAX_RECIPE_LINE = 1_000


def read_recipe(path: str | Path) -> Recipe:
    with blaming(path):
        return parse_recipe(read_table(path))


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Name this file in any fault of the input that names none."""
    try:
        yield
    except InputError as error:
        raise InputError(error.reason, error.source or path, error.line) from error


def read_table(path: str | Path) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as stream:
            content = stream.read(MAX_RECIPE_BYTES + 1)
        if len(content) > MAX_RECIPE_BYTES:
            raise InputError(f"a recipe may have at most {MAX_RECIPE_BYTES:,} bytes")
        text = content.decode("utf-8-sig")
        for number, line in enumerate(text.split("\n"), 1):
            if len(line) > MAX_RECIPE_LINE:  # the parser's memory grows with the square of a dotted key
                raise InputError(f"a line may have at most {MAX_RECIPE_LINE:,} characters", line=number)
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"cannot read the recipe: {error.strerror}", path) from error
    except InputError as error:
        raise InputError(error.reason, path, error.line) from error
    except RecursionError:
        raise InputError("not a recipe: its lists or tables are nested too deeply", path) from None
    except ValueError as error:
        raise InputError(f"not a TOML recipe: {error}", path) from error
