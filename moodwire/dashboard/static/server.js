// Talking to the dashboard's server.
import { queryOf } from "./selection.js";

const TIMEOUT_MS = 30000, RETRY_MS = 2000;

// The pipeline that the server chose, when the URL names none. Every request must be about the same one.
let shownPipeline = "";
export const pinPipeline = (name) => { shownPipeline = name; };
export const pipelineName = () => shownPipeline;
export const urlOf = (path, more) => `api/${path}?${queryOf({ pipeline: shownPipeline, ...more })}`;

export async function ask(path, more, body) {
  const sending = body && { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(urlOf(path, more), { ...sending, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error("The dashboard's server does not answer. Check that it still runs.");
  });
  if (response.ok) return response.json();
  if (response.status === 401) location.reload(); // to the token page
  const { error } = await response.json().catch(() => ({ error: `The server answered ${response.status}. See its log.` }));
  throw Object.assign(new Error(error), { status: response.status });
}

// Labels wait here, in order, until the server has taken them. They outlast an outage and a reload.
const unsaved = JSON.parse(sessionStorage.getItem("unsaved labels") ?? "[]");
export const unsavedLabels = () => unsaved.length;
addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());

export function saveLabel(body) {
  unsaved.push({ pipeline: shownPipeline, body });
  announceLabels();
  if (unsaved.length === 1) sendLabels();
}

async function sendLabels() {
  while (unsaved.length) {
    const { pipeline, body } = unsaved[0];
    const error = await ask("labels", { pipeline }, body).then(() => null, (failure) => failure);
    const isSettled = !error || (error.status < 500 && error.status !== 401);
    if (isSettled) unsaved.shift();
    announceLabels({ post: body.post, error, isSettled });
    if (!isSettled) await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}

function announceLabels(detail = {}) {
  sessionStorage.setItem("unsaved labels", JSON.stringify(unsaved));
  dispatchEvent(new CustomEvent("labels", { detail }));
}

sendLabels();

// Runs `step` again and again. It returns the seconds to wait, and gets a function that says if it has been superseded.
export class Poller {
  constructor(step) {
    this.step = step;
    this.turn = 0;
  }

  async restart() {
    this.stop();
    const mine = this.turn;
    const isCurrent = () => mine === this.turn;
    const seconds = await this.step(isCurrent);
    if (isCurrent()) this.rest(seconds);
  }

  rest(seconds) {
    this.timer = setTimeout(() => (document.hidden ? this.rest(1) : this.restart()), 1000 * seconds);
  }

  stop() {
    this.turn++;
    clearTimeout(this.timer);
  }
}
