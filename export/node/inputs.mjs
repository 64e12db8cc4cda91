// Turns texts into a model's inputs: strings, or ids if it keeps its transformer's tokenizer.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

process.env.ORT_DISABLE_TELEMETRY ??= "1"; // before onnxruntime is imported
const { InferenceSession, Tensor } = await import("onnxruntime-node");

// Gives a function from one list of texts for each input to the outputs. Opening is slow.
export async function openModel(path) {
  const session = await InferenceSession.create(path);
  const names = [...session.inputNames].sort();
  const tensorOf = names[0].startsWith("text") ? (texts) => new Tensor("string", texts) : await idsMaker(path);
  return (...sides) => session.run(Object.fromEntries(names.map((name, at) => [name, tensorOf(sides[at])])));
}

async function idsMaker(model) {
  const beside = [model.replace(/(\.[^./\\]*)?$/, ".vocabulary.json"), join(dirname(model), "vocabulary.json")];
  const rules = JSON.parse(readFileSync(beside.find(existsSync) ?? fail(`${model} takes ids. Put its vocabulary.json beside it.`)));
  if (rules.tokenizer !== "hub") fail(`${model} takes ids of its own. Export it without --input ids.`);
  const { Tokenizer } = await import("@huggingface/tokenizers");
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

export function fail(message) {
  console.error(message);
  process.exit(2);
}
