"""Time one contestant on one program, in this process: `python -m benchmarks.one eager lenet`."""

import json
import resource
import statistics
import sys
import time

from .contestants import CONTESTANTS

SECONDS, ROUNDS = 0.6, 10


def job_and_subject(program):
    """A program is "JOB:SUBJECT", or only a network to train."""
    job, _, subject = program.rpartition(":")
    return job or "train", subject


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure(contestant, program, clock=time.perf_counter):
    step = CONTESTANTS[contestant](*job_and_subject(program))

    def run(count):
        start = clock()
        for _ in range(count - 1):
            step()  # a loss that was kept would keep its graph
        result = step()
        result = float(result.sum().item() if hasattr(result, "sum") else result)  # JAX is async
        return (clock() - start) / count, result

    before = peak_megabytes()
    first, _ = run(1)
    run(3)
    rough, result = run(6)
    times = [run(max(2, round(SECONDS / ROUNDS / rough)))[0] for _ in range(ROUNDS)]
    memory = {"memory": peak_megabytes(), "added": peak_megabytes() - before}
    return {"step": statistics.median(times), "first": first, "result": result, **memory}


if __name__ == "__main__":
    clock = time.process_time if "--cpu" in sys.argv else time.perf_counter
    print(json.dumps(measure(sys.argv[1], sys.argv[2], clock)))
