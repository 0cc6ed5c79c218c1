// Shows the saved programs, each with its name, its time, Open and Delete.
import { $, element } from "./dom.js";
import { list, remove, write } from "./saved.js";

function row(entry, onOpen) {
  const name = element("input", { value: entry.name, ariaLabel: "Name", maxLength: 60 });
  const open = element("button", {}, "Open"), discard = element("button", {}, "Delete");
  const style = { dateStyle: "medium", timeStyle: "short" };
  const time = entry.time ? new Date(entry.time).toLocaleString("en-GB", style) : "";
  const node = element("li", {}, name, element("small", {}, time), open, discard);
  const latest = () => list().find(({ key }) => key === entry.key) ?? entry; // of any tab
  name.onchange = () => write({ ...latest(), name: name.value });
  open.onclick = () => {
    $("#programs").close();
    onOpen(latest());
  };
  discard.onclick = () => {
    if (discard.textContent === "Delete") return (discard.textContent = "Sure?");
    remove(entry.key);
    node.remove();
  };
  return node;
}

export function showSaved(onOpen) {
  $("#programs ul").replaceChildren(...list().map((entry) => row(entry, onOpen)));
  $("#programs").showModal();
}
