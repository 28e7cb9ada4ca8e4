// All that the page shows follows from its address, so links and Back work. Text is only ever set as text.
"use strict";

const PAGE_SIZE = 25;
const MISS_BELOW = 5;
const FILTERS = ["text", "task", "repo", "missed", "failed", "a", "b", "hard"];

const data = JSON.parse(document.getElementById("data").textContent);
const report = document.getElementById("report");
const sampleView = document.getElementById("sample");
const form = document.getElementById("filters");
// The board, the filters and the page of the list. They outlast a look at a sample.
let settings = new URLSearchParams();
let openedSample = null;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function link(address, text) {
  const made = element("a", "", text);
  made.href = address;
  return made;
}

function resultOf(sample, label) {
  const result = sample.results[data.systems.findIndex((system) => system.label === label)];
  return result ? { rank: result[0], top: result[1], failure: result[2], hasAnswer: result[3] } : null;
}

function misses(sample, result) {
  if (sample.gold.length === 0) return result.top.length > 0 || result.failure !== "";
  return result.rank === 0 || result.rank > MISS_BELOW;
}

function searchText(sample) {
  const paths = [...sample.gold, ...sample.results.flatMap((result) => result?.[1] ?? [])].map((path) => data.paths[path]);
  const texts = [sample.id, sample.task, sample.repo, ...(sample.shortcuts ?? []), ...sample.query.map(([, text]) => text)];
  sample.searchText ??= [...texts, ...paths].join("\n").toLowerCase();
  return sample.searchText;
}

function passes(sample, filters) {
  if (filters.task && sample.task !== filters.task) return false;
  if (filters.repo && sample.repo !== filters.repo) return false;
  if (filters.hard && !(filters.hard === "proven" ? sample.proven : sample.hard)) return false;
  if (filters.missed) {
    const result = resultOf(sample, filters.missed);
    if (!result || !misses(sample, result)) return false;
  }
  if (filters.failed && !resultOf(sample, filters.failed)?.failure) return false;
  if (filters.a && filters.b) {
    const first = resultOf(sample, filters.a);
    const second = resultOf(sample, filters.b);
    if (!first || !second || misses(sample, first) === misses(sample, second)) return false;
  }
  const words = filters.text.toLowerCase().split(/\s+/).filter(Boolean);
  return words.every((word) => searchText(sample).includes(word));
}

function describe(sample) {
  const facts = [sample.task, sample.repo];
  if (sample.shortcuts?.length) facts.push(`shortcut: ${sample.shortcuts.join(", ")}`);
  if (sample.hard) facts.push("hard");
  if (sample.proven) facts.push("proven");
  return facts.join(" · ");
}

function outcome(sample, result) {
  if (!result) return "did not run on this sample";
  if (result.failure) return `failed: ${result.failure}`;
  if (sample.gold.length === 0) return result.top.length ? "should have named no file" : "rightly named no file";
  if (!result.hasAnswer) return "named no file";
  if (result.top.length === 0) return "named only files that are given, or of another kind than the task asks for";
  return result.rank ? `first needed file at ${result.rank}` : "found no needed file";
}

// An address that keeps the board and the filters.
function addressOf(place, changes = {}) {
  const kept = new URLSearchParams({ ...Object.fromEntries(settings), ...changes }).toString();
  return kept ? `#${place}?${kept}` : `#${place}`;
}

function showList() {
  const filters = Object.fromEntries(FILTERS.map((name) => [name, settings.get(name) ?? ""]));
  for (const name of FILTERS) {
    if (form.elements[name].value !== filters[name]) form.elements[name].value = filters[name];
  }
  const found = data.samples.filter((sample) => passes(sample, filters));
  const lastPage = Math.max(Math.ceil(found.length / PAGE_SIZE), 1);
  const page = Math.min(Math.max(parseInt(settings.get("page")) || 1, 1), lastPage);
  const watched = [...new Set([filters.missed, filters.failed, filters.a, filters.b])].filter(Boolean);
  const items = found.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map((sample) => {
    const outcomes = watched.map((label) => `${label}: ${outcome(sample, resultOf(sample, label))}`);
    const title = link(`#sample-${encodeURIComponent(sample.id)}`, sample.headline || sample.id);
    title.dataset.sample = sample.id;
    return element("li", "", title, element("div", "note", [describe(sample), ...outcomes].join(" · ")));
  });
  document.getElementById("list").replaceChildren(...items);
  document.getElementById("shown").textContent = `${found.length} of ${data.samples.length}`;
  const pages = document.getElementById("pages");
  pages.replaceChildren();
  if (page > 1) pages.append(link(addressOf("samples", { page: page - 1 }), "Previous"));
  if (page < lastPage) pages.append(link(addressOf("samples", { page: page + 1 }), "Next"));
  if (lastPage > 1) pages.append(element("span", "note", `Page ${page} of ${lastPage}`));
}

