// Writes the program for a set of settings. It is plain Python, and runs unchanged at home.
export const BUG_STEPS = 1000;
const STEPS = 5000, TEST_ROWS = 120;
const MISTAKES = {
  floor: ["3),\n)", "3),\n    nn.Softmax(dim=1),\n)"],
  wild: ["    optimizer.zero_grad()\n", ""],
  straight: [/ nn.Tanh\(\),/g, ""],
  still: ["optimizer.step()", "optimizer.step"],
  weak: ["\nloss_fn", "\nfor weights in model.parameters():\n"
    + "    nn.init.constant_(weights, 0.1)\nloss_fn"],
};

function data({ data, points, rows: count, noise }) {
  if (data !== "hand") {
    return `points, labels = toy("${data}", ${Number(count) + TEST_ROWS}, noise=${noise})
x, y = points[:${count}], labels[:${count}]
x_test, y_test = points[${count}:], labels[${count}:]
`;
  }
  const rows = points.map((point, i) => `${i % 2 ? " " : "\n    "}[${point.join(", ")}],`);
  return `points = tg.tensor([  # x1, x2, class${rows.join("")}
])
x, y = points[:, :2].float(), points[:, 2].long()`;
}

function model({ depth, width, activation, start }, classes) {
  const sizes = [2, ...Array(Number(depth)).fill(width)];
  const layer = (inputs) => `    nn.Linear(${inputs}, ${width}), nn.${activation}(),\n`;
  const wrong = "\n# Start out sure that every point is in class 0.\nmodel[-1].bias.data[0] = 12";
  return `model = nn.Sequential(
${sizes.slice(0, -1).map(layer).join("")}    nn.Linear(${sizes.at(-1)}, ${classes}),
)${start === "wrong" ? wrong : ""}`;
}

function optimizer({ optimizer, rate }, model) {
  const options = `lr=${rate}${optimizer === "momentum" ? ", momentum=0.9" : ""}`;
  return `optim.${optimizer === "adam" ? "Adam" : "SGD"}(${model}.parameters(), ${options})`;
}

const mse = (name, classes) => `
def ${name}(logits, y):
    p, target = logits.softmax(1), F.one_hot(y, ${classes})
    return F.mse_loss(p, target.float())
`;

const TESTS = {
  one: ["test_loss = loss_fn(model(x_test), y_test)"],
  both: ["test_loss = F.cross_entropy(model(x_test), y_test)", "twin_test = mse(twin(x_test), y_test)"],
};
/** Points that are placed by hand are all for training. */
const testing = ({ data }, lines) => (data === "hand" ? "" : `
    if step == 0 or step % 10 == 9:
        with tg.no_grad():${lines.map((line) => `\n            ${line}`).join("")}`);

const trainOne = (settings, classes) => `\
${settings.loss === "mse" ? mse("loss_fn", classes) : "loss_fn = nn.CrossEntropyLoss()"}
optimizer = ${optimizer(settings, "model")}

for step in range(${settings.puzzle === "none" ? STEPS : BUG_STEPS}):
    optimizer.zero_grad()
    logits = model(x)
    loss = loss_fn(logits, y)
    loss.backward()
    optimizer.step()${testing(settings, TESTS.one)}
    if step % 500 == 0:
        print(f"step {step}: loss {loss.item():.5f}")`;

// A factor in the loss would do the same, but the stepper would open on that factor.
function twinOptimizer(settings, classes) {
  if (settings.optimizer === "adam") return `twin_optimizer = ${optimizer(settings, "twin")}`;
  const rate = Number((classes * settings.rate).toFixed(3));
  return `# MSE divides by the ${classes} classes. This rate undoes it.
twin_optimizer = ${optimizer({ ...settings, rate }, "twin")}`;
}

const trainBoth = (settings, classes) => `\
twin = copy.deepcopy(model)  # the same start
optimizer = ${optimizer(settings, "model")}
${twinOptimizer(settings, classes)}
${mse("mse", classes)}
for step in range(${STEPS}):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(x), y)
    loss.backward()
    optimizer.step()

    twin_optimizer.zero_grad()
    twin_loss = mse(twin(x), y)
    twin_loss.backward()
    twin_optimizer.step()${testing(settings, TESTS.both)}
    if step % 500 == 0:
        print(f"{step}: {loss:.5f}, {twin_loss:.5f}")`;

export function program(settings) {
  const byHand = settings.data === "hand", both = settings.loss === "both";
  const hasThird = byHand && settings.points.some((point) => point[2] === 2);
  const classes = hasThird || settings.data === "spiral" ? 3 : 2;
  const imports = [
    both && "import copy",
    "import tinygrad_ce as tg",
    "from tinygrad_ce import nn, optim",
    settings.loss !== "entropy" && "from tinygrad_ce.nn import functional as F",
    !byHand && "from tinygrad_ce.teach.toys import toy",
  ];
  const code = `${imports.filter(Boolean).join("\n")}

tg.manual_seed(0)
${data(settings)}
${model(settings, classes)}
${(both ? trainBoth : trainOne)(settings, classes)}
`;
  return settings.puzzle === "none" ? code : code.replace(...MISTAKES[settings.puzzle]);
}
