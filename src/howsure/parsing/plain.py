"""A reply as an application's user should read it."""

import re
from itertools import zip_longest

from howsure.parsing.tags import TAG
from howsure.parsing.thinking import without_thinking

_NUMBER = re.compile(r"\A[ \t]*[\d./%]*")


def without_tags(reply: str) -> str:
    """Without thinking, the stated confidence, or the tags around the answer."""
    text = without_thinking(reply)
    tags = list(TAG.finditer(text))
    pieces = [text[: tags[0].start()] if tags else text]
    for tag, following in zip_longest(tags, tags[1:]):
        piece = text[tag.end() : following.start() if following else None]
        if tag["name"].lower() == "confidence" and not tag["closing"]:
            # Left open, it takes only its number, as what follows may be the reply itself.
            piece = "" if following and following["closing"] else _NUMBER.sub("", piece)
        if piece:
            would_run_together = pieces[-1][-1:].strip() and piece[0].isalnum()
            pieces.append(f" {piece}" if would_run_together else piece)
    return "".join(pieces).strip()
