// Draws one model: its points and decision boundary, its network, curves and gradient sizes.
import { $, element } from "./dom.js";
import { createNetwork } from "./network.js";
import { EDGE } from "./settings.js";

// The palette of Okabe and Ito, and a different marker for each class.
const COLOURS = [[0, 114, 178], [230, 159, 0], [0, 158, 115], [204, 121, 167], [86, 180, 233],
  [213, 94, 0], [240, 228, 66], [128, 128, 128]];
const MARKERS = ["m-1.1 0a1.1 1.1 0 1 0 2.2 0a1.1 1.1 0 1 0-2.2 0", "m0-1.5 1.4 2.4h-2.8z",
  "m-1-1h2v2h-2z", "m0-1.5 1.3 1.5-1.3 1.5-1.3-1.5z", "m0 1.5 1.4-2.4h-2.8z",
  "m1.5 0-2.4 1.4v-2.8z", "m-1.5 0 2.4 1.4v-2.8z", "m-1.2-1.2h2.4l-2.4 2.4h2.4z"];
const SYMBOLS = "●▲■◆▼▶◀◤";
const ARROWS = { ArrowLeft: [-2, 0], ArrowRight: [2, 0], ArrowUp: [0, -2], ArrowDown: [0, 2] };
const percent = (value, from, to) => (100 * (value - from)) / (to - from);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

function number(value) {
  if (!Number.isFinite(value)) return value === undefined ? "–" : "NaN";
  const plain = value === 0 || (Math.abs(value) >= 0.001 && Math.abs(value) < 999);
  return plain ? value.toPrecision(Math.abs(value) < 0.01 ? 2 : 3) : value.toExponential(1);
}

/** Rounds as Python's `:.0%` does, but 100% means that all are right. */
export function asPercent(share) {
  const exact = 100 * share;
  const whole = exact % 1 === 0.5 ? 2 * Math.round(exact / 2) : Math.round(exact);
  return `${Math.min(whole, share < 1 ? 99 : 100)}%`;
}

