"""Reading the answer and the confidence out of what a model wrote."""

from howsure.parsing.answer import stated_answer
from howsure.parsing.plain import without_tags
from howsure.parsing.reply import ParsedReply, parse_reply
from howsure.parsing.thinking import without_thinking

__all__ = ["ParsedReply", "parse_reply", "stated_answer", "without_tags", "without_thinking"]
