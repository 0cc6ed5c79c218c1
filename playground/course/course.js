// Every page of the course starts here. A link to another of them replaces only <main>, so Python
// starts once for the whole course, and work that could not be saved stays in memory.
import "./course.css";
import { $ } from "../dom.js";
import { openContents } from "./contents.js";
import { kernel } from "./kernel.js";
import { openLesson } from "./lesson.js";

const folderOf = (address) => new URL(".", address).href;
let page, path;

function open() {
  const main = $("main"), wheel = new URL(`../${main.dataset.wheel}`, location).href;
  page = (main.dataset.lesson ? openLesson : openContents)(main, wheel);
  path = location.pathname;
}

async function load() {
  const address = location.href;
  const response = await fetch(address).catch(() => null);
  const text = response?.ok ? await response.text().catch(() => "") : "";
  if (address !== location.href) return;
  const next = new DOMParser().parseFromString(text, "text/html");
  if (!$("main[data-wheel]", next)) return location.reload(); // The browser then shows the cause.
  page.close();
  document.title = next.title;
  $("main").replaceWith($("main", next));
  open();
  $("main").focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  if (folderOf(link.href) !== folderOf(location)) return;
  event.preventDefault();
  if (link.href !== location.href) history.pushState(null, "", link.href);
  load();
});
addEventListener("popstate", () => location.pathname !== path && load());
for (const type of ["storage", "pageshow"]) addEventListener(type, () => page.refresh());
$("#stop").onclick = () => kernel.stop();
open();
