// A lesson's page: the order in which its cells run, and its notebook.
import { $, element } from "../dom.js";
import { Cell } from "./cell.js";
import { kernel } from "./kernel.js";

let visits = 0;

function download(main, cells, wheel) {
  const notebook = JSON.parse($("#notebook").textContent);
  const [install, ...rest] = notebook.cells.filter((cell) => cell.cell_type === "code");
  install.source = install.source.replace(main.dataset.wheel, () => wheel);
  rest.forEach((cell, i) => (cell.source = cells[i].code));
  const file = new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" });
  const href = URL.createObjectURL(file);
  element("a", { href, download: `${main.dataset.lesson}.ipynb` }).click();
}

/** Keeps a cell's buttons where they are on the screen, while the output above them grows. */
function holdInPlace(cell, main) {
  const place = () => $(".bar", cell.node).getBoundingClientRect().top;
  const top = place(), observer = new ResizeObserver(() => scrollBy(0, place() - top));
  observer.observe(main);
  for (const type of ["wheel", "pointerdown", "keydown", "popstate"]) {
    addEventListener(type, () => observer.disconnect(), { once: true, capture: true });
  }
}

export function openLesson(main, wheel) {
  const visit = ++visits, queue = [];
  const cells = [...main.querySelectorAll(".cell")].map((node, i) =>
    new Cell(node, main.dataset.lesson, () => request(cells[i])));

  /** Runs the cells above it that have not run. An exercise with an error stops no other cell. */
  async function runUpTo(target) {
    for (const cell of cells.slice(0, cells.indexOf(target) + 1)) {
      if (cell.hasRun && cell !== target) continue;
      const state = await cell.run(visit);
      if (state !== "stopped" && (state !== "error" || cell.isExercise)) continue;
      const cause = state === "error" ? "has an error. Fix it or reset it" : "was stopped";
      for (const waiting of queue.splice(1).concat(target)) {
        if (waiting !== cell) waiting.skip(`This cell did not run, because ${cell.name} ${cause}.`);
      }
      return;
    }
  }

  async function request(cell) {
    if (queue.includes(cell)) return;
    cell.show("waiting");
    holdInPlace(cell, main);
    if (queue.push(cell) > 1) return;
    for (main.ariaBusy = true; queue.length; queue.shift()) await runUpTo(queue[0]);
    main.ariaBusy = false;
  }

  $("#all").onclick = () => {
    for (const cell of cells) cell.ran = null;
    request(cells.at(-1));
  };
  $("#restart").onclick = () => (kernel.stop(), kernel.start());
  $("#download").onclick = () => download(main, cells, wheel);
  kernel.start();
  return {
    refresh: () => cells.forEach((cell) => cell.restore()),
    close: () => queue.length && kernel.stop(),
  };
}
