// One cell of a lesson: its editor, its saved edits, its output and its mark.
import { $ } from "../dom.js";
import { createEditor } from "../editor.js";
import { save, saved } from "./answers.js";
import { kernel } from "./kernel.js";
import { addNote, addPicture, addText } from "./output.js";

const STATES = {
  waiting: "Waiting…", running: "Running…", ran: "Done", error: "Error", home: "For home",
  stopped: "Stopped", right: "✓ Right", wrong: "✗ Not yet", unanswered: "Not answered yet",
};

export class Cell {
  constructor(node, lesson, onRun) {
    this.node = node;
    this.key = `${lesson}/${node.dataset.key}`;
    this.name = node.getAttribute("aria-label");
    this.isExercise = node.matches(".exercise");
    this.original = $(".code", node).textContent;
    this.output = $(".output", node);
    $(".code", node).replaceChildren();
    this.editor = createEditor($(".code", node), { onEdit: () => this.edited(), onRun });
    this.restore();
    $(".run", node).onclick = onRun;
    $(".reset", node).onclick = () => this.reset();
    $(".code", node).addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !event.shiftKey) return;
      event.preventDefault();
      onRun();
    }, { capture: true });
  }

  get code() {
    return this.editor.code;
  }

  /** Whether today's Python has run this code to its end, or as far as a browser can. */
  get hasRun() {
    return this.ran?.code === this.code && this.ran.stops === kernel.stops;
  }

  show(state) {
    this.node.dataset.state = state ?? "";
    $(".state", this.node).textContent = STATES[state] ?? "";
    $(".reset", this.node).hidden = this.code === this.original && !this.beforeReset;
    $(".reset", this.node).textContent = this.beforeReset ? "Undo reset" : "Reset";
  }

  /** Takes what is saved, which another tab may have changed. */
  restore() {
    const { code, verdict } = saved(this.key) ?? { code: this.original };
    const isNew = code !== this.code;
    if (isNew) this.editor.load(code);
    if (isNew || verdict) this.show(verdict);
  }

  edited() {
    this.beforeReset = null;
    save(this.key, this.code === this.original ? null : { code: this.code });
    this.show(null);
  }

  reset() {
    const { code, beforeReset } = this;
    this.editor.code = beforeReset ?? this.original;
    this.beforeReset = beforeReset ? null : code;
    this.clear();
    this.show(null);
  }

  clear() {
    this.output.replaceChildren();
    this.editor.mark([]);
  }

  /** Says why the cell was not run. */
  skip(reason) {
    this.clear();
    addNote(this.output, reason);
    this.show(null);
  }

  /** Resolves to its new state. Cells with the same `visit` share their variables. */
  async run(visit) {
    const { code, output } = this;
    this.clear();
    this.show("running");
    const end = await kernel.run(`${visit}/${this.name}`, code, ({ text, picture }) =>
      picture ? addPicture(output, picture) : addText(output, text));
    const { error, home, stopped } = end, verdict = this.isExercise ? end.verdict : null;
    const state = stopped ? "stopped" : error ? "error" : home ? "home" : verdict ?? "ran";
    this.ran = stopped || error ? null : { code, stops: kernel.stops };
    if (stopped || home) addNote(output, stopped ?? home);
    if (error) addNote(output, `${error.place}${error.message}`);
    if (this.isExercise && state === "ran") {
      addNote(output, "Nothing was marked, since the line that sets verdict is gone. Reset brings it back.");
    }
    if (code !== this.code) return state; // It was edited while it ran, so the mark is not its own.
    if (error?.line) this.editor.mark([{ kind: "error", title: "", text: error.message, line: error.line }]);
    if (this.isExercise && !stopped && code !== this.original) save(this.key, { code, verdict });
    this.show(state);
    return state;
  }
}
