const $ = (id) => document.getElementById(id);
const element = (name, properties) => Object.assign(document.createElement(name), properties);
const root = location.pathname.replace(/\/?$/, "/"); // the service may be mounted under a path
let latest = 0; // an answer to an earlier request must not look current

async function request(path, body) {
  const headers = { "Content-Type": "application/json" };
  if ($("key").value) headers.Authorization = `Bearer ${$("key").value}`;
  try {
    const response = await fetch(root + path, { method: body === undefined ? "GET" : "POST", headers, body });
    return { status: response.status, answer: await response.json() };
  } catch (error) {
    return { status: 0, answer: { detail: `The service did not answer (${error.message}).` } };
  }
}

async function open() {
  const { status, answer } = await request("info");
  $("unlock").hidden = status !== 401;
  if (status === 401 && !$("key").value) return ($("about").textContent = "This service needs its API key.");
  $("fault").textContent = status === 200 ? "" : status === 401 ? "That key is wrong." : answer.detail;
  if (status !== 200) return;
  $("about").textContent = describe(answer);
  $("routes").replaceChildren(...routes((await request("openapi.json")).answer));
  document.querySelector("main").hidden = false;
}

function describe({ task, labels, threshold }) {
  if (task === "similarity") return `This model scores similarity, from ${labels[0]} to ${labels.at(-1)}.`;
  if (labels.length > 2) return `This model chooses among ${labels.join(", ")}. The score is its probability of that label.`;
  return `This is a model of ${task}. The score is the probability of “${labels[1]}”, which a pair gets from ${threshold.toFixed(3)} on.`;
}

function* routes({ paths, components }) {
  for (const [path, methods] of Object.entries(paths)) {
    const [[method, { description, requestBody }]] = Object.entries(methods);
    const schema = components.schemas[requestBody?.content["application/json"].schema.$ref.split("/").at(-1)];
    const route = $("route").content.cloneNode(true);
    const [box, output] = [route.querySelector("textarea"), route.querySelector("pre")];
    route.querySelector("code").textContent = `${method.toUpperCase()} ${path}`;
    route.querySelector("p").textContent = description;
    if (schema) box.value = JSON.stringify(schema.examples[0], null, 1);
    else box.remove();
    onSubmit(route.querySelector("form"), async () => {
      output.textContent = "";
      const { status, answer } = await request(path.slice(1), schema && box.value);
      output.textContent = `${status}\n${JSON.stringify(answer, null, 1)}`;
    });
    yield route;
  }
}

async function score() {
  const [asked, seconds] = [clear(), $("seconds").value.split("\n").filter((text) => text.trim())];
  const pairs = seconds.map((text) => [$("first").value, text]);
  const { status, answer } = await request("predict", JSON.stringify({ pairs }));
  if (asked !== latest) return;
  if (status !== 200) return ($("fault").textContent = answer.detail);
  for (const [place, { score, label }] of answer.entries()) {
    const shown = label === undefined ? score.toFixed(3) : `${score.toFixed(3)} · ${label}`;
    const row = $("results").appendChild(element("li"));
    row.append(element("span", { textContent: seconds[place], dir: direction(seconds[place]) }), element("b", { textContent: shown }));
  }
}

function clear() {
  $("results").replaceChildren();
  $("fault").textContent = "";
  return ++latest;
}

// By most of its words, since a text in Arabic may open with a Latin name.
function direction(text) {
  const words = text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  const reversed = words.filter((word) => /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/.test(word));
  return reversed.length && 5 * reversed.length >= 2 * words.length ? "rtl" : "ltr";
}

function onSubmit(form, act) {
  form.addEventListener("submit", (event) => (event.preventDefault(), act()));
}

onSubmit($("unlock"), open);
onSubmit($("try"), score);
$("try").addEventListener("input", ({ target }) => (clear(), (target.dir = direction(target.value))));
open();
