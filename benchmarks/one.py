"""Time one contestant on one network, in this process: `python -m benchmarks.one eager cnn@64`."""

import itertools
import json
import resource
import statistics
import sys
import time

from .contestants import CONTESTANTS
from .networks import Network

SECONDS, ROUNDS = 1.0, 10


def measure(contestant, network):
    step, convert = CONTESTANTS[contestant](network)
    batches = itertools.cycle([(convert(x), convert(y)) for x, y in network.batches()])

    def run(count):
        start = time.perf_counter()
        for x, y in itertools.islice(batches, count):
            loss = step(x, y)
        loss = loss.item()  # waits for JAX, which works ahead
        return (time.perf_counter() - start) / count, loss

    first, _ = run(1)
    run(4)
    rough, loss = run(15)
    times = [run(max(3, round(SECONDS / ROUNDS / rough)))[0] for _ in range(ROUNDS)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return {"step": statistics.median(times), "first": first, "loss": loss, "memory": megabytes}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], Network(sys.argv[2]))))
