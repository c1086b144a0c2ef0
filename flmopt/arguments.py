"""Checking the arguments of a public call against its annotations, for users who run no mypy."""

import inspect
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, Signature
from itertools import islice
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, Unpack, cast, get_args, get_origin

from flmopt.errors import ArgumentError

Target = TypeVar("Target", bound=Callable[..., Any])

_CHECKED_ITEMS = 20  # at the start of a list or a mapping
_NUMBERS: dict[type, type] = {bool: Integral, int: Integral, float: Real}
_LISTS = (list, tuple, Sequence, Collection)


def checked(target: Target, defaults: Mapping[str, Any] | None = None) -> Target:
    """Make a function, a method or a class raise `ArgumentError` for a wrong call.

    The keys of `**options: Unpack[...]` become keywords of the signature, where `help` shows them
    with their `defaults`. A type `Annotated` with a name is left for the function to check.
    """
    if isinstance(target, type):
        target.__init__ = checked(target.__init__)  # type: ignore[misc]
        return cast(Target, target)
    signature = _with_options(inspect.signature(target), defaults or {})
    name = _name(target)

    @wraps(target)
    def call(*arguments: Any, **keywords: Any) -> Any:
        _check(name, signature, arguments, keywords)
        return target(*arguments, **keywords)

    call.__signature__ = _readable(signature)  # type: ignore[attr-defined]
    return cast(Target, _with_plain(call))


def checked_with(defaults: Mapping[str, Any]) -> Callable[[Target], Target]:
    """`checked`, for a function whose `**options` have these defaults."""
    return lambda target: checked(target, defaults)


def checked_on_failure(target: Target) -> Target:
    """`checked` for what is called for each word or candidate. A call that works pays no check."""
    if isinstance(target, type):
        target.__init__ = _with_plain(checked_on_failure(target.__init__))  # type: ignore[misc]
        return cast(Target, target)

    @wraps(target)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return target(*arguments, **keywords)
        except (AttributeError, TypeError, ValueError):
            _check(_name(target), inspect.signature(target), arguments, keywords)
            raise

    return cast(Target, call)


def described(value: object) -> str:
    """A value's type for a message, with the value if that is short."""
    simple = isinstance(value, str | bytes | Real | list | tuple | dict)
    return type(value).__name__ + (f" {reprlib.repr(value)}" if simple else "")


def _name(function: Callable[..., Any]) -> str:
    return function.__qualname__.removesuffix(".__init__")


def _check(
    name: str, signature: Signature, values: Sequence[Any], named: Mapping[str, Any]
) -> None:
    if unknown := [key for key in named if key not in signature.parameters]:
        from difflib import get_close_matches

        options = [key for key in signature.parameters if key != "self"]
        close = get_close_matches(unknown[0], options, 1)
        remedy = f"Did you mean '{close[0]}'?" if close else f"It has {', '.join(options)}."
        raise ArgumentError(f"{name}() has no option '{unknown[0]}'. {remedy}")
    try:
        bound = signature.bind(*values, **named)
    except TypeError as cause:
        raise ArgumentError(f"{name}(): {cause}. See help(flmopt.{name}).") from None
    for key, given in bound.arguments.items():
        parameter = signature.parameters[key]
        for value in given if parameter.kind is Parameter.VAR_POSITIONAL else [given]:
            if not _fits(value, parameter.annotation):
                raise ArgumentError(
                    f"{name}(): '{key}' must be {_shown(parameter.annotation)}, not "
                    f"{described(value)}. See help(flmopt.{name})."
                )


def _with_plain(target: Target) -> Target:
    """The function, with `_plain` applied to each argument."""

    @wraps(target)
    def call(*arguments: Any, **keywords: Any) -> Any:
        named = {key: _plain(value) for key, value in keywords.items()}
        return target(*map(_plain, arguments), **named)

    return cast(Target, call)


def _plain(value: Any) -> Any:
    """A NumPy scalar, as a DataFrame gives it, becomes Python's own, which JSON can hold."""
    is_scalar = type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0
    return value.item() if is_scalar else value


def _fits(value: Any, hint: Any) -> bool:
    """More lenient than mypy: any collection serves as a list. A string never does."""
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, member) for member in inner)
    if kind is Literal:  # the function itself names the valid values
        return isinstance(value, type(inner[0]))
    if kind in (Annotated, Any, Parameter.empty) or not isinstance(kind, type):
        return True
    if kind in (Mapping, dict):
        if not isinstance(value, Mapping):
            return False
        return _all_fit(value, inner[0]) and _all_fit(value.values(), inner[1])
    if kind is Iterable or kind in _LISTS:
        if isinstance(value, str | bytes | Mapping) or hasattr(value, "columns"):
            return False
        if isinstance(value, Collection):
            return _all_fit(value, inner[0])
        return kind is Iterable and isinstance(value, Iterable)
    return isinstance(value, _NUMBERS.get(kind, kind))


def _all_fit(values: Iterable[Any], hint: Any) -> bool:
    return all(_fits(_plain(value), hint) for value in islice(values, _CHECKED_ITEMS))


def _with_options(signature: Signature, defaults: Mapping[str, Any]) -> Signature:
    parameters = list(signature.parameters.values())
    if parameters and get_origin(parameters[-1].annotation) is Unpack:
        (options,) = get_args(parameters.pop().annotation)
        parameters += (
            Parameter(name, Parameter.KEYWORD_ONLY, default=defaults.get(name), annotation=hint)
            for name, hint in options.__annotations__.items()
        )
    return signature.replace(parameters=parameters)


class _Code(str):
    """A signature shows it without quotes."""

    __repr__ = str.__str__


def _readable(signature: Signature) -> Signature:
    def code(hint: Any) -> Any:
        return hint if hint is Parameter.empty else _Code(_shown(hint))

    parameters = [x.replace(annotation=code(x.annotation)) for x in signature.parameters.values()]
    return Signature(parameters, return_annotation=code(signature.return_annotation))


def _shown(hint: Any) -> str:
    """An annotation without the names of modules."""
    kind, inner = get_origin(hint), get_args(hint)
    if kind is Annotated:
        return str(inner[1])
    if kind in (Union, UnionType):
        return " | ".join(map(_shown, inner))
    if kind is Literal:
        return " | ".join(map(repr, inner))
    if isinstance(hint, list):
        return f"[{', '.join(map(_shown, hint))}]"
    if inner and hint.__name__ not in ("PathLike", "ndarray"):
        return f"{hint.__name__}[{', '.join(map(_shown, inner))}]"
    return {NoneType: "None", ...: "..."}.get(hint) or getattr(hint, "__name__", str(hint))
