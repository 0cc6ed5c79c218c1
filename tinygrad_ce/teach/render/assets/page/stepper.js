// Steps through the frames of a view, and moves between views. A view is the whole graph or the
// inside of one fold. Python has worked out every number and formula.
class Stepper {
  constructor(data) {
    this.data = data;
    this.knowledge = new Knowledge(data.tensors);
    this.graph = new Graph(byId("graph"), data, (index) => this.choose(this.view.boxes[index]));
  }

  get frame() { return this.view.frames[this.view.position]; }

  // A view keeps its position, so the way back leads to the step that the reader left.
  enter(view, position = view.position ?? 0) {
    if (view !== this.view) {
      this.view = view;
      this.graph.draw(view.boxes);
      const outer = [];
      for (let each = view; (each = this.data.views[each.parent]);) outer.unshift(each);
      const links = outer.map((each) => button("link", () => this.enter(each), each.title));
      byId("path").replaceChildren(...links, element("span", "", view.title));
      byId("up").hidden = outer.length === 0;
      byId("slider").max = view.frames.length - 1;
    }
    this.show(position);
  }

  up() {
    const inner = this.view, { views } = this.data;
    if (!views[inner.parent]) return;
    this.enter(views[inner.parent]);
    this.point(this.view.boxes.findIndex((box) => views[box.opens] === inner));
  }

  point(index) {
    this.graph.nodes[index].focus({ preventScroll: true });
    this.graph.camera.centre(this.graph.nodes[index]);
  }

  choose(box) {
    const view = this.data.views[box.opens];
    if (!view) return this.inspect(box.tensor);
    const time = this.frame.box === null ? this.frame.end : this.frame.start;
    this.enter(view, view.frames.findLastIndex((frame, index) => index === 0 || frame.start <= time));
    byId("graph").focus({ preventScroll: true });
  }

  // Go to the box of a tensor, at the step that computes it.
  visit(index) {
    const { home: [number, box], valueAt } = this.data.tensors[index], view = this.data.views[number];
    const step = view.frames.findIndex((frame) => frame.box === box);
    this.enter(view, step >= 0 ? step : valueAt || this.knowledge.isQuiz ? 0 : view.frames.length - 1);
    this.point(box);
    this.showSource(index);
  }

  // Show a finding's message, at its tensor if that is in the graph.
  showFinding(finding) {
    if (finding.tensor === null) this.enter(this.data.views[0], 0);
    else this.visit(finding.tensor);
    this.chosenFinding = finding;
    this.refresh();
  }

  // The first step of the whole graph has no box of its own, and shows the loss.
  // Forward mode goes the other way, from the first box to the last.
  centre() {
    const isStart = this.view.parent === null && this.view.position === 0;
    const showsLast = this.data.derivative === "tangent" ? this.view.position > 0 : isStart;
    this.graph.camera.centre(this.graph.nodes.at(this.frame.box ?? (showsLast ? -1 : 0)));
  }

  inspect(index) {
    this.inspected = index;
    byId("slice").value = "";
    byId("details").showModal();
    fillDetails(this.data, index, this.guard);
    byId("details").querySelector(".close").focus();
    byId("details").querySelector(".scroll").scrollTop = 0;
  }

  guard = (keys, make, label = "Show") =>
    (keys.some((key) => this.knowledge.isHidden(key)) ? button("reveal", () => this.reveal(keys), label) : make());

  reveal(keys) {
    this.knowledge.ask(keys);
    this.refresh();
    const dialog = byId("details");
    if (dialog.open) fillDetails(this.data, this.inspected, this.guard);
    (dialog.open ? dialog.querySelector(".close") : byId("next")).focus({ preventScroll: true });
  }

  // In a quiz, Next shows the answers first. Past the end of a fold, it leads out again.
  next() {
    const hidden = this.frame.lines.filter(({ key }) => key && this.knowledge.isHidden(key));
    if (hidden.length) this.reveal(hidden.map(({ key }) => key));
    else if (this.view.position < this.view.frames.length - 1) this.show(this.view.position + 1);
    else this.up();
  }

  back() {
    if (this.view.position > 0) this.show(this.view.position - 1);
    else this.up();
  }

  show(position) {
    const { view } = this, last = view.frames.length - 1;
    view.position = position;
    this.chosenFinding = null;
    this.knowledge.moveTo(this.frame);
    this.refresh();
    document.body.classList.toggle("backward", this.frame.backward);
    byId("step").scrollTop = 0;
    byId("slider").value = position;
    byId("position").textContent = `${position + 1} / ${last + 1}`;
    byId("back").ariaDisabled = position === 0 && byId("up").hidden;
    byId("next").ariaDisabled = position === last && byId("up").hidden;
    this.centre();
    this.showSource(view.boxes.at(this.frame.box ?? -1).tensor);
  }

  showSource(index) {
    const [file, line, label] = this.data.tensors[index].source ?? [];
    if (label) showCode(byId("code"), this.data.files[file], line, label);
    else byId("code").hidden = true;
  }

  refresh() {
    const { frame, view, data } = this, box = view.boxes[frame.box];
    const isHere = ({ kind, tensor }) =>
      (box ? tensor !== null && box.marks.includes(kind) : view.parent === null || data.views[data.tensors[tensor]?.home[0]] === view);
    const findings = new Set([this.chosenFinding, ...data.findings.filter(isHere)].filter(Boolean));
    byId("step").replaceChildren(
      element("h2", "", frame.title),
      ...[...findings].map((each) => element("div", "finding", element("b", "", `⚠ ${each.kind} at ${each.where}`),
        element("div", "", this.guard([`m${data.findings.indexOf(each)}`], () => each.message)))),
      box?.action ? button("action", () => this.choose(box), `${box.action} ›`) : "",
      ...frame.lines.map((line) => this.line(line)));
    wrapWideTables(byId("step"));
    this.graph.update(frame, (key) => this.knowledge.isKnown(key));
  }

  line({ note, formula, question, array, figure, key, tensor }) {
    const isHidden = key && this.knowledge.isHidden(key), text = (isHidden && question) || formula;
    const hasNumbers = array !== undefined;
    const full = hasNumbers ? `${text} =` : text;
    const label = tensor === undefined ? full : button("link", () => this.inspect(tensor), full);
    return element("div", "", note && element("p", "", note),
      figure && this.guard([key], () => markup("", figure)), text && element("div", "line",
      element("span", "formula", label),
      hasNumbers && this.guard([key], () => markup("numbers", this.data.arrays[array].html))));
  }
}
