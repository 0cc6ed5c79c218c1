// The course's Python. It runs one cell at a time, and runner/cells.py lists its replies.
import { $ } from "../dom.js";
import { startWorker } from "../launch.js";

const SLOW_MS = 6000;
const SLOW = "is still running. If it has a loop that cannot end, press Stop. Your code is kept.";
let worker, isReady, job, timer;

function report(text, { fraction, canStop = false } = {}) {
  $("#python").hidden = !text;
  $("#python p").textContent = text;
  $("#python progress").hidden = fraction === undefined;
  $("#python progress").value = fraction ?? 0;
  $("#stop").hidden = !canStop;
}

function send() {
  const { id, code } = job, name = id.split("/").at(-1);
  worker.postMessage({ type: "cell", id, code });
  report(`${name} is running…`, { canStop: true });
  timer = setTimeout(report, SLOW_MS, `${name} ${SLOW}`, { canStop: true });
}

function finish(end) {
  clearTimeout(timer);
  report("");
  job?.resolve(end);
  job = null;
}

function fail(message) {
  const advice = isReady ? "" : " Check your connection.";
  const text = `${message.replace(/\.$/, "")}.${advice} Your code is kept. Run a cell to try again.`;
  const wasIdle = !job;
  kernel.stop(text);
  if (wasIdle) report(text);
}

function receive({ data }) {
  if (data.type === "loading") report(`${data.text}…`, { fraction: data.fraction });
  if (data.type === "failed") fail(String(data.message));
  if (data.type === "ready") {
    isReady = true;
    if (job) send();
    else report("");
  }
  if (data.type !== "cell" || data.id !== job?.id) return;
  if (data.end) finish(data.end);
  else job.onOutput(data);
}

export const kernel = {
  /** How many times Python has lost its variables. */
  stops: 0,
  start() {
    if (worker) return;
    worker = Object.assign(startWorker(), { onmessage: receive });
    worker.onerror = () => fail("Python did not start");
    report("Loading Python…", { fraction: 0 });
  },
  /** Resolves to the reply's `end`, or to {stopped: message}. */
  run: (id, code, onOutput) => new Promise((resolve) => {
    job = { id, code, onOutput, resolve };
    kernel.start();
    if (isReady) send();
  }),
  stop(message = "Stopped. Your code is kept, and the next run starts Python again.") {
    worker?.terminate();
    worker = isReady = null;
    kernel.stops++;
    finish({ stopped: message });
  },
};
