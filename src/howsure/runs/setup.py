"""The models, prompts and sampling that a run's replies and its calibrator belong to."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from howsure.data.chats import chat_form
from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.models.adapter import Adapter
from howsure.models.address import Address
from howsure.models.http.dialect import Dialect
from howsure.models.protocol import Reply, Request
from howsure.prompts import Prompting

FEWEST_OF_A_FORM = 20


class Identity(BaseModel):
    """All that is known of which model it is."""

    address: Address
    fingerprint: str | None = None
    served_by: list[str] = []  # the server's own names for the model
    learned: dict[str, Any] = {}

    @property
    def is_local(self) -> bool:
        return self.address.base_url is None

    @property
    def label(self) -> str:
        """Local models are told apart by their weights, which may move to another folder."""
        if self.is_local:
            return f"{self.fingerprint} {self.address.precision}"
        return f"{self.address.name} at {self.address.base_url}"

    def difference_from(self, stored: "Identity") -> str | None:
        if self.label == stored.label:
            return None
        if self.address.precision != stored.address.precision and self.is_local == stored.is_local:
            return f"--precision {stored.address.precision}"
        if self.address == stored.address:
            return f"other weights or another chat template than {self.address.name} has now"
        return f"the model {stored.address.name if stored.is_local else stored.label}"

    def learn(self, reply: Reply, learned: dict[str, Any]) -> bool:
        """Add what one connection has found out. True if any of it is news."""
        served_by = list(dict.fromkeys(filter(None, [*self.served_by, reply.served_by])))
        if learned != self.learned:
            learned = Dialect.of(learned).merged(Dialect.of(self.learned)).learned
        is_news = (learned, served_by) != (self.learned, self.served_by)
        if is_news:
            self.learned, self.served_by = learned, served_by
        return is_news

    def check_server(self, reply: Reply) -> None:
        """Refuse a reply from another model under the same name, such as an alias that moved."""
        if self.served_by and reply.served_by and reply.served_by not in self.served_by:
            raise HowsureError(
                f"The server now answers as '{reply.served_by}', but this run belongs to "
                f"'{self.served_by[0]}'. Serve that model again, or make a new run for this one."
            )


class Setup(BaseModel):
    model: Identity
    second: Identity | None = None
    adapter: Adapter | None = None
    prompting: Prompting
    supplied: bool = False  # whether questions come with their responses
    chat_forms: list[str] = [""]  # the kinds of chat that its questions were part of

    @property
    def identities(self) -> list[Identity]:
        return [self.model, self.second] if self.second else [self.model]

    def note_chats(self, questions: Sequence[Question]) -> None:
        """A handful of rows doesn't calibrate their kind."""
        forms = Counter(chat_form(question.context) for question in questions)
        enough = min(FEWEST_OF_A_FORM, len(questions) / 5)
        self.chat_forms = sorted(form for form, rows in forms.items() if rows >= enough)

    def key_variable(self, identity: Identity) -> str:
        """Unless it is OpenAI's. One server's key never goes to another."""
        same_server = identity.address.base_url == self.model.address.base_url
        return "HOWSURE_API_KEY" if same_server else "HOWSURE_SECOND_API_KEY"

    def asked(self, request: Request) -> Identity:
        return self.second if self.second and request.prefers_second_model else self.model

    def part(self, request: Request) -> str:
        """Names the model in the store. A run may try one second opinion after another."""
        if self.adapter and request.for_adapter:
            return f"adapter {self.adapter.digest} {self.model.label}"
        asked = self.asked(request)
        return "answerer" if asked is self.model else f"second {asked.label}"

    def difference_from(self, stored: "Setup") -> str | None:
        """What `stored` has that this doesn't, in words that follow "was made with"."""
        if self.prompting.style != stored.prompting.style:
            return "another prompt style"
        if self.prompting.temperature != stored.prompting.temperature:
            return f"temperature {stored.prompting.temperature:g}"
        if self.prompting.temperature and self.prompting.seed != stored.prompting.seed:
            return f"--seed {stored.prompting.seed}"
        if self.prompting.temperature and self.prompting.top_p != stored.prompting.top_p:
            return f"--top-p {stored.prompting.top_p:g}"
        if self.prompting.system != stored.prompting.system:
            return "another --system" if stored.prompting.system else "no --system"
        if self.supplied != stored.supplied:
            return "supplied responses" if stored.supplied else "the model's own responses"
        return self.model.difference_from(stored.model)
