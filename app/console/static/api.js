// Calls to the API.

// A proxy may serve everything under a sub-path.
export const root = new URL(document.body.dataset.root, location);

// `fields` are those to point at: pairs of a name and, if every column has such a field, the column.
export class Refusal extends Error {
  constructor(message, fields = []) {
    super(message);
    this.fields = fields;
  }
}

// A name as a step of an address. With a slash, or with only dots, it would never reach the check of names.
export function step(name, field) {
  if (/\/|^\.+$/.test(name))
    throw new Refusal(`"${name}" cannot be a name. Use no / and more than dots.`, [[field]]);
  return encodeURIComponent(name);
}

// `request` is such as "POST train". Only XMLHttpRequest reports the progress of an upload.
export function call(request, body, { headers = {}, onProgress } = {}) {
  const [method, path] = request.split(" ");
  const sent = new XMLHttpRequest();
  sent.open(method, root + path);
  // It shows that the call is this page's, since another site's could not send it, and asks for the screen's words.
  sent.setRequestHeader("X-Twinserve-Console", "1");
  for (const header of Object.entries(headers)) sent.setRequestHeader(...header);
  const isJson = body && !(body instanceof FormData);
  if (isJson) sent.setRequestHeader("Content-Type", "application/json");
  if (onProgress) sent.upload.onprogress = onProgress;
  return new Promise((resolve, reject) => {
    sent.onerror = () =>
      reject(new Refusal("The server did not answer. Check that it is running, then try again."));
    sent.onload = () => {
      const answer =
        sent.getResponseHeader("Content-Type")?.includes("json") && sent.response
          ? JSON.parse(sent.response)
          : sent.response;
      if (sent.status < 300) resolve(answer);
      else
        reject(
          Object.assign(
            new Refusal(
              answer.detail ?? `The server answered ${sent.status} ${sent.statusText}.`,
              answer.fields,
            ),
            { status: sent.status },
          ),
        );
    };
    sent.send(isJson ? JSON.stringify(body) : body);
  });
}
