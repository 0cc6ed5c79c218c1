"""One recording: run the function on stand-ins, undo all that it did, and build its replay."""

import threading
from collections.abc import Callable
from typing import Any

from ..engine import mode
from ..engine.arrays import QUIET
from ..engine.lifetime import recent
from ..ops.random import Generator
from ..tracing.tape import Untraceable
from . import MISS
from .effects import Watch
from .naming import name_the_tensors
from .recorder import Recorder, bookmark, rewind
from .results import Results
from .source import Program
from .world import World

_one_at_a_time = threading.RLock()  # the stand-ins are put into the user's own objects


def record(
    function: Callable[..., Any], args: Any, options: Any, backend: str, integers: dict[str, Any]
) -> Any:
    """A function of (args, options) that does what `function` did, or returns MISS.

    `integers` is what earlier recordings learnt of which integers vary.
    """
    recorder = Recorder()
    world = World(recorder, integers)
    with _one_at_a_time, mode.set("grad_enabled", mode.grad_enabled):  # to be put back
        watch = Watch(recorder, world.reach)
        leases, recent.leases = recent.leases, ()  # this graph must not push out the user's
        try:
            function, args, options = world.enter(function, args, options)
            with watch, mode.set("recorder", recorder):
                result = function(*args, **options)
            results = Results(world, result)
        except Exception as error:
            if recorder.refusal is None and not isinstance(error, Untraceable):
                raise
            raise watch.explained(recorder.refusal or error) from None
        finally:
            recent.leases = leases
            world.restore()
            rewind(recorder.streams)

    name_the_tensors(recorder.nodes)
    program = Program(recorder.calls, results.outputs, recorder.owned)
    if backend == "numba":
        from .kernels import fused

        run, source = fused(program, recorder.numbers)
    else:
        run, source = program.built()
    run = _rewinding(run, list(recorder.streams)) if recorder.streams else run
    replay = _guarded(run, program, world, results)
    replay.source = source
    return replay


def _guarded(run: Callable[..., Any], program: Program, world: World, results: Results) -> Any:
    """Write the replay as one function: a call for each guard would cost more than the step.

    It reads like this, where c1 and c2 are objects of the recording:

        v1 = args[0]._array                     # fetch and guard
        if not (v1.shape == (32, 2)): return MISS
        out = c1(v1, …)                         # compute
        c2._array = out[0]                      # write back
    """
    script = world.script
    inputs = ", ".join(world.inputs[call] for call in program.inputs)
    call = f"out = {script.constant(QUIET)}.copy().run({script.constant(run)}, {inputs})"
    body = [
        "try:",
        *(f"    {line}" for line in script.lines),
        "except Exception:  # something is no longer there",
        "    return MISS",
        call,
        "if out is None: return MISS",
        *results.lines,
    ]
    text = "def replay(args, options):\n" + "".join(f"    {line}\n" for line in body)
    namespace = {**script.constants, "MISS": MISS}
    exec(compile(text, __file__ + ":replay", "exec"), namespace)
    return namespace.pop("replay")


def _rewinding(run: Callable[..., Any], generators: list[Generator]) -> Callable[..., Any]:
    """A replay that gives up must give its random numbers back."""

    def rewinding(*inputs: Any) -> Any:
        marks = {generator: bookmark(generator) for generator in generators}
        if (outputs := run(*inputs)) is None:
            rewind(marks)
        return outputs

    return rewinding
