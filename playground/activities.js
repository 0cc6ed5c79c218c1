// What each activity says above the picture, and whether a bug exercise has met its goal.
import { BUG_STEPS } from "./programs.js";

const ACCURACY = 95, LOSS = 0.2;
const GOAL = `Goal: after ${BUG_STEPS} steps, a test accuracy of at least ${ACCURACY}% and a test `
  + `loss below ${LOSS}.`;
const RACE = {
  ordinary: "From the same ordinary start, both losses usually learn. "
    + "Now set Start to “Confidently wrong”.",
  wrong: "Both start sure that every point is a ●. Cross-entropy's gradient, p − y, stays "
    + "large. The gradient of MSE almost vanishes, because the softmax is flat there.",
};
const OVERFIT = "With few and noisy points, the network learns the noise too. The training loss "
  + "falls while the test loss rises. Try less noise, or fewer units.";

export const PRESETS = {
  single: { loss: "entropy", start: "ordinary", rows: "240", noise: "0.12" },
  overfit: {
    data: "moons", rows: "30", noise: "0.5", depth: "2", width: "8", activation: "Tanh",
    loss: "entropy", optimizer: "adam", rate: "0.01", start: "ordinary",
  },
};

export function activity({ puzzle, loss, data, rows, noise }) {
  if (puzzle !== "none") return "bug";
  if (loss === "both") return "compare";
  return data !== "hand" && rows <= 60 && noise >= 0.3 ? "overfit" : "single";
}

/** `result` is the model at the end of a run that had no error, if there was one. */
function verdict(result, hasFindings) {
  if (!result) return { text: `${GOAL} Find the bug, fix it, and press Run.` };
  const { step, test } = result;
  if (!test) return { text: `${GOAL} This run did not measure the test points.` };
  const percent = Math.floor(100 * test.accuracy), loss = test.loss ?? NaN;
  const measured = `${percent}% and ${loss.toPrecision(3)} after ${step} steps.`;
  if (!(step <= BUG_STEPS && percent >= ACCURACY && loss < LOSS)) {
    return { text: `${GOAL} Not yet: this run gave ${measured}` };
  }
  if (hasFindings) return { text: `${GOAL} It is met, with ${measured} But a note remains.` };
  return { text: `✓ The bug is fixed: ${measured} ${GOAL}`, isMet: true };
}

export function lesson({ settings, edited, result, remarks }) {
  const name = activity(settings), { start, optimizer } = settings;
  if (name === "bug") return verdict(result, remarks.length > 0);
  const rescue = start === "wrong" && optimizer === "adam" ? " Adam scales it up." : "";
  return { text: edited ? "" : { compare: RACE[start] + rescue, overfit: OVERFIT }[name] };
}

/** What an activity sets out to show is its lesson, and not a mistake at a line. */
export function asRemarks(findings, settings) {
  const name = activity(settings), isRace = name === "compare" && settings.start === "wrong";
  const taught = isRace ? "saturated-units" : name === "overfit" && "overfitting";
  return findings.flatMap(({ title, text, line }) => {
    if (isRace && title === "overconfident-start") return [];
    if (title === taught) {
      const [cause] = text.split(" The run did not learn."); // the rest is about other cures
      return { kind: "lesson", title: "This is the lesson", text: cause };
    }
    // An activation that is missing belongs between two lines, which are both correct.
    return { kind: "finding", title, text, line: title === "no-nonlinearity" ? null : line };
  });
}
