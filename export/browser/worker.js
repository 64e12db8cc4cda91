// Loads the model and scores with it, for page.js.
import { InferenceSession, Tensor, env } from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import { readMetadata } from "./metadata.js";
import { foreignTest, reachesLimit } from "./readability.js";

env.wasm.numThreads = 1; // more would need special headers from the server
let session, model, isForeign;
let wasCut = new Map(); // for the last request's texts, of which typing changes only one

// onnxruntime itself did not start, so another model would not help.
class RuntimeFault extends Error {}

onmessage = async ({ data }) => {
  try {
    postMessage(await (data.source ? load(data.source) : score(data)));
  } catch (error) {
    const isModelFault = !(error instanceof RuntimeFault);
    postMessage({ type: "failed", cause: error.message ?? String(error), isModelFault });
  }
};

async function load(source) {
  const file = source instanceof Blob ? source : await download(source);
  const bytes = new Uint8Array(await file.arrayBuffer());
  postMessage({ type: "progress" });
  session = await InferenceSession.create(bytes).catch((error) => {
    const message = error.message ?? String(error);
    if (message.includes("no available backend")) throw new RuntimeFault(message);
    throw new Error(`It is not a whole ONNX file. ${message}`);
  });
  if (!session.inputNames.includes("text_a")) {
    throw new Error(
      "It does not take two texts. Export it without --input ids or --encoder. " +
        "A model whose tokenizer can't go into its ONNX file does not run on this page.",
    );
  }
  model = readMetadata(bytes);
  isForeign = foreignTest(model.scripts);
  await run("warm up", ["warmmm"]); // the first run compiles
  return { type: "ready", model };
}

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: the server answered ${response.status}.`);
  if (response.headers.get("Content-Type")?.startsWith("text/html")) {
    throw new Error(`${url} is missing: the server sent a web page in its place.`);
  }
  const isCompressed = response.headers.has("Content-Encoding");
  const total = isCompressed ? 0 : Number(response.headers.get("Content-Length"));
  const reader = response.body.getReader();
  const chunks = [];
  for (let part, loaded = 0; !(part = await reader.read()).done; ) {
    chunks.push(part.value);
    postMessage({ type: "progress", loaded: (loaded += part.value.length), total });
  }
  return new Blob(chunks);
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
  const strings = (texts) => new Tensor("string", texts.map((text) => text.replaceAll("\0", " ")));
  const outputs = await session.run({
    text_a: strings(seconds.map(() => first)),
    text_b: strings(seconds),
  });
  return { scores: [...outputs.score.data], probabilities: [...outputs.probabilities.data] };
}
