// onnxruntime's JavaScript API does not give a file's metadata, so this reads it from the protobuf.
const METADATA_PROPS = 14;

export function readMetadata(onnx) {
  const entries = [...fields(onnx)].filter(([number]) => number === METADATA_PROPS);
  const texts = (entry) => [...fields(entry)].map(([, bytes]) => new TextDecoder().decode(bytes));
  const metadata = Object.fromEntries(entries.map(([, entry]) => texts(entry)));
  // Files from the first release have neither max_tokens nor scripts.
  const { task, labels, threshold, max_tokens = "128", scripts = "[]" } = metadata;
  return {
    task,
    labels: JSON.parse(labels),
    threshold: JSON.parse(threshold),
    maxTokens: JSON.parse(max_tokens),
    scripts: JSON.parse(scripts),
  };
}

// The number and the bytes of each field that has a length. The others here are plain integers.
function* fields(message) {
  let at = 0;
  function integer() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (message[at] & 127) * scale;
      if (!(message[at++] & 128)) return value;
    }
  }
  while (at < message.length) {
    const [key, size] = [integer(), integer()];
    if (key % 8 === 2) yield [key >> 3, message.subarray(at, (at += size))];
  }
}
