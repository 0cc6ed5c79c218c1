// The course's index: which exercises are done, and the line that installs the package.
import { $ } from "../dom.js";
import { saved } from "./answers.js";

function refresh() {
  const dots = [...document.querySelectorAll(".lessons i")];
  for (const dot of dots) {
    const answer = saved(dot.dataset.key);
    dot.className = answer?.verdict === "right" ? "done" : answer ? "started" : "";
    dot.title = `Exercise ${dot.dataset.key.split("/")[1]}: ${dot.className || "not started"}`;
  }
  const open = dots.filter((dot) => dot.className !== "done");
  const latest = dots.findLastIndex((dot) => dot.className);
  const next = open.find((dot) => dots.indexOf(dot) >= latest) ?? open[0] ?? dots[0];
  const lesson = next.closest("a");
  $("#score").textContent = `${dots.length - open.length} of ${dots.length} exercises done`;
  $("#continue").href = lesson.href;
  $("#continue").textContent = `${latest < 0 ? "Start" : "Go on with"} lesson ${$("b", lesson).textContent}`;
}

export function openContents(main, wheel) {
  $("#install").textContent = `pip install ${wheel}`;
  $("#copy").onclick = ({ target }) => {
    getSelection().selectAllChildren($("#install"));
    // navigator.clipboard is missing on a classroom's plain http.
    if (document.execCommand("copy")) target.textContent = "Copied";
  };
  refresh();
  return { refresh, close() {} };
}
