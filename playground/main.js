// Connects the controls, the editor, the panels and Python.
import "./style.css";
import { PRESETS, asRemarks } from "./activities.js";
import { showControls } from "./controls.js";
import { $, element } from "./dom.js";
import { createEditor, remarkNode } from "./editor.js";
import { fromFragment, toFragment } from "./links.js";
import { createPanel } from "./panel.js";
import { showLarge, showPictures } from "./pictures.js";
import { program } from "./programs.js";
import { connect } from "./python.js";
import { showSaved } from "./saved-dialog.js";
import * as saved from "./saved.js";
import { CHOICES, DEFAULTS, MAX_POINTS } from "./settings.js";

let settings = DEFAULTS, pen = null, ran = null, notice = "", unsaved = "", remarks = [], shown = [];
let isAsking = false, isStep = false, wantsHints = false;
const panels = [];
const isPlaying = () => python.state === "running" && python.playing;
const isEdited = () => editor.code !== program(settings);
const visibleRemarks = () => remarks.filter(({ isHint }) => wantsHints || !isHint);
const forgetLink = () =>
  location.hash && history.replaceState(null, "", location.pathname + location.search);

function tell(text) {
  notice = text;
  refresh();
}

function refresh(status = python) {
  const hasPoints = shown.some(({ points }) => points?.length);
  const hasFinished = status.state === "ended" && ran === editor.code && remarks[0]?.kind !== "error";
  const page = { settings, edited: isEdited(), hasPoints, pen, notice, unsaved, remarks };
  showControls(status, { ...page, visible: visibleRemarks(), result: hasFinished && shown[0] });
}

function draw(models) {
  shown = models;
  while (panels.length < models.length) {
    const index = panels.length;
    const onPick = (place, point) => (pen ? placePoint(place, point) : goInside(index, point));
    panels.push(createPanel(onPick));
    $("#panels").append(panels[index].node);
  }
  for (const { node } of panels.splice(models.length)) node.remove();
  $("#panels").classList.toggle("several", models.length > 1);
  models.forEach((model, i) => panels[i].draw(model, models, isStep));
}

function list(node, some) {
  const nodes = some.map(remarkNode), text = nodes.map((one) => one.textContent).join("");
  if (node.textContent !== text) node.replaceChildren(...nodes);
}

function mark(all) {
  remarks = all;
  const visible = visibleRemarks();
  list($("#notes"), visible.filter(({ line }) => !line));
  list($("#hints"), visible.filter(({ isHint }) => isHint));
  editor.mark(visible.filter(({ line }) => line));
  refresh();
}

function showFrame({ models, findings, output, pictures }) {
  if (ran === null) return; // it is from a run that is being replaced
  if (pictures) showPictures(pictures);
  draw(models.length ? models.slice(0, 3) : [{ note: "No model has been trained yet." }]);
  if ($("#output").textContent !== output) {
    $("#output").textContent = output;
    $("#output").scrollTop = $("#output").scrollHeight;
  }
  if (ran !== editor.code) return; // the lines may have moved
  const errors = remarks.filter(({ kind }) => kind === "error");
  mark([...errors, ...asRemarks(findings, settings, models)]);
}

/** Ends the last program and clears what it showed. Gives false if a later call took over. */
function clear() {
  [ran, isStep, notice, $("#output").textContent] = [null, false, "", ""];
  showPictures([]);
  draw([{}]);
  mark([]);
  return python.end();
}

async function run(paused) {
  if (settings.data === "hand" && !settings.points.length && !isEdited()) {
    return tell("There are no points yet. Choose a class, and click in the square.");
  }
  if (!(await clear())) return;
  pen = null;
  python.run((ran = editor.code), paused);
}

async function pause() {
  const paused = await python.pause();
  if (!paused) tell("This program cannot pause here. Press Stop to end it.");
  return paused;
}

function advance(command) {
  if (command === "step" && python.state === "ended" && ran === editor.code) {
    return tell("The run has ended, and its model is kept. Press Reset to start again.");
  }
  const isAlive = python.ready && ["paused", "running"].includes(python.state);
  if (!isAlive || ran !== editor.code) return run(command === "step");
  [notice, isStep] = ["", command === "step"];
  python.advance(command);
}

async function goInside(model, point) {
  if (point < 0) return;
  if (python.state === "idle" || !python.ready) return tell("Press Play or Step first.");
  if (!(await pause())) return;
  isAsking = true;
  python.send("inside", { model, point });
}

function showInside({ html, message }) {
  if (!isAsking) return; // a program must not open a window of its own
  isAsking = false;
  if (html) showLarge(`One point, with the weights of step ${shown[0].step}`, { html });
  else tell(message);
}

async function takePen(value) {
  if (!(await clear())) return;
  pen = value;
  const { points } = settings;
  draw([{ title: "My points", points, labels: points.map((point) => point[2]) }]);
  refresh();
}

function placePoint(place, nearest) {
  const { points } = settings;
  if (pen === "erase") return change({ points: points.filter((_, i) => i !== nearest) });
  if (points.length >= MAX_POINTS) return tell(`You can place at most ${MAX_POINTS} points.`);
  change({ points: [...points, [...place, Number(pen)]] });
}

