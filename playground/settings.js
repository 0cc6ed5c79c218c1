// Each setting is one of a fixed list of choices, so a link cannot put its own text in a program.
const named = (...values) => new Map(values.map((value) => [String(value), String(value)]));
const labelled = (labels) => new Map(Object.entries(labels));

export const MAX_POINTS = 300, EDGE = 2.5;
export const CHOICES = {
  puzzle: labelled({
    none: "Fix a bug…", floor: "1. The loss stays high", wild: "2. The loss jumps about",
    straight: "3. Only straight borders", still: "4. Nothing changes", weak: "5. Wide, but weak",
  }),
  data: labelled({ spiral: "Spiral", moons: "Moons", xor: "XOR", hand: "My points" }),
  rows: named(30, 60, 120, 240),
  noise: named(0, 0.12, 0.2, 0.3, 0.5),
  depth: named(0, 1, 2, 3, 4, 5, 6),
  width: named(2, 4, 8, 16, 32, 64, 128),
  activation: named("Tanh", "ReLU", "LeakyReLU", "GELU", "Sigmoid"),
  loss: labelled({ entropy: "Cross-entropy", mse: "MSE", both: "Both" }),
  optimizer: labelled({ sgd: "SGD", momentum: "Momentum", adam: "Adam" }),
  rate: named(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100),
  start: labelled({ ordinary: "Ordinary", wrong: "Confidently wrong" }),
};
// Links and saved programs may lack these settings.
const OPTIONAL = { rows: "240", noise: "0.12" };
export const DEFAULTS = {
  ...OPTIONAL,
  puzzle: "none", data: "spiral", depth: "2", width: "8", activation: "Tanh", loss: "entropy",
  optimizer: "sgd", rate: "0.1", start: "ordinary",
  points: [[-1, 1, 0], [1, -1, 0], [1, 1, 1], [-1, -1, 1]],
};

const isPoint = (point) => Array.isArray(point) && point.length === 3
  && point.slice(0, 2).every((value) => Number.isFinite(value) && Math.abs(value) <= EDGE)
  && [0, 1, 2].includes(point[2]);

function checked(given) {
  const settings = {};
  for (const [name, choices] of Object.entries(CHOICES)) {
    settings[name] = given?.[name] ?? OPTIONAL[name];
    if (!choices.has(settings[name])) throw Error(`its setting "${name}" is not a valid choice`);
  }
  const { points } = given;
  if (!Array.isArray(points) || points.length > MAX_POINTS || !points.every(isPoint)) {
    throw Error(`its points are not a list of at most ${MAX_POINTS} places with classes`);
  }
  return { ...settings, points };
}

/** The code and the known settings of `work`. It throws an error that names the first bad part. */
export function valid(work) {
  if (typeof work?.code !== "string") throw Error("it holds no program");
  return { settings: checked(work.settings), code: work.code };
}
