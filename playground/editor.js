// The code editor, which shows each error and finding under its line.
import {
  defaultKeymap, history, historyKeymap, indentWithTab, isolateHistory,
} from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, WidgetType, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { element } from "./dom.js";

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--forward)", fontWeight: 600 },
  { tag: [tags.number, tags.bool], color: "var(--backward)" },
  { tag: tags.string, color: "var(--string)" },
  { tag: tags.comment, color: "var(--faint)", fontStyle: "italic" },
]);
const setMarks = StateEffect.define();
const marks = StateField.define({
  create: () => Decoration.none,
  update: (old, edit) => edit.effects.find((e) => e.is(setMarks))?.value ?? old.map(edit.changes),
  provide: (field) => EditorView.decorations.from(field),
});

export const remarkNode = ({ kind, title, text }) =>
  element("div", { className: `remark ${kind}` }, element("b", {}, title), text);

class Remark extends WidgetType {
  constructor(remark) {
    super();
    this.remark = remark;
  }
  toDOM() {
    return remarkNode(this.remark);
  }
}

export function createEditor(parent, { onEdit, onRun }) {
  const run = { key: "Mod-Enter", run: () => (onRun(), true) };
  const view = new EditorView({ parent }), extensions = [
    python(), syntaxHighlighting(colours), indentUnit.of("    "), lineNumbers(), history(), marks,
    keymap.of([run, indentWithTab, ...defaultKeymap, ...historyKeymap]), EditorView.lineWrapping,
    EditorView.contentAttributes.of({ "aria-label": "Program. Escape and then Tab leaves it." }),
    EditorView.updateListener.of((update) => update.docChanged && onEdit()),
    EditorView.theme({ ".cm-line": { paddingLeft: "9ch", textIndent: "-8ch" } }), // wrapped lines
  ];
  let shown = [];
  return {
    get code() {
      return view.state.doc.toString();
    },
    set code(insert) {
      const changes = { from: 0, to: view.state.doc.length, insert };
      view.dispatch({ changes, annotations: isolateHistory.of("full") });
    },
    /** Unlike setting `code`, this is not an edit, and it starts a new undo history. */
    load: (doc) => view.setState(EditorState.create({ doc, extensions })),
    /** Shows [{kind, title, text, line}]. One that has no line goes at the end, and marks no line. */
    mark(remarks) {
      if (JSON.stringify(remarks) === JSON.stringify(shown)) return;
      const { doc } = view.state, isNew = remarks[0]?.title !== shown[0]?.title;
      const lines = remarks.map(({ line }) => doc.line(Math.min(line || Infinity, doc.lines)));
      shown = remarks;
      const ranges = remarks.flatMap((remark, i) => [
        remark.line ? Decoration.line({ class: remark.kind }).range(lines[i].from) : [],
        Decoration.widget({ widget: new Remark(remark), block: true, side: 1 }).range(lines[i].to),
      ].flat());
      view.dispatch({ effects: setMarks.of(Decoration.set(ranges, true)) });
      // Scroll the editor alone: on a phone, the page must stay on the picture.
      if (lines.length && isNew) requestAnimationFrame(() => {
        const { top } = view.lineBlockAt(Math.min(lines[0].from, view.state.doc.length));
        view.scrollDOM.scrollTop = top - view.scrollDOM.clientHeight / 3;
      });
    },
  };
}