async function change(changes, play = isPlaying()) {
  const hadEdits = isEdited() && saved.list().some(({ code }) => code === editor.code);
  if (isEdited()) saved.select({ settings }); // the edits stay in the list as they are
  [settings, wantsHints] = [{ ...settings, ...changes }, false];
  editor.code = program(settings);
  const placing = changes.data || changes.points || (pen && !play) || !settings.points.length;
  await (settings.data === "hand" && placing ? takePen(pen ?? "0") : run(!play));
  if (hadEdits) tell("The controls wrote a new program. Your edited one is under “My programs”.");
}

/** An activity inherits no setting, but the points that were placed by hand are kept. */
const begin = (preset, play) => change({ ...DEFAULTS, points: settings.points, ...preset }, play);

/** Saves whatever the controls could not write again: edited code, and points placed by hand. */
function keep() {
  const { data, points } = settings;
  const hasOwnPoints = data === "hand" && points.length && `${points}` !== `${DEFAULTS.points}`;
  forgetLink();
  unsaved = "";
  if (isEdited() || hasOwnPoints) unsaved = saved.save({ settings, code: editor.code });
  else saved.select({ settings });
  refresh();
}

/** Only a program that the controls wrote starts without a click. */
async function open(work) {
  if (!(await clear())) return;
  [settings, pen, unsaved, wantsHints] = [work.settings, null, "", false];
  editor.load(work.code || program(settings));
  saved.select(work);
  draw([{ note: "Press Play to run the program." }]);
  if (isEdited()) refresh();
  else await (settings.data === "hand" ? takePen("0") : run(true));
}

/** Opens the link in the address, or else the student's own work. */
async function openAddress() {
  let work, message = "";
  try {
    if (location.hash) work = await fromFragment(location.hash);
  } catch (error) {
    message = `This link cannot be opened, because ${error.message}. Ask for it again.`;
    forgetLink();
  }
  if (work && work.code !== program(work.settings)) {
    message = "This code came from a link. Read it, and press Play to run it.";
    $("#program").hidden = false;
  }
  await open(work ?? saved.last() ?? { settings: DEFAULTS });
  tell(message);
}

const editor = createEditor($("#editor"), { onRun: () => run(false), onEdit: keep });
const python = connect({
  loading: ({ fraction }) => ($("progress").value = Number(fraction) || 0),
  change: refresh,
  frame: showFrame,
  inside: showInside,
  failed: ({ message }) => tell(`${message} Press Reset to start it again.`),
  error: ({ message, line }) =>
    ran !== null && mark([{ kind: "error", title: "Error", text: message, line }]),
});

for (const [name, choices] of Object.entries(CHOICES)) {
  const select = $(`[name=${name}]`);
  select.append(...[...choices].map(([value, label]) => new Option(label, value)));
  select.onchange = () => change({ [name]: select.value });
}
$("[name=puzzle]").onchange = ({ target }) => {
  $("#program").hidden = false;
  if (target.value === "none") begin(PRESETS.single, false);
  else begin({ puzzle: target.value, rate: "0.3" }, true); // the rate that meets the goal
};
$("#single").onclick = () => begin(PRESETS.single);
$("#overfit").onclick = () => begin(PRESETS.overfit, true);
$("#compare").onclick = () => begin(PRESETS.compare, true);
$("[name=start]").onchange = ({ target }) =>
  change({ start: target.value }, settings.loss === "both" || isPlaying());
$("#hint").onclick = () => {
  wantsHints = true;
  // After an edit, the lines may have moved.
  mark(ran === editor.code ? remarks : remarks.map((remark) => ({ ...remark, line: null })));
};
$("#pens").onclick = ({ target }) => target.value && takePen(target.value);
$("#clear").onclick = () => change({ points: [] });
$("#play").onclick = () => (isPlaying() ? pause() : advance("resume"));
$("#step").onclick = () => (isPlaying() ? pause() : advance("step"));
$("#run").onclick = () => run(false);
$("#reset").onclick = () => run(true);
$("#stop").onclick = () => {
  python.restart();
  tell("Stopped. Press Play to start again.");
};
$("#hide").onclick = () => {
  $("#program").hidden = !$("#program").hidden;
  refresh();
};
$("#saved").onclick = () => showSaved((work) => {
  forgetLink();
  open(work);
});
$("#download").onclick = () => {
  const href = URL.createObjectURL(new Blob([editor.code], { type: "text/x-python" }));
  element("a", { href, download: "program.py" }).click();
};
$("#share").onclick = () => toFragment({ settings, code: editor.code }).then((hash) => {
  [$("#link").value, $("#copy").textContent] = [new URL(hash, location.href), "Copy"];
  $("#sharing").showModal();
  $("#link").select();
}, (error) => tell(error.message));
$("#copy").onclick = () => {
  // navigator.clipboard is missing when a classroom laptop serves the page over plain HTTP.
  $("#link").select();
  $("#copy").textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
};
$("#welcome").hidden = !saved.isFirstVisit();
addEventListener("hashchange", openAddress);
draw([{}]);
openAddress();