/** Each pixel takes the colour of its likeliest class, and is paler where the model is unsure. */
function drawBoundary(canvas, grid) {
  const side = canvas.width, image = new ImageData(side, side), { size, classes, p } = grid ?? {};
  const cell = (pixel) => (pixel / side) * (size - 1);
  for (let pixel = 0; grid && pixel < side * side; pixel++) {
    const across = cell(pixel % side), down = cell(Math.floor(pixel / side));
    const u = across % 1, v = down % 1;
    const corner = (Math.floor(down) * size + Math.floor(across)) * classes;
    let best = 0, first = 0, second = 0;
    for (let k = 0; k < Math.min(classes, COLOURS.length); k++) {
      const above = corner + k, below = above + size * classes;
      const value = (p[above] * (1 - u) + p[above + classes] * u) * (1 - v)
        + (p[below] * (1 - u) + p[below + classes] * u) * v;
      if (value > first) [best, first, second] = [k, value, first];
      else second = Math.max(second, value);
    }
    for (let part = 0; part < 3; part++) image.data[4 * pixel + part] = COLOURS[best][part];
    image.data[4 * pixel + 3] = 22 + 0.3 * (first - second);
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function drawPoints(group, places, labels) {
  group.replaceChildren(...COLOURS.map((colour, k) => {
    const path = document.createElementNS(group.namespaceURI, "path");
    const own = places.filter((place, i) => labels[i] === k && place.every(Number.isFinite));
    path.setAttribute("d", own.map((place) => `M${place}${MARKERS[k]}`).join(""));
    path.setAttribute("color", `rgb(${colour})`);
    return path;
  }));
}

/** The axes cover the curves of all the models, so that they can be compared. */
function drawCurve(figure, model, models) {
  const finite = (part) => (part?.curve ?? []).filter((pair) => pair.every(Number.isFinite));
  const all = models.flatMap((one) => [...finite(one), ...finite(one.test)]);
  const last = Math.max(1, ...all.map(([step]) => step));
  const log = all.every(([, loss]) => loss >= 0);
  const height = ([, loss]) => (log ? Math.log10(Math.max(loss, 1e-9)) : loss);
  const heights = all.map(height);
  // The axis always covers 0.1 to 1, so that a loss that is stuck looks flat.
  const top = Math.ceil(Math.max(0, ...heights)), span = top - Math.min(-1, ...heights);
  const stride = Math.ceil(span / 3), gaps = Math.ceil(span / stride), bottom = top - gaps * stride;
  const ticks = Array.from({ length: gaps + 1 }, (_, i) => top - i * stride);
  const power = (n) => (Math.abs(n) > 3 ? `1e${n}` : String(Number(`1e${n}`)));
  const labels = ticks.map((tick) => element("span", {}, log ? power(tick) : number(tick)));
  $(".ticks", figure).replaceChildren(...labels);
  $("small", figure).textContent = log ? "log scale" : "";
  figure.dataset.last = last; // style.css writes the step axis
  $("path", figure).setAttribute("d", ticks.map((_, i) => `M0 ${(100 * i) / gaps}h100`).join(""));
  const place = (pair) => [percent(pair[0], 0, last), percent(height(pair), top, bottom)];
  $("polyline.train", figure).setAttribute("points", finite(model).map(place).join(" "));
  $("polyline.test", figure).setAttribute("points", finite(model.test).map(place).join(" "));
}

function drawScores(row, { accuracy, loss }) {
  $(".accuracy", row).textContent = accuracy == null ? "–" : asPercent(accuracy);
  $(".loss", row).textContent = number(loss);
}

function layerRow({ name, size }) {
  const bar = element("i", { title: "A log scale, from 1e-6 to 10" });
  bar.style.setProperty("--size", `${clamp((Math.log10(size) + 6) / 7, 0, 1) * 100}%`);
  const label = element("span", { title: name }, name.replace(/\.weight$/, ""));
  return [label, bar, element("span", {}, number(size))];
}

/** `onPick` gets the place of a click, and the nearest point's index, or −1 if none is near. */
export function createPanel(onPick) {
  const node = $("#panel").content.firstElementChild.cloneNode(true), plane = $(".plane", node);
  const drawNetwork = createNetwork($(".network", node));
  let places = [], cursor = [50, 50];
  function pick(u, v) {
    const distances = places.map(([x, y]) => Math.hypot(x - u, y - v));
    const nearest = distances.indexOf(distances.reduce((a, b) => Math.min(a, b), 6));
    onPick([u - 50, 50 - v].map((part) => Number(((part / 50) * EDGE).toFixed(2))), nearest);
  }
  plane.onclick = ({ clientX, clientY }) => {
    const { left, top, width } = plane.getBoundingClientRect();
    pick(...[clientX - left, clientY - top].map((part) => clamp((100 * part) / width, 0, 100)));
  };
  plane.onkeydown = (event) => {
    if (event.key !== "Enter" && !ARROWS[event.key]) return;
    event.preventDefault();
    if (event.key === "Enter") return pick(...cursor);
    cursor = cursor.map((part, i) => clamp(part + ARROWS[event.key][i], 0, 100));
    ["cx", "cy"].forEach((name, i) => $(".cursor", node).setAttribute(name, cursor[i]));
  };
  function draw(model, models, isStep) {
    const { points = [], labels, grid, test, layers = [] } = model;
    const [left, right, bottom, top] = grid?.box ?? [-EDGE, EDGE, -EDGE, EDGE];
    const place = ([x, y]) => [percent(x, left, right), percent(y, top, bottom)];
    places = points.map(place);
    $("h2", node).textContent = model.title ?? "Model";
    $(".legend", node).replaceChildren(...COLOURS.slice(0, grid?.classes ?? 0).flatMap((rgb, k) =>
      [element("span", { style: `color: rgb(${rgb})` }, ` ${SYMBOLS[k]}`), String(k)]));
    $(".note", node).textContent = model.note ?? "";
    drawScores($("tr.train", node), model);
    drawScores($("tr.test", node), test ?? {});
    $("tr.test", node).hidden = !test;
    $(".loss-name", node).textContent = model.isBatch ? "Batch loss" : "Loss";
    $(".sample", node).textContent = model.sample ?? "";
    $(".step", node).textContent = model.step ?? "–";
    $(".layers", node).replaceChildren(...layers.flatMap(layerRow));
    drawBoundary($("canvas", plane), grid);
    drawPoints($("g.train", node), places, labels);
    drawPoints($("g.test", node), (test?.points ?? []).map(place), test?.labels);
    drawNetwork(model.network, isStep);
    drawCurve($(".curve", node), model, models);
  }
  return { node, draw };
}
