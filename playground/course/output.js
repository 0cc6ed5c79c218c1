// What a cell prints and shows. All of it comes from the student's code, so none is trusted.
import { $, element } from "../dom.js";

const MAX_TEXT = 20_000, CUT = "(Only the end of this long output is kept.)\n";
// A sandboxed frame cannot be measured from outside, so it reports its own height.
const MEASURE = `<meta name="color-scheme" content="light dark"><script>new ResizeObserver(() =>
  parent.postMessage({ height: document.documentElement.offsetHeight }, "*")
).observe(document.documentElement)</script>`;

export function addText(output, text) {
  if (output.lastChild?.tagName !== "PRE") output.append(element("pre", { tabIndex: 0 }));
  const all = output.lastChild.textContent + text;
  output.lastChild.textContent = all.length > MAX_TEXT ? CUT + all.slice(-MAX_TEXT) : all;
}

export function addNote(output, text) {
  output.append(element("p", { className: "note" }, text));
}

function image(svg) {
  const src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  const node = element("img", { src, alt: "The picture that this cell drew" });
  node.onload = () => node.style.setProperty("--width", `${node.naturalWidth}px`);
  return node;
}

function frame(html) {
  const properties = { sandbox: "allow-scripts", title: "The page that this cell made" };
  const node = element("iframe", { ...properties, srcdoc: html + MEASURE });
  node.classList.toggle("interactive", html.includes("<script"));
  return node;
}

function enlarge(figure, isLarge) {
  figure.classList.toggle("large", isLarge);
  $("button", figure).textContent = isLarge ? "Close" : "Enlarge";
}

export function addPicture(output, { svg, html }) {
  const view = element("div", {}, svg ? image(svg) : frame(String(html)));
  const onclick = () => enlarge(figure, !figure.matches(".large"));
  const figure = element("figure", {}, element("button", { onclick }, "Enlarge"), view);
  output.append(figure);
}

const closeLarge = () => $(".large") && enlarge($(".large"), false);
addEventListener("keydown", ({ key }) => key === "Escape" && closeLarge());
addEventListener("message", ({ source, data }) => {
  if (data === "stepper:escape") closeLarge();
  const node = [...document.querySelectorAll("iframe")].find((x) => x.contentWindow === source);
  if (data?.height > 0) node?.style.setProperty("--height", `${Math.ceil(data.height) + 1}px`);
});
