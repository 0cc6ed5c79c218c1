// What each activity says above the picture, and whether a bug exercise has met its goal.
import { asPercent } from "./panel.js";
import { BUG_STEPS } from "./programs.js";

const ACCURACY = 95, LOSS = 0.2;
const GOAL = `Goal: after ${BUG_STEPS} steps, a test accuracy of at least ${ACCURACY}% and a test `
  + `loss below ${LOSS}.`;
const RACE = {
  ordinary: "From the same ordinary start, both losses usually learn. "
    + "Now set Start to “Confidently wrong”.",
  wrong: "Both start sure that every point is a ●. Cross-entropy's gradient, p − y, stays "
    + "large. The gradient of MSE is tiny at first, because the softmax is flat there.",
};
const LEAD = 0.1; // in accuracy. With less, the race is a tie.
const OF_THE_START = ["saturated-units", "overconfident-start"], FLAT = "The softmax is flat";
const OF_THE_PAGE = ["cannot pause", "endless loop?", "no picture"]; // they give no answer away
const OVERFIT = "With few and noisy points, the network learns the noise too. The training loss "
  + "falls while the test loss rises. Try less noise, or fewer units.";

// How each activity differs from the default settings.
export const PRESETS = {
  single: {},
  overfit: { data: "moons", rows: "30", noise: "0.5", optimizer: "adam", rate: "0.01" },
  compare: { loss: "both" },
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
  const { accuracy } = test, loss = test.loss ?? NaN;
  const measured = `${asPercent(accuracy)} and ${loss.toPrecision(3)} after ${step} steps.`;
  if (!(step <= BUG_STEPS && 100 * accuracy >= ACCURACY && loss < LOSS)) {
    return { text: `${GOAL} Not yet: this run gave ${measured}` };
  }
  if (hasFindings) return { text: `${GOAL} It is met, with ${measured} But a hint remains.` };
  return { text: `✓ The bug is fixed: ${measured} ${GOAL}`, isMet: true };
}

export function lesson({ settings, edited, result, remarks }) {
  const name = activity(settings), { start, optimizer } = settings;
  if (name === "bug") return verdict(result, remarks.length > 0);
  const rescue = start === "wrong" && optimizer === "adam" ? " Adam scales it up." : "";
  return { text: edited ? "" : { compare: RACE[start] + rescue, overfit: OVERFIT }[name] };
}

const asLesson = (text) => ({ kind: "lesson", title: "This is the lesson", text });

/** The race's start is bad on purpose, so its cures are left out. A finding may be seconds old. */
function aboutTheStart(text, [entropy, mse]) {
  const isBehind = entropy?.accuracy - mse?.accuracy > LEAD;
  const [cause] = text.split(/ The run did not learn| After [\d,]+ steps/);
  return isBehind && cause.includes(FLAT) ? asLesson(cause) : [];
}

/** What an activity sets out to show is its lesson, and not a mistake at a line. */
export function asRemarks(findings, settings, models) {
  const name = activity(settings), isRace = name === "compare" && settings.start === "wrong";
  return findings.flatMap(({ title, text, line }) => {
    if (isRace && (OF_THE_START.includes(title) || text.includes(FLAT))) {
      return aboutTheStart(text, models);
    }
    if (name === "overfit" && title === "overfitting") return asLesson(text);
    const isHint = name === "bug" && !OF_THE_PAGE.includes(title);
    return { kind: "finding", title, text, line, isHint };
  });
}
