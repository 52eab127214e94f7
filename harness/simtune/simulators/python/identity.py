"""Digests of all that decides what a Python callable returns: its code and the values it holds."""

import contextlib
import functools
import hashlib
import random
import site
import sys
import sysconfig
import types
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

from simtune.core.settings import Section

MOST_NAMED_KEYS = 100  # a larger dict counts as one value
ARRAY_MARK = " (an array)"  # ends the name of an array or a table
PLAIN = (type(None), bool, int, float, complex, str, PurePath, range)

Parts = Iterable[tuple[str, object]]


def identity_of(function: object) -> dict[str, str]:
    """Digest a callable's code, closure, bound values and the globals that it uses, by name."""
    digests: dict[str, str] = {}
    for name, digest in _Walk().digests("", function):
        digests[name] = digests.get(name, "") + digest
    return digests


def users_file(module: str | None) -> Path | None:
    """Find the file of an imported module, unless it comes with Python or an installed package."""
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    return None if file is None or is_installed(Path(file)) else Path(file).resolve()


def is_installed(path: Path) -> bool:
    """Say whether a path belongs to Python itself or to an installed package."""
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return "site-packages" in path.parts or any(map(path.is_relative_to, folders))


@functools.cache
def _is_users(module: str | None) -> bool:
    """Say whether a module is the user's own code, which is compared in full."""
    if (module or "").startswith("simtune"):
        return False
    return module == "__main__" or module not in sys.modules or users_file(module) is not None


class _Walk:
    """One pass over all that a callable refers to, which visits each object once."""

    def __init__(self) -> None:
        self.seen: dict[int, object] = {}  # it keeps each alive, so that no id is used again

    def digests(self, name: str, thing: object) -> Iterator[tuple[str, str]]:
        """Yield a digest for each part of a thing that has a name of its own."""
        if isinstance(thing, PLAIN):
            yield name, _hashed(repr(thing).encode())
        elif isinstance(thing, bytes | bytearray):
            yield name, _hashed(thing)
        elif isinstance(thing, list | tuple | set | frozenset) or _is_large_dict(thing):
            yield name, self._of_collection(thing)
        elif id(thing) not in self.seen:
            self.seen[id(thing)] = thing
            for part_name, part in _parts(name, thing):
                yield from self.digests(part_name, part)

    def _of_collection(self, things: Any) -> str:
        items = list(things.items() if isinstance(things, dict) else things)
        if all(isinstance(item, PLAIN) for item in items):
            digests = list(map(repr, items))
        elif id(things) in self.seen and not isinstance(things, tuple):
            return "seen before"
        else:
            self.seen[id(things)] = things
            digests = [repr(list(self.digests("", item))) for item in items]
        in_order = sorted(digests) if isinstance(things, set | frozenset) else digests
        return _hashed(repr(in_order).encode())


def _parts(name: str, thing: Any) -> Parts:
    """Split a thing into the values that it is made of, and name them as a user would."""
    if isinstance(thing, types.FunctionType):
        return _function_parts(name or "the function", thing, prefix=f"{name}: " if name else "")
    if isinstance(thing, types.MethodType):
        return [(name, thing.__func__), (f"{name}.self".lstrip("."), thing.__self__)]
    if isinstance(thing, functools.partial):
        positional = {f"argument {number}": value for number, value in enumerate(thing.args, 1)}
        bound = positional | thing.keywords
        parts = [(f"{name} bound {key}".strip(), value) for key, value in bound.items()]
        return [(name, thing.func), *parts]
    if isinstance(thing, types.CodeType):
        return [(name, (thing.co_code, thing.co_consts, thing.co_names))]
    if isinstance(thing, dict):
        return [(f"{name}[{key!r}]", value) for key, value in thing.items()]
    if isinstance(thing, types.ModuleType):
        return [(name, thing.__name__)]
    if isinstance(thing, type):
        return _class_parts(name, thing)
    return _object_parts(name or "self", thing)


def _function_parts(name: str, function: types.FunctionType, prefix: str) -> Parts:
    code = function.__code__
    held: dict[str, object] = {}
    for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            held[variable] = cell.cell_contents
    if not _is_users(function.__globals__.get("__name__")):
        yield name, (function.__module__, function.__qualname__, [*held.values()])
        return
    yield name, (code, function.__defaults__, function.__kwdefaults__)
    held |= {f"{function.__name__}.{key}": value for key, value in vars(function).items()}
    used = _names_in(code)
    held |= {each: function.__globals__[each] for each in used if each in function.__globals__}
    for variable, value in held.items():
        yield prefix + variable, value
        if isinstance(value, types.ModuleType) and _is_users(value.__name__):
            members = vars(value)
            for member in used:
                if member in members:
                    yield f"{prefix}{variable}.{member}", members[member]


def _names_in(code: types.CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return sorted({*code.co_names, *(name for each in inner for name in _names_in(each))})


def _class_parts(name: str, kind: type) -> Parts:
    yield name, kind.__qualname__
    for base in (base for base in kind.__mro__ if _is_users(base.__module__)):
        for key, member in vars(base).items():
            if not key.startswith(("__", "_abc_")) or isinstance(member, types.FunctionType):
                yield f"{base.__name__}.{key}", member


def _object_parts(name: str, thing: Any) -> Parts:
    yield f"the class of {name}", type(thing)
    if isinstance(thing, property):
        yield name, thing.fget
    elif isinstance(thing, random.Random) or type(thing).__module__.startswith("numpy.random"):
        return  # an unseeded generator differs at every start, and is the same model
    elif isinstance(thing, Section):
        return  # a study is compared setting by setting
    elif callable(thing) and hasattr(thing, "__wrapped__"):
        yield name, thing.__wrapped__
    elif _is_users(type(thing).__module__) and hasattr(thing, "__dict__"):
        yield from ((f"{name}.{key}", value) for key, value in vars(thing).items())
    else:
        yield name + (ARRAY_MARK if getattr(thing, "shape", None) else ""), _pickled_state(thing)


def _pickled_state(thing: Any) -> object:
    """Return what pickle would store of an object: an array's bytes, a table's columns."""
    with contextlib.suppress(Exception):  # a lock or a connection has no state to compare
        reduced = thing.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced
        return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
    return None


def _is_large_dict(thing: object) -> bool:
    return isinstance(thing, dict) and (
        len(thing) > MOST_NAMED_KEYS or not all(isinstance(key, str) for key in thing)
    )


def _hashed(data: bytes | bytearray) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()
