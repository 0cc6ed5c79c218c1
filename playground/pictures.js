// Shows what a program drew. The text is not trusted: an image runs no script, and a sandboxed
// frame cannot reach the page.
import { $, element } from "./dom.js";

function picture({ svg, html: srcdoc }) {
  const title = "A picture from the program";
  if (!svg) return element("iframe", { sandbox: "allow-scripts", title, srcdoc });
  return element("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: title });
}

export function showLarge(title, content) {
  const node = picture(content);
  node.onload = () => node.focus();
  $("#inside-title").textContent = title;
  $("#inside").showModal();
  $("#large").replaceChildren(node);
}

export function showPictures(pictures) {
  $("#pictures").replaceChildren(...pictures.map((content) => {
    const onclick = () => showLarge("From the program", content);
    return element("figure", {}, element("button", { onclick }, "Enlarge"), picture(content));
  }));
}

addEventListener("message", ({ source, data }) => {
  if (source === $("#large iframe")?.contentWindow && data === "stepper:escape") $("#inside").close();
});
