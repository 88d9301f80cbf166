"""Lets several commands share a group of flags."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

Command: TypeAlias = Callable[..., None]


def shared_flags(name: str, gather: Callable[..., object]) -> Callable[[Command], Command]:
    """The command takes the flags of `gather`, and gets what that returns as its parameter `name`."""
    flags = [flag.replace(kind=flag.KEYWORD_ONLY) for flag in inspect.signature(gather).parameters.values()]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_flags(**arguments: Any) -> None:
            gathered = gather(**{flag.name: arguments.pop(flag.name) for flag in flags})
            command(**arguments, **{name: gathered})

        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != name]
        with_flags.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *flags)}
        return with_flags

    return decorate
