"""Reads the Itanium symbols that clang gives `overloadable` functions."""

import re

__all__ = ["demangle", "parameter_types", "split_symbol"]

_NAME = re.compile(r"_ZL?(\d+)")
_SCOPED = re.compile(r"_Z(?:Z?N(?:U\d+CL[a-z]+)?[VK]*|Z)")
_LENGTH = re.compile(r"[EL]?(\d+)")
_TOKEN = re.compile(r"(?P<vector>Dv\d+_)|(?P<back>S[0-9A-Z]*_)|(?P<vendor>U)?(?P<length>\d+)|Dh|DF16b|.")
_BASIC = {
    "v": "void",
    "b": "bool",
    "c": "char",
    "a": "char",
    "h": "uchar",
    "s": "short",
    "t": "ushort",
    "i": "int",
    "j": "uint",
    "l": "long",
    "m": "ulong",
    "f": "float",
    "d": "double",
    "Dh": "half",
    "DF16b": "bfloat16",
    "z": "...",
}
_QUALIFIERS = {"K": "const", "V": "volatile", "r": "restrict"}
_ACCESS = {"ro": "read_only", "wo": "write_only", "rw": "read_write"}


def split_symbol(symbol: str) -> tuple[str, str]:
    """The function's name in the source, and its mangled parameters."""
    match = _NAME.match(symbol)
    if match is None:
        return symbol, ""
    end = match.end() + int(match[1])
    return symbol[match.end() : end], symbol[end:]


def demangle(symbol: str) -> str:
    """`_Z3sinDv4_f` as `sin(float4)`. Parameters that OpenCL C's built-ins never have stay mangled."""
    if scoped := _SCOPED.match(symbol):
        return f"{_scoped_name(symbol[scoped.end() :])} ({symbol})"
    name, mangled = split_symbol(symbol)
    if not mangled:
        return name
    try:
        return f"{name}({', '.join(parameter_types(symbol))})"
    except (KeyError, IndexError):
        return f"{name} ({symbol})"


def _scoped_name(text: str) -> str:
    """The names that a symbol of C++ starts with, up to any template's arguments."""
    names = []
    while match := _LENGTH.match(text):
        end = match.end() + int(match[1])
        names.append(text[match.end() : end])
        text = text[end:]
    if names and text[:1] in ("C", "D"):
        names.append(f"~{names[-1]}" if text[0] == "D" else names[-1])
    return "::".join(names)


def parameter_types(symbol: str) -> list[str]:
    return _Reader(split_symbol(symbol)[1]).parameters()


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._seen: list[str] = []

    def parameters(self) -> list[str]:
        types = []
        while self._text:
            types.append(self._type())
        return types

    def _type(self) -> str:
        qualifiers = []
        while (token := self._token()).startswith("CL") or token in _QUALIFIERS:
            qualifiers.append(_QUALIFIERS.get(token) or f"__{token[2:]}")
        bare = self._bare_type(token)
        return self._remember(" ".join([*qualifiers, bare])) if qualifiers else bare

    def _bare_type(self, token: str) -> str:
        if token == "P":
            return self._remember(f"{self._type()} *")
        if token == "R":
            return self._remember(f"{self._type()} &")
        if token == "_Atomic":
            return self._remember(f"atomic_{self._type()}")
        if token.startswith("Dv"):
            return self._remember(self._type() + token[2:-1])
        if token.startswith("S"):
            return self._seen[int(token[1:-1], 36) + 1 if token != "S_" else 0]
        if token.startswith(" "):
            return self._remember(_source_name(token[1:]))
        return _BASIC[token]

    def _token(self) -> str:
        """The next code. A type's own name comes behind a space, which tells it from the codes."""
        match = _TOKEN.match(self._text)
        if match is None:
            raise IndexError(self._text)
        end = match.end() + int(match["length"] or 0)
        word, self._text = self._text[match.end() : end], self._text[end:]
        if match["length"]:
            return word if match["vendor"] else f" {word}"
        return match[0]

    def _remember(self, name: str) -> str:
        self._seen.append(name)
        return name


def _source_name(name: str) -> str:
    if not name.startswith("ocl_"):
        return name.removeprefix("__clc_") if name.startswith("__clc_float8") else name
    base, _, access = name[4:].rpartition("_")
    return f"{_ACCESS[access]} {base}_t" if access in _ACCESS else f"{name[4:]}_t"
