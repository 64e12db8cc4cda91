// Reads the boxes and draws the scores. The model runs in worker.js, so typing never waits for it.
// `show`, `showFailure` and `diagnose` come from start.js.
import { comparison, direction, ranking } from "./scores.js";

const $ = (id) => document.getElementById(id);
const mode = () => $("modes").querySelector(":checked").value;

let worker;
let model; // what readMetadata gives
let isScoring = false;
let isStale = false;

function load(files) {
  show("loading");
  worker?.terminate();
  worker = new Worker("worker.js", { type: "module" });
  worker.onmessage = ({ data }) => ({ progress, ready, scored, unscored, failed })[data.type](data);
  worker.onerror = ({ message }) => diagnose(message);
  worker.postMessage({ files });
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

function failed({ cause, remedy = "Copy the model's files again, and reload.", isModelFault }) {
  if (!isModelFault) return diagnose(cause);
  showFailure({ cause, remedy, isModelFault });
}

function ready(message) {
  model = message.model;
  // With more classes, a score says how sure the model is, and not how good a match is.
  $("modes").hidden = model.task === "classification" && model.labels.length > 2;
  $("modes").querySelector(`[value=${model.task === "ranking" ? "rank" : "compare"}]`).checked = true;
  isScoring = false;
  show("app");
  update();
}

function update() {
  const asked = mode();
  for (const id of ["compare", "rank"]) $(id).hidden = id !== asked;
  for (const box of document.querySelectorAll("textarea")) box.dir = direction(box.value);
  isStale = isScoring;
  if (isScoring) return;

  const first = $(asked === "rank" ? "query" : "first").value.trim();
  const seconds = (asked === "rank" ? $("candidates").value.split("\n") : [$("second").value])
    .map((text) => text.trim())
    .filter(Boolean);
  if (!first || !seconds.length) return draw({ meaning: "Fill in both boxes to see a score." });
  isScoring = true;
  $("result").ariaBusy = true; // which fades the last result
  $("timing").textContent = "Scoring…";
  worker.postMessage({ asked, first, seconds });
}

function scored({ asked, seconds, scores, probabilities, cut, foreign, milliseconds }) {
  const view = asked === "rank" ? ranking(model, seconds, scores) : comparison(model, scores[0], probabilities);
  const warnings = [
    ...warn(asked, cut, `the model's limit of ${model.maxTokens.toLocaleString("en")} tokens (words or pieces of words) is reached, and anything after that is not read.`),
    ...warn(asked, foreign, "most letters are in a script that this model doesn't know, so the score can't be trusted. For other languages than English, train with multilingual vectors."),
  ];
  finish({ ...view, warnings, timing: `Scored in ${milliseconds.toFixed(1)} ms` });
}

function unscored({ cause }) {
  finish({ meaning: "These texts could not be scored. Try shorter or fewer ones.", warnings: [cause] });
}

function finish(view) {
  draw(view);
  isScoring = false;
  if (isStale) update();
}

// One warning that names the affected texts, or none. `affected` has a boolean for each text.
function warn(asked, [isFirstAffected, ...affected], problem) {
  const count = affected.filter(Boolean).length;
  const [first, others] =
    asked === "rank"
      ? ["the question", `${count} ${count === 1 ? "candidate" : "candidates"}`]
      : ["the first text", "the second text"];
  const names = [isFirstAffected && first, count && others].filter(Boolean);
  return names.length ? [`In ${names.join(" and ")}, ${problem}`] : [];
}

function draw({ score = "", meaning, decision = "", bars = [], warnings = [], timing = "" }) {
  $("result").ariaBusy = false;
  for (const [id, text] of Object.entries({ score, meaning, decision, timing })) $(id).textContent = text;
  $("warnings").replaceChildren(
    ...warnings.map((textContent) => Object.assign(document.createElement("p"), { textContent })),
  );
  $("bars").replaceChildren(...bars.map(drawBar));
}

function drawBar({ text, value, shown, share, threshold }) {
  const row = $("bar").content.cloneNode(true);
  Object.assign(row.querySelector(".text"), { textContent: text, dir: direction(String(text)) });
  Object.assign(row.querySelector("data"), { value, textContent: shown });
  row.querySelector("progress").value = share;
  const mark = row.querySelector(".threshold");
  if (threshold === undefined) mark.remove();
  else mark.style.left = `${100 * threshold}%`;
  return row;
}

$("app").addEventListener("input", update);
$("file").addEventListener("change", ({ target }) => target.files[0] && load([...target.files]));
load([]);
