// Starts page.js, and says why when it can't start.
//
// This is a classic script, not a module, because a browser refuses modules in just the cases that
// need explaining: from file://, and from a server that gives them the wrong MIME type.
const RUNTIME = "node_modules/onnxruntime-web/dist/";
const NEEDED_FILES = [
  "page.js",
  "scores.js",
  "worker.js",
  "download.js",
  "metadata.js",
  "readability.js",
  `${RUNTIME}ort.wasm.min.mjs`,
  `${RUNTIME}ort-wasm-simd-threaded.mjs`,
  `${RUNTIME}ort-wasm-simd-threaded.wasm`,
];

function show(part) {
  for (const id of ["loading", "failure", "app"]) document.getElementById(id).hidden = id !== part;
}

function showFailure({ cause, remedy, isModelFault = false }) {
  const heading = isModelFault ? "The model could not be used" : "This page could not start";
  for (const [id, text] of Object.entries({ heading, cause, remedy })) {
    document.getElementById(id).textContent = text;
  }
  document.getElementById("chooser").hidden = !isModelFault;
  show("failure");
}

// Browsers don't tell a page why a module or a worker failed, so this asks for each file again.
async function diagnose(message = "") {
  if (location.protocol === "file:") {
    return showFailure({
      cause: "It was opened as a file (file://), and browsers run a model only from a web server.",
      remedy: "Run “python -m http.server --bind 127.0.0.1” in its folder, and open http://127.0.0.1:8000.",
    });
  }
  const faults = await Promise.all(NEEDED_FILES.map(faultOf));
  showFailure(
    faults.find(Boolean) ?? {
      cause: `Its files are all there, but one is damaged, or this browser won't run it. ${message}`,
      remedy: "Run “npm ci” in its folder and copy the files to the server again, or try a newer browser.",
    },
  );
}

async function faultOf(path) {
  const response = await fetch(path, { cache: "no-store" }).catch(() => null);
  if (!response) {
    return { cause: `The server did not answer for ${path}.`, remedy: "Check that it is running, and reload." };
  }
  response.body?.cancel();
  const type = response.headers.get("Content-Type") ?? "none";
  // Some hosts answer for a missing file with their front page.
  if (response.status === 404 || (response.ok && type.startsWith("text/html"))) {
    const install = path.startsWith(RUNTIME) ? "Run “npm install” in this page's folder, and copy" : "Copy";
    return { cause: `${path} is missing.`, remedy: `${install} that file to the server.` };
  }
  if (!response.ok) {
    return { cause: `The server answered ${response.status} for ${path}.`, remedy: "Let it serve that file, and reload." };
  }
  // The .wasm file loads under any type.
  if (path.endsWith("js") && !/(java|ecma)script/i.test(type)) {
    return {
      cause: `The server sends ${path} with the MIME type ${type}, so the browser won't run it.`,
      remedy: "Set the server to send .js and .mjs files as text/javascript.",
    };
  }
}

document.documentElement.classList.add("started");
addEventListener("DOMContentLoaded", () => {
  show("loading");
  import("./page.js").catch((error) => diagnose(error.message));
});
