// The list of saved programs. Each is {name, time, settings, code} under a key of its own in the
// browser's storage, so that no tab writes over the work of another.
import { program } from "./programs.js";
import { CHOICES, valid } from "./settings.js";

const PREFIX = `tinygrad_ce ${location.pathname.replace(/index\.html$/, "")}`;
const VISITED = "tinygrad_ce-visited";
const unstored = new Map(); // what the storage refused. It lasts until the tab is closed.
let current = null; // the program that this tab's edits go to, as this tab last saw it

function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

const read = (key) => unstored.get(key) ?? attempt(() => {
  const { name = "Earlier program", time = 0, ...work } = JSON.parse(localStorage.getItem(key));
  return { key, name: String(name), time: Number(time), ...valid(work) };
});

/** Returns a message if the storage refuses. */
export function write({ key, ...entry }) {
  try {
    localStorage.setItem(key, JSON.stringify(entry));
    unstored.delete(key);
  } catch (error) {
    unstored.set(key, { key, ...entry });
    const why = error.name === "QuotaExceededError" ? "full" : "blocked";
    return `This browser's storage is ${why}, so your program is not saved. `
      + "Download it before you leave.";
  }
}

export function remove(key) {
  unstored.delete(key);
  attempt(() => localStorage.removeItem(key));
}

/** The newest comes first. */
export function list() {
  const keys = new Set([...unstored.keys(), ...attempt(() => Object.keys(localStorage)) ?? []]);
  const own = [...keys].filter((key) => `${key} `.startsWith(`${PREFIX} `));
  return own.map(read).filter(Boolean).sort((a, b) => b.time - a.time || a.key.length - b.key.length);
}

/** Sends this tab's next edits to `entry`, or to a new program if it is not in the list. */
export function select(entry) {
  current = entry.key ? entry : null;
  const place = JSON.stringify({ key: entry.key, settings: entry.settings });
  attempt(() => sessionStorage.setItem(PREFIX, place));
}

/** What this tab showed before a reload, or else the newest program. It may have no code. */
export function last() {
  const place = attempt(() => JSON.parse(sessionStorage.getItem(PREFIX)));
  const entry = place?.key && read(place.key);
  return entry || attempt(() => valid({ code: "", ...place })) || list()[0];
}

/** Code with other data, or with few of the controls' lines, is named by its opening comment. */
function nameOf({ settings, code }) {
  const { puzzle, data } = settings, written = program(settings);
  const name = puzzle === "none" ? CHOICES.data.get(data) : `Bug ${CHOICES.puzzle.get(puzzle)}`;
  if (code === written) return name;
  const lines = written.split("\n").filter(Boolean), own = new Set(code.split("\n"));
  const hasData = own.has(lines.find((line) => line.startsWith("points")));
  if (hasData && lines.filter((line) => own.has(line)).length >= lines.length / 2) {
    return `${name}, edited`;
  }
  return code.match(/^\s*# *(\w.{0,59})/)?.[1] ?? "My program";
}

/** Saves in place, unless another tab has changed that program. Returns as `write` does. */
export function save(work, name = nameOf(work), time = Date.now()) {
  const stored = current && read(current.key), isOwn = stored && stored.code === current.code;
  const twin = !isOwn && list().find(({ key, code }) => code === work.code && !unstored.has(key));
  const key = `${PREFIX} ${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
  const isRenamed = isOwn && stored.name !== nameOf(stored);
  const place = { key: isOwn ? stored.key : key, name: isRenamed ? stored.name : name };
  select(twin || { ...place, ...work, time });
  if (!twin) return write(current);
  current = null; // It is in the list already, and the next edit must not change that one.
}

export function isFirstVisit() {
  const isFirst = !attempt(() => localStorage.getItem(VISITED)) && !list().length;
  attempt(() => localStorage.setItem(VISITED, "yes"));
  return isFirst;
}

// When another tab edits the program that this one shows, both versions are kept.
addEventListener("storage", ({ key, newValue }) => {
  if (key !== current?.key || !newValue) return;
  const { settings, code, name, time } = current;
  if (read(key)?.code !== code) save({ settings, code }, name, time);
});
addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());
