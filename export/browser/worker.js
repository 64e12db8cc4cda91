// Loads the model and scores with it, for page.js.
import { InferenceSession, Tensor, env } from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import { readMetadata } from "./metadata.js";

env.wasm.numThreads = 1; // more would need special headers from the server
let session;

onmessage = async ({ data }) => {
  try {
    postMessage(await (data.source ? load(data.source) : score(data)));
  } catch (error) {
    postMessage({ type: "failed", cause: error.message ?? String(error) });
  }
};

async function load(source) {
  const file = source instanceof Blob ? source : await download(source);
  const bytes = new Uint8Array(await file.arrayBuffer());
  postMessage({ type: "progress" });
  session = await InferenceSession.create(bytes).catch((error) => {
    throw new Error(`It is not a whole ONNX file. ${error.message ?? error}`);
  });
  if (!session.inputNames.includes("text_a")) {
    throw new Error("It does not take two texts. Export it without --input ids or --encoder.");
  }
  await score({ first: "warm up", seconds: ["warmmm"] }); // the first run compiles
  return { type: "ready", metadata: readMetadata(bytes) };
}

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: the server answered ${response.status}.`);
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
  const strings = (texts) => new Tensor("string", texts.map((text) => text.replaceAll("\0", " ")));
  const started = performance.now();
  const outputs = await session.run({
    text_a: strings(seconds.map(() => first)),
    text_b: strings(seconds),
  });
  return {
    type: "scored",
    asked,
    seconds,
    scores: [...outputs.score.data],
    probabilities: [...outputs.probabilities.data],
    milliseconds: performance.now() - started,
  };
}
