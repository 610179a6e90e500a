"""Every metric that is counted as requests pass. No label holds a subject."""

import os

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

RPC_SECONDS = Histogram("biomux_rpc_seconds", "Time to answer an RPC.", ["rpc", "code"], buckets=_SECONDS)
STAGE_SECONDS = Histogram("biomux_stage_seconds", "Time spent in a stage.", ["stage"], buckets=_SECONDS)
DECISIONS = Counter("biomux_decisions", "Final decisions.", ["operation", "outcome"])
UNUSABLE_CAPTURES = Counter(
    "biomux_unusable_captures", "Captures that gave no template.", ["trait", "reason"]
)
DROPPED_FRAMES = Counter("biomux_dropped_frames", "Frames passed over for a newer one.")
CACHE_READS = Counter("biomux_cache_reads", "Templates asked of Redis.", ["result"])
CACHE_ERRORS = Counter("biomux_cache_errors", "Redis calls that failed; SQL answered instead.")
ERRORS = Counter("biomux_errors", "Calls that ended in an error.", ["reason"])
FEED_MESSAGES = Counter("biomux_feed_messages", "Changes heard of through Redis.")
SEARCH_REPAIRS = Counter(
    "biomux_search_repairs", "Times that a shard in Redis was found to have lost writes."
)
INDEX_RESETS = Counter("biomux_index_resets", "Times that an index was read anew, as after a restore.")
UNREADABLE_ROWS = Gauge("biomux_unreadable_rows", "Rows that were set aside.", multiprocess_mode="livemax")
ERASURE_AGE = Gauge(
    "biomux_erasure_age_seconds",
    "Age of the oldest erasure whose bytes may remain.",
    multiprocess_mode="livemax",
)
SEARCH_LAG = Gauge(
    "biomux_search_lag_revisions",
    "How far the slowest shard in Redis is behind SQL.",
    ["gallery"],
    multiprocess_mode="livemax",
)
CPU_SECONDS = Counter("biomux_cpu_seconds", "CPU time of the workers.")
RESIDENT_BYTES = Gauge("biomux_resident_bytes", "Memory of the workers.", multiprocess_mode="livesum")
READY = Gauge("biomux_ready", "1 if every worker is ready.", multiprocess_mode="livemin")
QUEUE_LIMIT = Gauge("biomux_queue_limit", "Jobs that the queues hold at most.", multiprocess_mode="livesum")
MEMORY_HELD = Gauge("biomux_memory_held_bytes", "Of the memory budgets.", multiprocess_mode="livesum")
QUEUE_DEPTH = Gauge("biomux_queue_depth", "Jobs waiting or running.", multiprocess_mode="livesum")
OPEN_STREAMS = Gauge("biomux_open_streams", "Streams in progress.", multiprocess_mode="livesum")
TRAIT_READY = Gauge("biomux_trait_ready", "1 if the trait serves.", ["trait"], multiprocess_mode="livemin")
SCORE_DRIFT = Gauge(
    "biomux_score_drift",
    "Kolmogorov-Smirnov distance between the latest best scores of searches and the first since start-up.",
    ["gallery", "trait"],
    multiprocess_mode="livemax",
)
VERSION = Gauge(
    "biomux_version_info", "1, with the version as a label.", ["version"], multiprocess_mode="livemax"
)


def drop_series(gauge: Gauge, *labels: str) -> None:
    """With several workers a series can't be removed, only set to 0."""
    gauge.labels(*labels).set(0)
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        gauge.remove(*labels)
