// Runs the ONNX file that it is given in onnxruntime-web, and prints the predictions as JSON.
// The standard input is a JSON object, with a list of text or numbers for each column.

import { readFileSync } from "node:fs";
import { env, InferenceSession, Tensor } from "onnxruntime-web";

env.wasm.numThreads = 1;
const session = await InferenceSession.create(readFileSync(process.argv[2]));
const feed = {};
for (const [name, values] of Object.entries(JSON.parse(readFileSync(0, "utf8")))) {
  const type = typeof values[0] === "string" ? "string" : "float64";
  feed[name] = new Tensor(type, values, [values.length, 1]);
}
const { prediction } = await session.run(feed);
console.log(JSON.stringify(Array.from(prediction.data)));
