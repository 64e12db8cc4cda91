// Score pairs: node score.mjs MODEL.onnx TEXT_A TEXT_B [TEXT_A TEXT_B]...
process.env.ORT_DISABLE_TELEMETRY ??= "1"; // before onnxruntime is imported
const { InferenceSession, Tensor } = await import("onnxruntime-node");

const [model, ...texts] = process.argv.slice(2);
if (texts.length === 0 || texts.length % 2) {
  console.error("Usage: node score.mjs MODEL.onnx TEXT_A TEXT_B [TEXT_A TEXT_B]...");
  process.exit(2);
}
const side = (first) => new Tensor("string", texts.filter((_, place) => place % 2 === first));

const session = await InferenceSession.create(model); // slow, so a service does it once
const { score } = await session.run({ text_a: side(0), text_b: side(1) });
console.log(JSON.stringify([...score.data]));
