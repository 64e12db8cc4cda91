// Score pairs: node score.mjs MODEL.onnx TEXT_A TEXT_B [TEXT_A TEXT_B]...
import { fail, openModel } from "./inputs.mjs";

const [path, ...texts] = process.argv.slice(2);
if (texts.length === 0 || texts.length % 2) fail("Usage: node score.mjs MODEL.onnx TEXT_A TEXT_B [TEXT_A TEXT_B]...");
const side = (first) => texts.filter((_, place) => place % 2 === first);

const model = await openModel(path); // slow, so a service does it once
const { score } = await model(side(0), side(1));
console.log(JSON.stringify([...score.data]));
