// Draws a network: each unit's output over the plane, the weights, and their gradients.
import { $, element } from "./dom.js";

const POSITIVE = [0, 114, 178], NEGATIVE = [213, 94, 0]; // from the palette of Okabe and Ito
const HEAVY = 3; // A weight of this size, or more, has the thickest line.
const ROWS = 8;

function paint(canvas, values, size) {
  const image = new ImageData(size, size);
  values.slice(0, size * size).forEach((value, i) =>
    image.data.set([...(value < 0 ? NEGATIVE : POSITIVE), 1.8 * Math.abs(value)], 4 * i));
  Object.assign(canvas, { width: size, height: size }).getContext("2d").putImageData(image, 0, 0);
}

function inputs(size) {
  const ramp = (at) => Array.from({ length: size * size }, (_, i) => 254 * at(i) / (size - 1) - 127);
  const maps = [ramp((i) => i % size), ramp((i) => size - 1 - Math.floor(i / size))];
  return { name: "input", maps };
}

/** Lays out the units and the lines, in percent, and returns the nodes that each frame changes. */
function build(figure, columns) {
  const across = (column) => (100 * (column + 0.5)) / columns.length;
  const down = (column, unit) => 50 + (100 / ROWS) * (unit - (columns[column].maps.length - 1) / 2)
    * Math.min(2, ROWS / columns[column].maps.length);
  const path = (column, to, from) => {
    const node = document.createElementNS($("svg", figure).namespaceURI, "path");
    const [right, left] = [across(column), across(column - 1)], middle = (left + right) / 2;
    const [start, end] = [down(column, to), down(column - 1, from)];
    node.setAttribute("d", `M${right} ${start}C${middle} ${start} ${middle} ${end} ${left} ${end}`);
    return node;
  };
  const lines = () => columns.flatMap(({ weights = [] }, column) =>
    weights.flatMap((row, to) => row.map((_, from) => path(column, to, from))));
  const units = columns.flatMap(({ maps }, column) => maps.map((_, unit) => {
    const style = `left: ${across(column)}%; top: ${down(column, unit)}%`;
    const className = column ? "unit" : "unit input";
    const node = element("div", { className, style }, element("canvas", {}));
    if (!column) node.dataset.label = ["x₁", "x₂"][unit];
    if (column === columns.length - 1) node.dataset.label = unit;
    return node;
  }));
  const heads = columns.map(({ name, maps, hidden }) => element("span", {}, name,
    element("small", {}, hidden ? `${maps.length} of ${maps.length + hidden}` : "")));
  const [weights, grads] = [lines(), lines()];
  $(".heads", figure).replaceChildren(...heads);
  $(".units", figure).replaceChildren(...units);
  $(".weights", figure).replaceChildren(...weights);
  $(".flow", figure).replaceChildren(...grads);
  figure.style.setProperty("--columns", columns.length);
  return { units, weights, grads };
}

/** Returns `draw(network, isStep)`. After a single step, the gradient flows back along the lines. */
export function createNetwork(figure) {
  let shape, nodes;
  return function draw(network, isStep) {
    figure.hidden = !network;
    figure.classList.remove("flowing");
    if (!network) return;
    const { size, layers } = network, columns = [inputs(size), ...layers];
    const next = String(layers.map(({ name, maps, hidden }) => [name, maps.length, hidden]));
    if (next !== shape) [shape, nodes] = [next, build(figure, columns)];
    const maps = columns.flatMap((column) => column.maps);
    maps.forEach((map, i) => paint(nodes.units[i].firstChild, map, size));
    layers.flatMap(({ weights }) => weights.flat()).forEach((weight, i) => {
      const share = Math.min(1, Math.abs(weight) / HEAVY), line = nodes.weights[i];
      line.setAttribute("class", weight < 0 ? "negative" : "positive");
      line.style.strokeWidth = `${0.4 * share}rem`;
    });
    if (!isStep || !layers.every(({ grads }) => grads)) return;
    const sizes = layers.flatMap(({ grads }) => grads.flat()).map(Math.abs);
    const largest = Math.max(...sizes) || 1;
    sizes.forEach((value, i) => (nodes.grads[i].style.strokeWidth = `${0.45 * value / largest}rem`));
    figure.getBoundingClientRect(); // so that the animation starts again
    figure.classList.add("flowing");
  };
}
