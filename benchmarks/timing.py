"""Times our way of doing a job beside its peers, and prints a Markdown row for each."""

import gc
import re
import time
from dataclasses import dataclass, field

MAX_RUNS, BUDGET_SECONDS = 3, 10


def read(*frames):
    """Build every row and column of each result, and write them nowhere."""
    for df in frames:
        df.write.format("noop").mode("overwrite").save()


@dataclass
class Bench:
    only: str = ""
    spark: object = None
    results: list = field(default_factory=list)
    timed: dict = field(default_factory=dict)

    def wants(self, job):
        return re.search(self.only, job) is not None

    def time(self, action):
        """The best of up to three runs. A contender that has used ten seconds stops early."""
        self.collect_garbage()
        times = []
        while len(times) < MAX_RUNS and sum(times) < BUDGET_SECONDS:
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
        return min(times)

    def _time_once(self, peer):
        if peer not in self.timed:
            self.timed[peer] = self.time(peer)
        return self.timed[peer]

    def collect_garbage(self):
        """Free earlier pins and shuffles, so that no contender pays for another's."""
        gc.collect()
        if self.spark is not None and "connect" not in type(self.spark).__module__:
            self.spark._jvm.System.gc()

    def compare(self, job, ours, peers, targets=None):
        """`targets` maps a peer to the least ratio of its time to ours."""
        if not self.wants(job):
            return
        seconds = self.time(ours)
        others = {name: self._time_once(peer) for name, peer in peers.items()}
        cells = []
        for name, taken in others.items():
            cell = f"{name} {taken:.3g} s ({taken / seconds:.2f}×"
            if (target := (targets or {}).get(name)) is not None:
                cell += (
                    f", target {target:.2f}×{'' if taken / seconds >= target else ' **missed**'}"
                )
            cells.append(cell + ")")
        print(f"| {job} | {seconds:.3g} s | {'; '.join(cells)} |", flush=True)
        self.results.append({"job": job, "ours": seconds, "peers": others})

    def note(self, job, text):
        print(f"| {job} | | {text} |", flush=True)
