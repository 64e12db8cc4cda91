// Search a saved index: node search.mjs MODEL.onnx ENCODER.onnx INDEX QUERY
import { readFileSync } from "node:fs";
import { fail, openModel } from "./inputs.mjs";

const NGRAM_SHARE = 0.4; // of the mix that the shortlist is chosen by
const TOP_K = 10;
const MAX_CHARACTERS = 10000; // of a text, for its n-grams
const VISIBLE = /[^\s\p{Cc}\p{Cf}]/u; // a text without such a character matches nothing

const [modelPath, encoderPath, indexPath, query] = process.argv.slice(2);
if (query === undefined) fail("Usage: node search.mjs MODEL.onnx ENCODER.onnx INDEX QUERY");

// All of this is slow, so a service does it once.
const index = readIndex(indexPath);
const shortlistSize = Number(index.metadata.shortlist ?? 12);
if (!readFileSync(encoderPath).includes(index.metadata.encoder)) {
  fail(`${indexPath} was not made with ${encoderPath}. Make both from one model.`);
}
const encoder = await openModel(encoderPath);
const model = await openModel(modelPath);
const weights = readWeights(index.metadata);
const ngramCosines = tfidf(index.texts);

console.log(JSON.stringify(await search(query)));

async function search(query) {
  const { embedding } = await encoder([query]);
  const cosines = index.texts.map((_, row) => dot(embedding.data, index.vectors, row));
  const ngrams = ngramCosines(query);
  const rows = shortlist(cosines, ngrams);
  if (rows.length === 0 || !VISIBLE.test(query)) return [];
  const { score } = await model(rows.map(() => query), rows.map((row) => index.texts[row]));
  return rows
    .map((row, place) => ({
      corpus_id: row,
      score: blend(score.data[place], cosines[row], ngrams[row]),
      text: index.texts[row],
    }))
    .sort((a, b) => b.score - a.score || a.corpus_id - b.corpus_id)
    .slice(0, TOP_K);
}

// The vectors and the n-grams each propose some rows, and a mix of their cosines picks from those.
function shortlist(cosines, ngrams) {
  const filled = [...cosines.keys()].filter((row) => VISIBLE.test(index.texts[row]));
  const best = (rows, by, count) => [...rows].sort((a, b) => by(b) - by(a)).slice(0, count);
  const share = weights.ngram ? weights.ngram / (weights.ngram + weights.cosine) : NGRAM_SHARE;
  const proposed = new Set([
    ...best(filled, (row) => cosines[row], 2 * shortlistSize),
    ...best(filled, (row) => ngrams[row], 2 * shortlistSize).filter((row) => ngrams[row] > 0),
  ]);
  return best(proposed, (row) => (1 - share) * cosines[row] + share * ngrams[row], shortlistSize);
}

// The model's own score, unless it is from before format 3 and stores a correction by the two cosines.
function blend(score, cosine, ngram) {
  if (weights.model === 1 && !weights.cosine && !weights.ngram && !weights.offset) return score;
  const clipped = Math.min(Math.max(score, 1e-7), 1 - 1e-7);
  const sum =
    weights.model * Math.log(clipped / (1 - clipped)) +
    weights.cosine * (cosine - 0.5) +
    weights.ngram * (ngram - 0.5) +
    weights.offset;
  return 1 / (1 + Math.exp(-sum));
}

function readWeights({ model_weight = 1, cosine_weight, ngram_weight = 0, offset = 0 }) {
  return { model: +model_weight, cosine: +cosine_weight, ngram: +ngram_weight, offset: +offset };
}

// Gives a function from a query to its TF-IDF cosine with each text.
function tfidf(texts) {
  const counted = texts.map(countNgrams);
  const frequencies = new Map();
  for (const counts of counted) {
    for (const hash of counts.keys()) frequencies.set(hash, (frequencies.get(hash) ?? 0) + 1);
  }
  const idf = (hash) => 1 + Math.log((1 + texts.length) / (1 + (frequencies.get(hash) ?? 0)));
  const weighted = (counts) => {
    const entries = [...counts].map(([hash, count]) => [hash, count * idf(hash)]);
    const length = Math.hypot(...entries.map(([, value]) => value));
    return new Map(entries.map(([hash, value]) => [hash, value / length]));
  };
  const rows = counted.map(weighted);
  return (query) => {
    const terms = [...weighted(countNgrams(query))];
    return rows.map((row) => terms.reduce((sum, [h, value]) => sum + value * (row.get(h) ?? 0), 0));
  };
}

// Runs of 3 and 4 characters, hashed to 20 bits as keras_mpcnn/retrieval/ngrams.py does.
function countNgrams(text) {
  const words = [...text].slice(0, MAX_CHARACTERS).join("").toLowerCase().trim().split(/\s+/);
  const codes = Array.from(` ${words.join(" ")} `, (character) => character.codePointAt(0));
  const counts = new Map();
  for (const length of [3, 4]) {
    for (let start = 0; start + length <= codes.length; start++) {
      const run = codes.slice(start, start + length);
      const hash = run.reduce((sum, code) => Math.imul(sum + code, 2654435761), 0) >>> 12;
      counts.set(hash, (counts.get(hash) ?? 0) + 1);
    }
  }
  return counts;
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
