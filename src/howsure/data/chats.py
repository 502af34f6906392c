"""Questions that are logged as a list of chat messages."""

import ast
import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from howsure.data.cells import SEQUENCES
from howsure.data.values import clean_text

_OPENS_A_LIST_OF_OBJECTS = re.compile(r"""\s*\[\s*\{\s*["']""")
_HISTORY = re.compile(r"(?:\A|(?<=\n\n))(?:System|Developer|User|Assistant): .*", re.DOTALL)
_TURN_STARTS = re.compile(r"^(?:User|Assistant): ", re.MULTILINE)


class Chat(NamedTuple):
    question: str
    history: str | None = None
    response: str | None = None


def read_chat(cell: object) -> Chat | None:
    """The last user turn, what came before it, and any reply after it. None if it is no chat."""
    messages = _written_list(cell) if isinstance(cell, str) else cell
    if not isinstance(messages, SEQUENCES) or not len(messages):
        return None
    if not all(isinstance(each, Mapping) and "role" in each for each in messages):
        return None
    turns = [(str(each["role"]).lower(), _text(each.get("content"))) for each in messages]
    last = max((i for i, (role, _) in enumerate(turns) if role == "user"), default=None)
    if last is None:
        return Chat("")
    *later, (role, text) = turns[last:]
    # What a tool returned after the question is context for the response.
    before = [*turns[:last], *later[1:]]
    history = "\n".join(f"{role.capitalize()}: {text}" for role, text in before if text)
    return Chat(turns[last][1], history or None, text if role == "assistant" else None)


def chat_form(context: str | None) -> str:
    """Equal for questions that follow the same logged system prompt, and earlier turns or none."""
    history = _HISTORY.search(context or "")
    system, *turns = _TURN_STARTS.split(history[0]) if history else [""]
    words = system.split()[1:]
    digest = hashlib.blake2b(ascii(words).encode(), digest_size=6).hexdigest() if words else ""
    return f"{digest}{'+turns' if turns else ''}"


def _written_list(text: str) -> Any:
    """As JSON, or as pandas writes a list into a CSV file."""
    if _OPENS_A_LIST_OF_OBJECTS.match(text):
        for read in (json.loads, ast.literal_eval):
            try:
                return read(text.strip())
            except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                continue
    return None


def _text(content: object) -> str:
    if isinstance(content, SEQUENCES):
        parts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
        return "\n".join(filter(None, map(clean_text, parts)))
    return clean_text(content) or ""
