// Makes the controls and the status line show the present state.
import { activity, lesson } from "./activities.js";
import { $ } from "./dom.js";
import { CHOICES } from "./settings.js";

const HINTS = {
  idle: "Press Play to run the program.",
  placing: "Click in the square to place points, and then press Play.",
  running: "Running.",
  paused: "Press Play to train, or Step to see the gradient flow back.",
  ended: "Finished.",
  stuck: "No training step has finished for a while. The loop may be endless. Press Stop.",
};
const CLICK = " Click a point to step through its backward pass.";

// A screen reader reads a status again after every write.
function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function about(remark, isCodeHidden) {
  const place = remark.line ? ` at line ${remark.line}` : "";
  if (remark.kind === "error") return `Error${place}. ${remark.text}`;
  if (isCodeHidden) return `Note: ${remark.text}`;
  return `Read the note${place || " under the code"}.`;
}

export function showControls(python, page) {
  const { settings, edited, hasPoints, pen, notice, unsaved, remarks, visible } = page;
  const { state, ready } = python, chosen = activity(settings), { text: task, isMet } = lesson(page);
  for (const name in CHOICES) $(`[name=${name}]`).value = settings[name];
  for (const name of ["rows", "noise"]) $(`[name=${name}]`).disabled = settings.data === "hand";
  for (const name of ["single", "overfit", "compare"]) $(`#${name}`).ariaPressed = name === chosen;
  $("[name=puzzle]").classList.toggle("chosen", chosen === "bug");
  $("#settings").hidden = chosen === "bug";
  $("#hint").hidden = visible.length === remarks.length;
  write($("#lesson"), task ?? "");
  $("#lesson").classList.toggle("met", Boolean(isMet));
  $("#stage").classList.toggle("placing", pen !== null);
  $("#pens").hidden = settings.data !== "hand";
  for (const button of $("#pens").children) button.ariaPressed = button.value === pen || null;
  $("#edited").hidden = !edited;
  $("#hide").textContent = $("#program").hidden ? "Show code" : "Hide code";
  $("#play").dataset.does = state === "running" && python.playing ? "Pause" : "Play";
  write($("#play"), $("#play").dataset.does);
  $("#stop").disabled = !ready || (state !== "running" && state !== "paused");
  $("progress").hidden = ready || python.failed;
  document.body.dataset.state = ready ? state : "loading";

  const remark = visible.find(({ kind }) => kind !== "lesson");
  const found = remark && about(remark, $("#program").hidden);
  const danger = (python.stuck && HINTS.stuck) || unsaved, alert = danger || notice || found;
  const phase = state === "running" && !python.playing ? "paused" : state;
  const hint = pen ? HINTS.placing : HINTS[phase] + (hasPoints && state !== "idle" ? CLICK : "");
  write($("#status"), alert || (ready ? hint : "Loading Python…"));
  $("#status").classList.toggle("alert", Boolean(alert));
  $("#status").classList.toggle("danger", Boolean(danger) || remark?.kind === "error");
}
