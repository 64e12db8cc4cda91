// Shows the scores. The model runs in worker.js, so that typing never waits for it.
const $ = (id) => document.getElementById(id);
const mode = () => $("modes").querySelector(":checked").value;

let worker;
let model; // its task, labels and threshold
let isScoring = false;
let isStale = false;

function load(source) {
  show("loading");
  worker?.terminate();
  worker = new Worker("worker.js", { type: "module" });
  worker.onmessage = ({ data }) => ({ progress, ready, scored, failed })[data.type](data);
  worker.onerror = () => failed({ cause: "onnxruntime-web did not start. Run npm install." });
  worker.postMessage({ source });
}

function show(part) {
  for (const id of ["loading", "failure", "app"]) $(id).hidden = id !== part;
}

function progress({ loaded, total }) {
  const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
  const isDownloading = loaded !== undefined;
  $("stage").textContent = isDownloading
    ? `Loading the model… ${megabytes(loaded)}${total ? ` of ${megabytes(total)}` : ""} MB`
    : "Starting the model…";
  if (total) $("progress").value = loaded / total;
  else $("progress").removeAttribute("value");
}

function failed({ cause }) {
  $("cause").textContent = cause;
  show("failure");
}

function ready({ metadata }) {
  const { task, labels, threshold } = metadata;
  model = { task, labels: JSON.parse(labels), threshold: JSON.parse(threshold) };
  // With more classes, a score says how sure the model is, and not how good a match is.
  $("modes").hidden = task === "classification" && model.labels.length > 2;
  $("modes").querySelector(`[value=${task === "ranking" ? "rank" : "compare"}]`).checked = true;
  isScoring = false;
  show("app");
  update();
}

function update() {
  const asked = mode();
  for (const id of ["compare", "rank"]) $(id).hidden = id !== asked;
  isStale = isScoring;
  if (isScoring) return;

  const first = $(asked === "rank" ? "query" : "first").value.trim();
  const seconds = (asked === "rank" ? $("candidates").value.split("\n") : [$("second").value])
    .map((text) => text.trim())
    .filter(Boolean);
  if (!first || !seconds.length) return draw("", "Fill in both boxes to see a score.", []);
  isScoring = true;
  $("result").ariaBusy = true;
  worker.postMessage({ asked, first, seconds });
}

function scored({ asked, seconds, scores, probabilities, milliseconds }) {
  const { task, labels, threshold } = model;
  const [low, high] = task === "similarity" ? [labels[0], labels.at(-1)] : [0, 1];
  const bar = (text, value) => ({ text, value, share: (value - low) / (high - low) });
  const [score] = scores;

  if (asked === "rank") {
    const bars = seconds.map((text, place) => bar(text, scores[place]));
    draw("", `Best first, from ${low} to ${high}`, bars.sort((a, b) => b.value - a.value));
  } else if (task === "similarity") {
    draw(score.toFixed(2), `on a scale from ${low} to ${high}`, [bar("Similarity", score)]);
  } else {
    const place = threshold === null ? probabilities.indexOf(score) : Number(score >= threshold);
    const rule = threshold === null ? "" : `, with the threshold at ${threshold.toFixed(2)}`;
    const bars = labels.map((label, own) => bar(label, probabilities[own]));
    draw(score.toFixed(2), `Label: ${labels[place]}${rule}`, bars);
  }
  $("timing").textContent = `Scored in ${milliseconds.toFixed(1)} ms`;
  isScoring = false;
  if (isStale) update();
}

function draw(score, meaning, bars) {
  $("result").ariaBusy = false;
  $("score").textContent = score;
  $("meaning").textContent = meaning;
  $("timing").textContent = "";
  $("bars").replaceChildren(
    ...bars.map(({ text, value, share }) => {
      const row = $("bar").content.cloneNode(true);
      row.querySelector(".text").textContent = text;
      Object.assign(row.querySelector("data"), { value, textContent: value.toFixed(2) });
      row.querySelector("progress").value = share;
      return row;
    }),
  );
}

$("app").addEventListener("input", update);
$("file").addEventListener("change", ({ target }) => target.files[0] && load(target.files[0]));
load("model.onnx");
