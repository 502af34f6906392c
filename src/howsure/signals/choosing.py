"""Which signals a run gathers."""

from collections.abc import Iterable

from howsure.calibration.scorer import COLUMNS_READ
from howsure.errors import HowsureError
from howsure.signals.introspection import INTROSPECTION
from howsure.signals.probe import PROBE
from howsure.signals.protocol import Signal
from howsure.signals.reflected import REFLECTED
from howsure.signals.samples import SAMPLES
from howsure.signals.second_opinion import SECOND_OPINION
from howsure.signals.stated import STATED
from howsure.signals.tokens import TOKENS
from howsure.signals.verify import VERIFY

SIGNALS = (STATED, REFLECTED, TOKENS, PROBE, VERIFY, SAMPLES, SECOND_OPINION, INTROSPECTION)


def choose_signals(
    names: Iterable[str] | None,
    *,
    method: str,
    local: bool,
    supplied: bool,
    second_model: bool,
    adapter: bool = False,
) -> tuple[Signal, ...]:
    lacking = {}
    if not local:
        lacking[PROBE] = "reads hidden states, which no server gives. Use a local model"
    if not local and supplied:
        lacking[TOKENS] = "can't be had from a server for a supplied response. Use a local model"
    if not second_model:
        lacking[SECOND_OPINION] = "needs another model. Name it with --second-model"
    if not adapter:
        lacking[INTROSPECTION] = "needs an adapter from `introspect train`. Name it with --adapter"

    if names is None:
        usual = [STATED, REFLECTED, TOKENS, PROBE, SECOND_OPINION, INTROSPECTION]
        if supplied and not local:
            usual.remove(STATED)
        elif COLUMNS_READ.get(method) == 1:
            usual.remove(REFLECTED)
        signals = tuple(signal for signal in usual if signal not in lacking)
    else:
        signals = _named(names)
    if absent := [signal for signal in signals if signal in lacking]:
        raise HowsureError(f"The signal {absent[0].name} {lacking[absent[0]]}, or leave it out.")
    if second_model and SECOND_OPINION not in signals:
        raise HowsureError("--second-model serves the signal second_opinion. Add it to --signals.")
    if adapter and INTROSPECTION not in signals:
        raise HowsureError("--adapter serves the signal introspection. Add it to --signals.")
    if sum(len(signal.columns) for signal in signals) < COLUMNS_READ.get(method, 1):
        raise HowsureError(f"The method {method} needs two signals, such as stated,reflected.")
    return signals


def signals_behind(columns: Iterable[str]) -> tuple[Signal, ...]:
    """In the order of their first columns."""
    owners = {column: signal for signal in SIGNALS for column in signal.columns}
    return tuple(dict.fromkeys(owners[column] for column in columns))


def _named(names: Iterable[str]) -> tuple[Signal, ...]:
    known = {signal.name: signal for signal in SIGNALS}
    spelled = (name.strip().lower().replace("-", "_") for name in names)
    wanted = list(dict.fromkeys(filter(None, spelled)))
    unknown = [name for name in wanted if name not in known]
    if unknown or not wanted:
        problem = f"There is no signal '{unknown[0]}'" if unknown else "No signal was named"
        raise HowsureError(f"{problem}. Choose among {', '.join(known)}.")
    return tuple(known[name] for name in wanted)
