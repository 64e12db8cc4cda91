// Loads the model and scores with it, for page.js.
import { InferenceSession, Tensor, env } from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import { ModelFault, download } from "./download.js";
import { readMetadata } from "./metadata.js";
import { foreignTest, reachesLimit } from "./readability.js";

const TOKENIZERS = "./node_modules/@huggingface/tokenizers/dist/tokenizers.min.mjs";

env.wasm.numThreads = 1; // more would need special headers from the server
let session, tensorOf, model, isForeign;
let wasCut = new Map(); // for the last request's texts, of which typing changes only one

// onnxruntime itself did not start, so another model would not help.
class RuntimeFault extends Error {}

onmessage = async ({ data }) => {
  try {
    postMessage(await (data.files ? load(data.files) : score(data)));
  } catch (error) {
    const [cause, isModelFault] = [error.message ?? String(error), !(error instanceof RuntimeFault)];
    postMessage({ type: data.files ? "failed" : "unscored", cause, remedy: error.remedy, isModelFault });
  }
};

// With no files of the user's, those beside the page.
async function load(files) {
  const fileOf = (name) =>
    files.find((file) => file.name.endsWith(name.slice(name.lastIndexOf(".")))) ??
    download(name, (progress) => postMessage({ type: "progress", ...progress }));
  const bytes = new Uint8Array(await (await fileOf("model.onnx")).arrayBuffer());
  postMessage({ type: "progress" });
  session = await InferenceSession.create(bytes).catch((error) => {
    const message = error.message ?? String(error);
    if (message.includes("no available backend")) throw new RuntimeFault(message);
    throw new ModelFault(`It is not a whole ONNX file. ${message}`, "Copy it from the model's folder again, and reload.");
  });
  if (session.inputNames.length !== 2) throw new ModelFault("It does not take two texts.", "Export it without --encoder.");
  const takesText = session.inputNames.includes("text_a");
  tensorOf = takesText ? strings : await idsMaker(JSON.parse(await (await fileOf("vocabulary.json")).text()));
  model = readMetadata(bytes);
  isForeign = foreignTest(model.scripts);
  await run("warm up", ["warmmm"]); // the first run compiles
  return { type: "ready", model };
}

const strings = (texts) => new Tensor("string", texts.map((text) => text.replaceAll("\0", " ")));

// For a model that keeps its transformer's tokenizer.
async function idsMaker(rules) {
  if (rules.tokenizer !== "hub") throw new ModelFault("It takes ids of its own.", "Export it without --input ids.");
  const { Tokenizer } = await import(TOKENIZERS).catch(() => {
    throw new ModelFault(`It needs ${TOKENIZERS}, which did not load.`, "Run “npm install”, and copy that file to the server.");
  });
  const tokenizer = new Tokenizer(rules["tokenizer.json"], {});
  return (texts) => {
    // The model adds its own start and end tokens. Ids are 1 higher, since 0 pads.
    const rows = texts.map((text) => tokenizer.encode(text, { add_special_tokens: false }).ids.slice(0, rules.max_tokens));
    const width = rows.reduce((most, row) => Math.max(most, row.length), 1);
    const ids = new Int32Array(rows.length * width);
    rows.forEach((row, at) => ids.set(row.map((id) => id + 1), at * width));
    return new Tensor("int32", ids, [rows.length, width]);
  };
}

async function score({ asked, first, seconds }) {
  const started = performance.now();
  const outputs = await run(first, seconds);
  const milliseconds = performance.now() - started;
  const texts = [first, ...seconds];
  const [cut, foreign] = [await findCut(texts), texts.map(isForeign)];
  return { type: "scored", asked, seconds, ...outputs, cut, foreign, milliseconds };
}

async function findCut(texts) {
  const probabilitiesOf = async (a, b) => (await run(a, [b])).probabilities;
  const isCut = new Map();
  for (const text of new Set(texts)) {
    isCut.set(text, wasCut.get(text) ?? (await reachesLimit(text, model.maxTokens, probabilitiesOf)));
  }
  wasCut = isCut;
  return texts.map((text) => isCut.get(text));
}

async function run(first, seconds) {
  const [a, b] = [...session.inputNames].sort();
  const outputs = await session.run({ [a]: tensorOf(seconds.map(() => first)), [b]: tensorOf(seconds) });
  return { scores: [...outputs.score.data], probabilities: [...outputs.probabilities.data] };
}
