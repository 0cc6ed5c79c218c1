// The student's edits, as {code, verdict}. Each cell has a storage key of its own, so two tabs
// never overwrite each other's work on different cells.
import { $ } from "../dom.js";

const PREFIX = "tinygrad-ce course/";
const unsaved = new Map(); // what the storage refused

export function saved(key) {
  if (unsaved.has(key)) return unsaved.get(key);
  try {
    const answer = JSON.parse(localStorage.getItem(PREFIX + key));
    return typeof answer?.code === "string" ? answer : null;
  } catch {
    return null;
  }
}

/** An `answer` of null forgets the edit. What was refused before is tried again. */
export function save(key, answer) {
  unsaved.set(key, answer);
  for (const [name, value] of unsaved) {
    try {
      if (value) localStorage.setItem(PREFIX + name, JSON.stringify(value));
      else localStorage.removeItem(PREFIX + name);
      unsaved.delete(name);
    } catch {
      // It stays in `unsaved`.
    }
  }
  $("#unsaved").hidden = !hasUnsaved();
}

const hasUnsaved = () => [...unsaved.values()].some(Boolean);
addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());
