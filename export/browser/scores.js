// Puts a model's output into words and bars, for page.js to draw.

// A name from the user's data, isolated so that its direction can't reorder the sentence.
const quoted = (label) => `“\u2068${label}\u2069”`;

export function ranking(model, candidates, scores) {
  const [low, high] = scale(model);
  const measure =
    model.task === "similarity" ? `similarity, on a scale from ${low} to ${high}` : positiveProbability(model);
  const bars = candidates.map((text, place) => bar(model, text, scores[place]));
  return { meaning: `Best first, by ${measure}`, bars: bars.sort((a, b) => b.value - a.value) };
}

export function comparison(model, score, probabilities) {
  const { task, labels, threshold } = model;
  if (task === "similarity") {
    const [low, high] = scale(model);
    const meaning = `is the similarity, on a scale from ${low} to ${high}.`;
    return { score: score.toFixed(2), meaning, bars: [bar(model, "Similarity", score)] };
  }
  if (threshold === null) {
    const label = quoted(labels[probabilities.indexOf(Math.max(...probabilities))]);
    return {
      score: score.toFixed(2),
      meaning: `is the probability of the label ${label}, the likeliest of ${labels.length}.`,
      bars: labels.map((name, place) => bar(model, name, probabilities[place])),
    };
  }
  // One bar, since the label follows the threshold and not the longer of two bars.
  const places = decimals(score, threshold);
  const passes = score >= threshold;
  return {
    score: score.toFixed(places),
    meaning: `is ${positiveProbability(model)}.`,
    decision:
      `That ${passes ? "reaches" : "is below"} the threshold of ${threshold.toFixed(places)}, ` +
      `so the label is ${quoted(labels[Number(passes)])}.`,
    bars: [{ ...bar(model, `Probability of ${quoted(labels[1])}`, score, places), threshold }],
  };
}

function positiveProbability({ task, labels }) {
  return `the probability of the label ${quoted(labels[1])}${task === "ranking" ? " (relevant)" : ""}`;
}

function scale({ task, labels }) {
  return task === "similarity" ? [labels[0], labels.at(-1)] : [0, 1];
}

function bar(model, text, value, places = 2) {
  const [low, high] = scale(model);
  return { text, value, shown: value.toFixed(places), share: (value - low) / (high - low) };
}

// Enough decimals that a score and its threshold don't look the same.
function decimals(score, threshold) {
  return [2, 3, 4, 5, 6, 7, 8].find((places) => score.toFixed(places) !== threshold.toFixed(places)) ?? 2;
}

// By its words, and not by its first letter, since a text in Arabic may open with a Latin name.
export function direction(text) {
  const words = text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  const reversed = words.filter((word) => /^[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/.test(word));
  return reversed.length && 5 * reversed.length >= 2 * words.length ? "rtl" : "ltr";
}
