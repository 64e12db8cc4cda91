// Fetches one of the model's files, and tells apart the ways in which that can fail.
const STALL_SECONDS = 20;
const RETRY = "Check the connection and the server, and reload.";

// A fault of the model or of its files, with the way out of it.
export class ModelFault extends Error {
  constructor(cause, remedy) {
    super(cause);
    this.remedy = remedy;
  }
}

export async function download(url, onProgress) {
  const aborter = new AbortController();
  let timer;
  const expectMore = () => {
    clearTimeout(timer);
    timer = setTimeout(() => aborter.abort(), STALL_SECONDS * 1000);
  };
  let loaded = 0;
  try {
    expectMore();
    const response = checked(url, await fetch(url, { signal: aborter.signal }));
    const isCompressed = response.headers.has("Content-Encoding");
    const total = isCompressed ? 0 : Number(response.headers.get("Content-Length"));
    const [reader, chunks] = [response.body.getReader(), []];
    for (let part; !(part = await reader.read()).done; expectMore()) {
      chunks.push(part.value);
      onProgress({ loaded: (loaded += part.value.length), total });
    }
    return new Blob(chunks);
  } catch (error) {
    if (error instanceof ModelFault) throw error;
    if (aborter.signal.aborted) {
      throw new ModelFault(`The download of ${url} stalled: nothing came for ${STALL_SECONDS} seconds.`, RETRY);
    }
    throw new ModelFault(loaded ? `The download of ${url} was cut off.` : `The server did not answer for ${url}.`, RETRY);
  } finally {
    clearTimeout(timer);
  }
}

function checked(url, response) {
  const putThere = `Put it beside this page as ${url}, and reload.`;
  if (response.status === 404) throw new ModelFault(`${url} is missing: the server answered 404.`, putThere);
  if (!response.ok) {
    const remedy = response.status < 500 ? "Let the server give out that file, and reload." : RETRY;
    throw new ModelFault(`The server refused ${url}: it answered ${response.status}.`, remedy);
  }
  if (response.headers.get("Content-Type")?.startsWith("text/html")) {
    throw new ModelFault(`${url} is missing: the server sent a web page in its place.`, putThere);
  }
  return response;
}
