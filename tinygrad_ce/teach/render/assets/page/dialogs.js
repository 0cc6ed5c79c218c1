// The dialog with one tensor's numbers, and the dialog that finds a tensor.
const MAX_MATCHES = 300;

// A notebook's sandbox blocks forms, so <form method="dialog"> cannot close a dialog there.
function prepareDialog(dialog) {
  dialog.querySelector(".close").onclick = () => dialog.close();
  dialog.onclick = (event) => event.target === dialog && dialog.close();
}

// `guard(keys, make)` gives `make()`, or a button in its place if the quiz hides one of the keys.
function fillDetails(data, index, guard) {
  const tensor = data.tensors[index], rows = tensor.derivations ?? [], row = byId("row");
  const { shape } = tensor, slice = byId("slice");
  const part = (title, drawn, stored, key) => element("section", "", element("h2", "", title), guard([key], () => {
    const { html = "", card = html } = data.arrays[drawn] ?? {};
    const picture = shape.length > 0 && !card.startsWith("<table") && !slice.value && markup("", card);
    return element("div", "", picture, listing(data, data.stored[stored], shape, slice.value));
  }));
  byId("subject").replaceChildren(`${tensor.name}: ${tensor.about} `, element("span", "shape", shapeText(shape)));
  const [file, line, label] = tensor.source ?? [];
  byId("source").replaceChildren(...(label ? [label, element("code", "", data.files[file][line - 1].trim())] : []));
  byId("slicer").hidden = product(shape) <= 1;
  slice.placeholder = `such as ${shape.map((_, axis) => (axis < shape.length - 1 ? "0" : "0:10")).join(", ")}`;
  slice.oninput = () => byId("values").replaceChildren(
    part(tensor.name, tensor.value, tensor.values, `v${index}`),
    "grads" in tensor ? part(tensor.symbol ?? `Its ${data.derivative}`, tensor.grad, tensor.grads, `g${index}`) : "");
  slice.oninput();
  byId("choice").hidden = rows.length === 0;
  if (row.rows !== rows) row.replaceChildren(...rows.map((_, number) => new Option(number)));
  row.rows = rows;
  row.onchange = () => {
    const routes = () => markup("", rows[row.selectedIndex]);
    byId("derivations").replaceChildren(rows.length ? guard(tensor.derives, routes, "Show both derivations") : "");
    wrapWideTables(byId("derivations"));
  };
  row.onchange();
}

function prepareFinder(tensors, choose) {
  const [dialog, query, matches] = ["finder", "query", "matches"].map(byId);
  const simple = (text) => text.normalize("NFKC").toLowerCase(); // so that "h3" finds h₃
  query.oninput = () => {
    const wanted = simple(query.value.trim());
    const order = ({ name, about }) => (simple(name) === wanted ? 0 : about === "parameter" ? 1 : 2);
    const found = [...tensors.keys()]
      .filter((index) => simple(`${tensors[index].name} ${tensors[index].about}`).includes(wanted))
      .sort((a, b) => order(tensors[a]) - order(tensors[b]));
    matches.replaceChildren(...found.slice(0, MAX_MATCHES).map((index) => {
      const { name, about, shape } = tensors[index];
      return button("match", () => { dialog.close(); choose(index); }, element("b", "", name), `${about} ${shapeText(shape)}`);
    }));
    if (!found.length) matches.append(element("p", "", "No tensor has this name."));
    if (found.length > MAX_MATCHES) matches.append(element("p", "", `${found.length - MAX_MATCHES} more match. Type more of the name.`));
  };
  query.onkeydown = (event) => {
    if (event.key === "Enter") { event.preventDefault(); matches.querySelector("button")?.click(); }
  };
  byId("find").onclick = () => { query.oninput(); dialog.showModal(); query.select(); };
}
