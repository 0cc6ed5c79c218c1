// Run by build.py, in Node: `node pages.js COURSE.json FOLDER`. It writes the index and each lesson
// as static HTML, with formulas as MathML, so the text shows before any script has loaded.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { Marked } from "marked";
import temml from "temml";

const read = (name) => readFileSync(new URL(name, import.meta.url), "utf8");
const escaped = (text) => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt()};`);
const filled = (name, values) => read(name).replace(/{{(\w+)}}/g, (_, key) => values[key]);
const [source, folder] = process.argv.slice(2);
const { wheel, lessons } = JSON.parse(readFileSync(source, "utf8"));
const [policy] = read("../index.html").match(/<meta http-equiv="Content-Security-Policy"[^>]*>/);

const formula = {
  name: "formula",
  level: "inline",
  start: (text) => text.indexOf("$"),
  tokenizer(text) {
    const [raw, fence, tex, stop] = text.match(/^(\$\$?)([^$]+)\1([,.:;?]?)/) ?? [];
    return raw && { type: "formula", raw, tex, stop, displayMode: fence === "$$" };
  },
  // A narrow screen may break a line between two formulas, but not before a full stop.
  renderer({ tex, stop, displayMode }) {
    const math = (part) => temml.renderToString(part, { displayMode, throwOnError: true });
    if (!displayMode) return `<span class="inline">${math(tex)}${stop}</span>`;
    const parts = tex.includes("\\begin") ? [tex] : tex.split("\\qquad");
    return `<span class="display">${parts.map((x) => `<span>${math(x)}</span>`).join("")}${stop}</span>`;
  },
};
const markdown = new Marked({
  extensions: [formula],
  renderer: { html: ({ text }) => escaped(text) },
  // A line of a formula may start with + or -, which Markdown would take for a list.
  hooks: { preprocess: (text) => text.replace(/\$\$[^$]+\$\$/g, (x) => x.replaceAll("\n", " ")) },
});

// An answer is saved under its exercise's number, and an edit to any other cell under a hash of
// that cell. So both stay in the right place when a new version of the lesson moves the cells.
function body({ cells }) {
  let number = 0, exercises = 0;
  return cells.map(({ kind, text }) => {
    if (kind === "markdown") return `<div class="prose">${markdown.parse(text)}</div>`;
    const isExercise = kind === "exercise";
    const key = isExercise ? ++exercises : createHash("sha256").update(text).digest("hex").slice(0, 8);
    const action = isExercise ? "Check" : "Run";
    return filled("cell.html", { kind, key, action, number: ++number, code: escaped(text) });
  }).join("\n");
}

function entry({ name, number, title, cells }) {
  const dots = cells.filter(({ kind }) => kind === "exercise")
    .map((_, i) => `<i role="img" data-key="${name}/${i + 1}"></i>`);
  return `<li><a href="${name}.html"><b>${number}</b><span>${title}</span>${dots.join("")}</a></li>`;
}

function link(lesson, rel, word) {
  const [href, title] = lesson ? [`${lesson.name}.html`, lesson.title] : ["./", "All lessons"];
  return `<a rel="${rel}" href="${href}"><small>${word}</small>${title}</a>`;
}

function write(name, title, main) {
  writeFileSync(`${folder}/${name}.html`, filled("page.html", { policy, title, main }));
}

mkdirSync(folder, { recursive: true });
for (const lesson of lessons) {
  const [, number, title] = lesson.cells[0].text.match(/^# (\d+)\. (.*)/);
  Object.assign(lesson, { number, title: escaped(title) });
}
lessons.forEach((lesson, i) => write(lesson.name, lesson.title, filled("lesson.html", {
  name: lesson.name,
  wheel,
  body: body(lesson),
  links: link(lessons[i - 1], "prev", "Back") + link(lessons[i + 1], "next", "Next"),
  notebook: JSON.stringify(lesson.notebook).replaceAll("<", "\\u003c"),
})));
write("index", "Backpropagation, step by step", filled("index.html", {
  wheel, count: lessons.length, first: lessons[0].name, entries: lessons.map(entry).join("\n"),
}));
// launch.js looks for the worker beside the page.
writeFileSync(`${folder}/worker.js`, 'import "../worker.js";\n');
