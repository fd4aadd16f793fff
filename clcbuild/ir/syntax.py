"""The words of LLVM's text. A quoted string or a bracketed group is never looked into unless that is asked for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping

NAME = r'(?:[-\w.$]++|"[^"]*+")'
#: How the words start that say who can see a symbol.
LINKAGES = ("private", "internal", "available_externally", "linkonce", "weak", "dso_local", "hidden", "protected")

_OPENING, _CLOSING = frozenset("([{<"), frozenset(")]}>")
_BRACKETS = _OPENING | _CLOSING
_FLAT = r'[(\[{<][^"()\[\]{}<>]*+[)\]}>]'
_NESTED = r'[(\[{<](?:[^"()\[\]{}<>]++|' + _FLAT + r")*+[)\]}>]"
#: A word takes in its strings, and its groups to a depth of two. So most lines need no counting of brackets.
_TOKEN = re.compile(r'(?:ptr (?=addrspace\())?(?:[^"()\[\]{}<>\s,]++|"[^"]*"|' + _NESTED + r")++|\S")
#: Whatever can stand for something that is defined elsewhere. Strings are matched so that they are passed over.
_REFERENCE = re.compile(rf'([@%]{NAME}|[!#]\d+|addrspace\(\d+\)|"[^"]*")')
_SYMBOL = re.compile(rf'@({NAME})|"[^"]*"')
_BFLOAT = re.compile(rf'[@%!]{NAME}|"[^"]*"|\b(?:(bfloat)\b(?!:)|0xR(\w{{4}})|(nofpclass\([^)]*\) ?))')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")


def words(text: str) -> list[str]:
    """The words and commas outside all brackets."""
    found: list[str] = _TOKEN.findall(text)
    if _BRACKETS.isdisjoint(found):
        return found
    spans: list[list[int]] = []
    depth = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if depth or (spans and spans[-1][1] == match.start() and "," not in (token, text[match.start() - 1])):
            spans[-1][1] = match.end()
        else:
            spans.append([*match.span()])
        depth += (token in _OPENING) - (token in _CLOSING)
    if depth:
        raise ValueError(f"unbalanced brackets in {text[:80]!r}")
    return [text[start:end] for start, end in spans]


def fields(text: str) -> list[list[str]]:
    """The words of each item of a list that has commas between them."""
    found: list[list[str]] = [[]]
    for word in words(text):
        if word == ",":
            found.append([])
        else:
            found[-1].append(word)
    return found if found[0] else []


def inside(group: str) -> list[list[str]]:
    """The same for a list in brackets, which a packed struct has two pairs of."""
    return fields(group[2:-2] if group.startswith("<{") else group[1:-1])


def split_call(word: str) -> tuple[str, str]:
    """The two parts of `name(list)`, of which the second keeps its brackets."""
    at = word.index("(", word.index('"', word.index('"') + 1) if '"' in word[:2] else 0)
    return word[:at], word[at:]


def attribute_list(found: Iterable[str]) -> tuple[str, ...]:
    """Words as attributes, of which `align 4` and `section "name"` are one each."""
    joined: list[str] = []
    for word in found:
        if joined and joined[-1] in ("align", "section", "partition", "cc"):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return tuple(joined)


def attribute(attributes: Iterable[str], key: str) -> str | None:
    """The value in `key`, `key value`, `key(value)` or `"key"="value"`, or None if there is no such attribute."""
    for each in attributes:
        if each == key or each.startswith((f"{key} ", f"{key}(")):
            return each[len(key) + 1 : -1 if each.endswith(")") else None]
        if each.startswith(f'"{key}"'):
            return unquote(each[len(key) + 3 :])
    return None


def symbols(text: str) -> tuple[str, ...]:
    """The functions and variables that some text names."""
    return tuple(filter(None, dict.fromkeys(_SYMBOL.findall(text))))


def map_references(text: str, change: Callable[[str], str]) -> str:
    parts = _REFERENCE.split(text)
    parts[1::2] = map(change, parts[1::2])
    return "".join(parts)


def substituted(text: str, changes: Mapping[str, str]) -> str:
    if not any(old in text for old in changes):
        return text
    parts = _REFERENCE.split(text)
    return "".join(map(changes.get, parts, parts))


def bfloat_as_bits(text: str) -> str:
    """An integer may not have the attribute `nofpclass`. That is only a hint, so all of them go."""

    def change(found: re.Match[str]) -> str:
        kind, digits, hint = found.groups()
        if digits:
            return str(int.from_bytes(bytes.fromhex(digits), signed=True))
        return "i16" if kind else "" if hint else found[0]

    return _BFLOAT.sub(change, text)


def unescape(quoted: str) -> bytes:
    return _ESCAPE.sub(lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]), quoted.encode())


def unquote(name: str, errors: str = "replace") -> str:
    """The text of a name or a string."""
    return unescape(name.strip('"')).decode(errors=errors) if "\\" in name else name.strip('"')


def quote(text: str) -> str:
    """Text as IR writes a string."""
    raw = text.encode(errors="surrogateescape")
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in raw)
    return f'"{"".join(escaped)}"'


def affixed(name: str, prefix: str = "", suffix: str = "") -> str:
    """A longer name, in quotes if `name` is."""
    return f'"{prefix}{name[1:-1]}{suffix}"' if name.startswith('"') else f"{prefix}{name}{suffix}"
