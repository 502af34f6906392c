"""Spreading a job's calls over a Ray cluster. Only the modules in here import Ray."""

from importlib.util import find_spec

from howsure.errors import missing_extra
from howsure.runs.collecting import Collector, T
from howsure.runs.options import AskingOptions
from howsure.runs.station import Interviewer
from howsure.runs.store import Store


def collector_for(store: Store, asker: Interviewer[T], options: AskingOptions) -> Collector[T]:
    if not options.ray:
        return Collector(store, asker, options)
    if not find_spec("ray"):
        raise missing_extra("--ray", "ray")
    from howsure.runs.cluster.collecting import ClusterCollector

    return ClusterCollector(store, asker, options)
