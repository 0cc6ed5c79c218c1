// The page's side of the worker: it starts and stops Python, and notices a program that is stuck.
import { startWorker } from "./launch.js";

const STUCK_MS = 4000, PAUSE_MS = 1500;

/** `on` has one handler for each type of message, and `change` for any change of state. */
export function connect(on) {
  let worker, waiting, onRest, timer, progress, turns = 0;
  const python = { send: (type, rest) => worker.postMessage({ type, ...rest }) };

  function update(changes) {
    Object.assign(python, { stuck: false }, changes);
    clearTimeout(timer);
    if (python.state !== "running") onRest?.(true);
    else if (python.ready && !python.stuck) timer = setTimeout(update, STUCK_MS, { stuck: true });
    on.change(python);
  }
  function receive({ data }) {
    if (data.type === "state") update({ state: data.state });
    if (data.type === "failed") update({ state: "idle", failed: true });
    if (data.type === "ready") {
      update({ ready: true });
      if (waiting) python.run(...waiting);
    }
    const steps = data.type === "frame" ? String(data.models.map(({ step }) => step)) : progress;
    if (steps !== progress) update({});
    progress = steps;
    if (Object.hasOwn(on, data.type)) on[data.type](data);
  }

  python.restart = () => {
    worker?.terminate();
    worker = Object.assign(startWorker(), { onmessage: receive });
    worker.onerror = () => receive({ data: { type: "failed", message: "Python did not start." } });
    waiting = null;
    update({ state: "idle", ready: false, failed: false });
  };
  python.run = (code, paused) => {
    waiting = python.ready ? null : [code, paused];
    if (python.ready) python.send("run", { code, paused });
    update({ state: "running", playing: !paused });
  };
  /** `command` is "resume" or "step". */
  python.advance = (command) => {
    python.send(command);
    update({ state: "running", playing: command === "resume" });
  };
  /** `command` is "pause" or "end". Resolves to false if the program does not obey in time. */
  python.pause = async (command = "pause") => {
    if (waiting) python.run(waiting[0], true);
    if (waiting || python.state !== "running") return true;
    python.send(command);
    return new Promise((resolve) => setTimeout((onRest = resolve), PAUSE_MS, false));
  };
  /** Ends the last program, by force if necessary. Resolves to false if a later call took over. */
  python.end = async () => {
    const turn = ++turns, paused = await python.pause("end");
    if (turn !== turns) return false;
    if (!paused || python.failed) python.restart();
    waiting = null;
    update({ state: "idle" });
    return true;
  };
  python.restart();
  return python;
}