function showBoard() {
  const boards = [...document.querySelectorAll(".board")];
  const chosen = boards.find((board) => board.dataset.board === settings.get("board")) ?? boards[0];
  for (const board of boards) board.hidden = board !== chosen;
  for (const tab of document.querySelectorAll(".tabs a")) {
    tab.toggleAttribute("aria-current", tab.dataset.board === chosen.dataset.board);
    tab.href = addressOf("leaderboard", { board: tab.dataset.board });
  }
  for (const each of document.querySelectorAll("nav a")) each.href = addressOf(each.hash.slice(1).split("?")[0]);
}

function fileList(tag, paths, sample) {
  const items = paths.map((path) => element("li", sample.gold.includes(path) ? "needed" : "", data.paths[path]));
  return element(tag, "files", ...items);
}

function systemCard(system, sample) {
  const result = resultOf(sample, system.label);
  const dot = element("i", system.name === system.label ? "dot" : "dot hollow");
  dot.style.color = system.colour;
  const verdict = element("div", result && misses(sample, result) ? "bad" : "note", outcome(sample, result));
  return element("article", "card", element("b", "system", dot, system.name), verdict, fileList("ol", result?.top ?? [], sample));
}

function showSample(sample) {
  const fields = sample.query.flatMap(([name, text]) => [element("div", "note", name.replaceAll("_", " ")), element("pre", "", text)]);
  const needed = sample.gold.length ? fileList("ul", sample.gold, sample) : element("p", "", "None: the right answer is to name no file.");
  sampleView.replaceChildren(
    element("p", "", link(addressOf("samples"), "← All samples")),
    element("h2", "", sample.headline || sample.id),
    element("p", "note", `${describe(sample)} · sample ${sample.id} at commit ${sample.commit.slice(0, 12)}`),
    element("h3", "", data.questions[sample.task]),
    ...fields,
    element("h3", "", "Needed files"),
    needed,
    element("h3", "", "What each system ranked first"),
    element("div", "cards", ...data.systems.map((system) => systemCard(system, sample))),
  );
}

function follow() {
  const [place, query] = location.hash.slice(1).split("?");
  const sample = data.samples.find((each) => place === `sample-${encodeURIComponent(each.id)}` || place === `sample-${each.id}`);
  const unknown = document.getElementById("unknown");
  unknown.hidden = Boolean(sample) || !place.startsWith("sample-");
  unknown.textContent = `This report has no sample ${place.slice("sample-".length)}.`;
  report.hidden = Boolean(sample);
  sampleView.hidden = !sample;
  if (sample) {
    openedSample = sample.id;
    showSample(sample);
    sampleView.scrollIntoView();
    sampleView.querySelector("a").focus({ preventScroll: true });
    return;
  }
  settings = new URLSearchParams(query);
  showBoard();
  showList();
  // Only the step of history from which a sample was opened has a state.
  const left = history.state?.sample ?? (place === "samples" ? openedSample : null);
  const leftLink = [...document.querySelectorAll("#list a")].find((each) => each.dataset.sample === left);
  openedSample = null;
  if (history.state) scrollTo(0, history.state.scroll);
  else (unknown.hidden ? document.getElementById(place) : unknown)?.scrollIntoView();
  leftLink?.focus({ preventScroll: Boolean(history.state) });
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("a");
  if (target?.hash.startsWith("#sample-")) history.replaceState({ scroll: scrollY, sample: target.dataset.sample }, "");
  else if (target?.hash === location.hash) history.replaceState(null, "");
});
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", (event) => {
  // Each letter that is typed should not take a step of Back.
  const isTyping = event.target.name === "text" && settings.has("text");
  const values = [["board", settings.get("board")], ...new FormData(form)];
  settings = new URLSearchParams(values.filter(([, value]) => value));
  history[isTyping ? "replaceState" : "pushState"](null, "", addressOf("samples"));
  showBoard();
  showList();
});
addEventListener("hashchange", follow);
follow();
