"""Packages in which each file adds members, so that a new one needs no change elsewhere."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any


def gather(package: str, attribute: str) -> tuple[Any, ...]:
    """The members of the tuple `attribute` in every module of `package` that has one."""
    return _gather(package, attribute, tuple(import_module(package).__path__))


@cache
def _gather(package: str, attribute: str, folders: tuple[str, ...]) -> tuple[Any, ...]:
    modules = (import_module(f"{package}.{found.name}") for found in pkgutil.iter_modules(folders))
    return tuple(member for module in modules for member in getattr(module, attribute, ()))
