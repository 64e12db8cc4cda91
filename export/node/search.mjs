// Search a saved index: node search.mjs MODEL.onnx ENCODER.onnx INDEX QUERY
import { readFileSync } from "node:fs";
import { InferenceSession, Tensor } from "onnxruntime-node";

const SHORTLIST = 12;
const TOP_K = 10;

const [modelPath, encoderPath, indexPath, query] = process.argv.slice(2);
if (query === undefined) fail("Usage: node search.mjs MODEL.onnx ENCODER.onnx INDEX QUERY");

// All of this is slow, so a service does it once.
const index = readIndex(indexPath);
const encoderFile = readFileSync(encoderPath);
if (!encoderFile.includes(index.metadata.encoder)) {
  fail(`${indexPath} was not made with ${encoderPath}. Make both from one model.`);
}
const encoder = await InferenceSession.create(encoderFile);
const model = await InferenceSession.create(modelPath);

console.log(JSON.stringify(await search(query)));

async function search(query) {
  const { embedding } = await encoder.run({ text: new Tensor("string", [query]) });
  const cosines = index.texts.map((_, row) => dot(embedding.data, index.vectors, row));
  const rows = [...cosines.keys()].sort((a, b) => cosines[b] - cosines[a]).slice(0, SHORTLIST);
  const { score } = await model.run({
    text_a: new Tensor("string", rows.map(() => query)),
    text_b: new Tensor("string", rows.map((row) => index.texts[row])),
  });
  return rows
    .map((row, place) => ({
      corpus_id: row,
      score: blend(score.data[place], cosines[row]),
      text: index.texts[row],
    }))
    .sort((a, b) => b.score - a.score || a.corpus_id - b.corpus_id)
    .slice(0, TOP_K);
}

// The weight is 0 except for a model of ranking, whose odds the cosine corrects.
function blend(score, cosine) {
  const factor = Math.exp(Number(index.metadata.cosine_weight) * (cosine - 0.5));
  return (score * factor) / (score * factor + 1 - score);
}

function dot(vector, matrix, row) {
  let sum = 0;
  for (let i = 0, start = row * vector.length; i < vector.length; i++) {
    sum += vector[i] * matrix[start + i];
  }
  return sum;
}

// A safetensors file: the size of a JSON header, the header, and the arrays that it places.
function readIndex(path) {
  const file = readFileSync(path);
  const start = 8 + Number(file.readBigUInt64LE());
  if (start > file.length) fail(`${path} is not an index. Make one with mpcnn search --index.`);
  const header = JSON.parse(file.subarray(8, start));
  const bytes = (name) => file.subarray(...header[name].data_offsets.map((at) => start + at));
  return {
    metadata: header.__metadata__,
    texts: JSON.parse(bytes("texts")),
    vectors: new Float32Array(new Uint8Array(bytes("vectors")).buffer),
  };
}

function fail(message) {
  console.error(message);
  process.exit(2);
}
