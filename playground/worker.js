// Runs the student's program in Python. Start it with `startWorker()` from launch.js, which gives
// a Worker. To stop a program, call `terminate()` and start another. Every message is {type, …}.
// A program can forge any message: all strings are untrusted text, and `html` may be shown only
// as the srcdoc of an <iframe sandbox="allow-scripts">. Numbers that are not finite come as null.
//
// The page sends (at any time; messages wait until Python is ready):
//   run {code, paused}      Forget the last program and start this one; this is also Reset. If
//                           paused, it stops at step 0, whose frame shows the first weights.
//   pause, resume, step     `step` runs one more pass of the training loop, and pauses. After the
//                           end, `step` and `resume` change nothing, and the answer is "ended".
//   end                     Drops a running program. The answer is "ended", with no last frame.
//   inside {model, point}   Indices into a frame's models, and into that model's points.
//   cell {id, code}         Runs one cell of a lesson. runner/cells.py lists its answers.
// The worker sends:
//   loading {text, fraction}, then ready {}. After failed {message}, at any time, start another.
//   state {state}           "running", "paused" or "ended"; a new frame comes before the last two.
//                           A program pauses by itself at its first loss that is not finite.
//   frame {models, findings, output, pictures}, about 15 a second. Each replaces the one before.
//     models: [{title, step, loss, isBatch, curve: [[step, loss]], accuracy: 0…1 or null, note,
//       layers: [{name, size}], points: [[x, y]], labels: [class], grid, sample, test, network}].
//       With no picture to draw, points is empty, grid is null and note says why.
//       grid is {box: [left, right, bottom, top], size, classes, p}; p[(row * size + column) *
//       classes + class] is a probability from 0 to 255, and row 0 is at the top. A layer's size is
//       the norm of its gradient.
//       sample: null, or a sentence to show if the points or the accuracy are of a random sample.
//       test: null, or {points, labels, loss, accuracy, curve: [[step, loss]]}, from the losses
//       that the program took under no_grad, on other data. points may be empty.
//       network: null, or {size, layers: [{name, weights, bias, grads, maps, hidden}]} for a chain
//       of dense layers on two inputs. weights[unit][input] and grads (of the last backward pass)
//       cover at most 8 units of each layer, and hidden counts the rest. maps[unit][row * size +
//       column] is the unit's output over grid.box, from -127 to 127. 127 stands for 1, or for
//       the unit's largest size if that is more.
//     pictures: [{svg} | {html}], the last 8 that the program showed; null if they did not change.
//       Show an svg only as an <img> with a data: URL. An html is a whole document.
//     findings: [{title, text, line | null}]; the line is the one to change, if that is known.
//     output: the end of all that was printed.
//   error {message, line | null, traceback}, and then a frame and the state "ended".
//   inside {html} or inside {message}.
// A loop cannot pause in a function that only a library calls, such as `forward`. A paused run then
// stays at step 0, with the finding "cannot pause", and `resume` starts it again. If such a loop
// neither trains nor prints, it sends nothing: offer Stop.
// The page's policy needs: script-src 'self' 'wasm-unsafe-eval'; worker-src 'self' blob:;
// connect-src 'self'. The stepper's iframe inherits it, and needs 'unsafe-inline' too.
import { instance as loadGraphviz } from "@viz-js/viz";
import { loadPyodide } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";

const MAX_MEMORY = 512 << 20;
const FORBIDDEN = `fetch XMLHttpRequest WebSocket WebSocketStream WebTransport EventSource Worker
  importScripts BroadcastChannel indexedDB caches navigator webkitRequestFileSystem
  webkitRequestFileSystemSync webkitResolveLocalFileSystemURL
  webkitResolveLocalFileSystemSyncURL`.split(/\s+/);
const folder = new URL(".", import.meta.url).href;
const progress = (text, fraction) => postMessage({ type: "loading", text, fraction });

// build.py defines SIZES, the length of each file, and LOCK, which describes Pyodide's build.
function downloads() {
  const total = Object.values(SIZES).reduce((a, b) => a + b);
  let received = 0;
  const download = async (name) => {
    const response = await fetch(folder + name);
    if (!response.ok) throw new Error(`${name} did not load (HTTP ${response.status})`);
    const reader = response.body.getReader();
    const parts = [];
    for (let part; !(part = await reader.read()).done; parts.push(part.value)) {
      received += part.value.length;
      progress("Downloading Python", 0.7 * Math.min(received / total, 1));
    }
    return new Blob(parts, { type: name.endsWith(".wasm") ? "application/wasm" : "" });
  };
  return Promise.all(Object.keys(SIZES).map(async (name) => [folder + name, await download(name)]));
}

// A request for too much memory then fails at once as a MemoryError, and the tab lives on.
function limitMemory() {
  const grow = WebAssembly.Memory.prototype.grow;
  WebAssembly.Memory.prototype.grow = function (pages) {
    if (this.buffer.byteLength + 65536 * pages > MAX_MEMORY) throw new RangeError("Out of memory");
    return grow.call(this, pages);
  };
}

// A policy covers requests, but not the storage that the worker shares with the page's origin.
function removeForbidden() {
  for (let scope = self; scope; scope = Object.getPrototypeOf(scope)) {
    for (const name of FORBIDDEN) delete scope[name];
  }
}

async function start() {
  const files = new Map(await downloads());
  self.fetch = async (url) => new Response(files.get(String(url))); // whatever the server's types
  limitMemory();
  progress("Starting Python", 0.7);
  const options = { indexURL: folder, lockFileContents: LOCK, createPyodideModule, jsglobals: {} };
  const [python, graphviz] = await Promise.all([loadPyodide(options), loadGraphviz()]);
  progress("Loading NumPy and tinygrad_ce", 0.85);
  const packages = await files.get(`${folder}packages.zip`).arrayBuffer();
  python.unpackArchive(packages, "zip", { extractDir: "/packages" });
  python.runPython("import sys; sys.path.append('/packages')");
  const send = (text) => postMessage(JSON.parse(text));
  const session = python.pyimport("runner.session").Session(send);
  const layout = (source, format) => graphviz.renderString(source, { format });
  python.pyimport("runner.rich").use_graphviz(layout);
  removeForbidden();
  postMessage({ type: "ready" });
  return session;
}

// Each slice of the program is a task of its own, so the page's messages arrive between them.
const slices = new MessageChannel();
let isScheduled = false;
let ready = start().catch(fail);

function fail(error) {
  ready = Promise.resolve();
  postMessage({ type: "failed", message: `Python has stopped: ${error?.message ?? error}` });
}

function withSession(action) {
  const act = (session) => {
    if (!session) return;
    action(session);
    if (session.state === "running" && !isScheduled) slices.port2.postMessage((isScheduled = true));
  };
  ready.then(act).catch(fail);
}

self.onmessage = ({ data }) => withSession((session) => session.receive(JSON.stringify(data)));
slices.port1.onmessage = () =>
  withSession((session) => {
    isScheduled = false;
    if (session.state === "running") session.advance();
  });
