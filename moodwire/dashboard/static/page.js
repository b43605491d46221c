// Asks the server for each part of the page, again and again, and wires up the controls.
import { drawCharts } from "./charts.js";
import { byId, element, fill, options } from "./dom.js";
import { drawAlerts, drawDrivers, drawHealth, drawPosts, post } from "./panels.js";

const RANGES = ["15m", "1h", "6h", "24h", "7d", "30d", "all"];
const chosen = { pipeline: "", range: "auto", label: "", topic: "" };

async function ask(path, body) {
  const response = await fetch(`api/${path}?${new URLSearchParams(chosen)}`, {
    method: body === undefined ? "GET" : "POST", body, signal: AbortSignal.timeout(20000),
  }).catch(() => { throw new Error("The dashboard's server does not answer."); });
  if (response.ok) return response.json();
  throw new Error(response.status === 503 ? (await response.json()).error : await response.text());
}

function drawOverview(overview) {
  const { status, totals, chart, pipelines } = overview;
  const isEmpty = !totals[""];
  const named = status.pipeline === "main" ? "" : ` --pipeline ${status.pipeline}`;
  byId("empty").hidden = !isEmpty;
  byId("filled").hidden = byId("ranges").hidden = isEmpty;
  byId("first-steps").textContent = `moodwire push posts.csv${named}\nmoodwire push bluesky --track coffee${named}`;
  byId("pipeline").hidden = pipelines.length < 2;
  byId("made-up").hidden = status.pipeline !== "sample";
  options("pipeline", pipelines, "", status.pipeline);
  options("label", Object.keys(totals[""] ?? {}).sort(), "Any label", chosen.label);
  options("topic", Object.keys(totals).filter(Boolean).sort(), "Any topic", chosen.topic);
  byId("drivers-topic").textContent = chosen.topic || "all posts";
  fill("ranges", chart.range, () => RANGES.map((range) => {
    const button = Object.assign(element("button", "", range), { onclick: () => choose({ range }) });
    button.setAttribute("aria-pressed", range === chart.range);
    return button;
  }));
  drawAlerts(overview);
  drawHealth(overview);
  if (!isEmpty) drawCharts(chart);
}

function showOutage(error) {
  byId("outage").hidden = !error;
  byId("outage").textContent = error ? `${error.message} This page keeps trying; what it shows is out of date.` : "";
  document.body.classList.toggle("stale", Boolean(error));
}

// Returns a function that refreshes at once. An answer to an older question is dropped.
function keepFresh(path, seconds, draw, report = () => {}) {
  let timer, turn = 0;
  async function refresh() {
    const mine = ++turn;
    clearTimeout(timer);
    try {
      const answer = document.hidden && mine > 1 ? null : await ask(path);
      if (answer && mine === turn) {
        draw(answer);
        report(null);
      }
    } catch (error) {
      if (mine === turn) report(error);
    }
    if (mine === turn) timer = setTimeout(refresh, 1000 * seconds);
  }
  refresh();
  return refresh;
}

const parts = [keepFresh("overview", 1.5, drawOverview, showOutage), keepFresh("posts", 2, drawPosts), keepFresh("drivers", 5, drawDrivers)];

function choose(changes) {
  Object.assign(chosen, changes);
  parts.forEach((refresh) => refresh());
}

byId("label").onchange = byId("topic").onchange = ({ target }) => choose({ [target.id]: target.value });
byId("pipeline").onchange = ({ target }) => choose({ pipeline: target.value, range: "auto", label: "", topic: "" });

let typing;
byId("try").oninput = ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(async () => {
    const text = target.value;
    const shown = text.trim() ? [await ask("try", text).then(post, (error) => element("li", "quiet", error.message))] : [];
    if (text === target.value) byId("tried").replaceChildren(...shown);
  }, 150);
};
