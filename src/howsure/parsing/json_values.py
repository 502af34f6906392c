"""Values of a JSON reply, found by key so that fences, prose and a missing end do no harm."""

import json
import re
from contextlib import suppress

from howsure.parsing.spans import Found, between

_KEY = re.compile(r"""["']([\w ()-]{1,40})["']\s{0,20}:\s{0,20}""")
_VALUE = re.compile(
    r""""(?P<double>(?:[^"\\]|\\.)*+)"|'(?P<single>[^'\n]*+)'|"""
    r"(?P<bare>\[[^\[\]]*+\]|[\w.+%/-]++)",
    re.DOTALL,
)


class JsonValues:
    """The last value of each key, regardless of case, spaces and underscores."""

    def __init__(self, text: str) -> None:
        self._text = text
        opening = text.find("{")
        keys = _KEY.finditer(text, opening) if opening >= 0 else ()
        self._starts = {_plain(key[1]): key.end() for key in keys}

    def get(self, *keys: str) -> Found | None:
        """The value of the first key that is present: empty if it is null or cut short."""
        start = next((self._starts[key] for key in map(_plain, keys) if key in self._starts), None)
        if start is None:
            return None
        value = _VALUE.match(self._text, start)
        if value is None or value["bare"] in ("null", "None"):
            return Found("", start, start)
        found = between(self._text, *value.span(value.lastgroup or 0))
        if value["double"]:
            with suppress(ValueError):  # LaTeX with single backslashes stays as written.
                if not re.search(r"(?<!\\)\\(?:frac|boxed|text|times|beta|theta)", found.text):
                    # An escape may be half of a surrogate pair, which no file could hold.
                    text = json.loads(value[0], strict=False).encode(errors="replace").decode()
                    return found._replace(text=text.strip())
        return found


def _plain(key: str) -> str:
    return key.lower().replace("_", "").replace(" ", "")
