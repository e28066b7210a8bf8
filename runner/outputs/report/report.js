"use strict";
// The grid of tasks and the transcripts. Users' text enters the page only as text nodes.

const PAGE = 100;
const FOLD = 1500; // a longer prompt starts closed
const byId = (id) => document.getElementById(id);
const stored = (id) => (byId(id) ? JSON.parse(byId(id).textContent) : null);
const { cells, pairs, tasks } = stored("data");
const state = { pair: 0, filter: "all", matches: [], drawn: 0, open: 0 };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}

const mark = (kind, text = kind) => element("span", { className: `mark ${kind}` }, text);
const change = (task) => task.changes[state.pair];
const outcomes = (task) => task.outcomes.flat();
const FILTERS = {
  all: () => true,
  won: (task) => change(task) === "won",
  lost: (task) => change(task) === "lost",
  "never passed": (task) => outcomes(task).includes("fail") && !outcomes(task).includes("pass"),
  errors: (task) => outcomes(task).includes("error"),
};

// The grid

function result(repeats) {
  if (repeats.length < 2) return repeats.length ? mark(repeats[0]) : "";
  const passed = repeats.filter((outcome) => outcome === "pass").length;
  const other = repeats.find((outcome) => outcome !== "pass" && outcome !== "fail");
  const kind = other ?? (passed === repeats.length ? "pass" : passed ? "mixed" : "fail");
  return mark(kind, `${passed}/${repeats.length}${other ? ` ${other}` : ""}`);
}

function row(task, place) {
  const pair = pairs[state.pair];
  const name = element("td", {}, element("button", {}, task.id), task.about && element("small", {}, task.about));
  if (task.opening) name.append(element("div", { className: "opening" }, task.opening));
  const results = task.outcomes.map((repeats, cell) => {
    const made = element("td", { className: pair && !pair.includes(cell) ? "aside" : "" }, result(repeats));
    made.dataset.cell = cell;
    return made;
  });
  const moved = pair && element("td", {}, change(task) && element("span", { className: `badge ${change(task)}` }, change(task)));
  const onclick = (event) => open(place, event.target.closest("td")?.dataset.cell);
  return element("tr", { onclick }, name, moved, ...results);
}

function drawMore() {
  const page = state.matches.slice(state.drawn, state.drawn + PAGE);
  byId("grid").tBodies[0].append(...page.map((task, index) => row(task, state.drawn + index)));
  state.drawn += page.length;
  byId("shown").textContent = `${state.drawn.toLocaleString()} of ${state.matches.length.toLocaleString()} tasks`;
  byId("more").hidden = state.drawn === state.matches.length;
}

function drawFilters(found) {
  for (const button of byId("filters").children) {
    const count = found.filter(FILTERS[button.value]).length;
    button.textContent = `${button.value} ${count.toLocaleString()}`;
    button.ariaPressed = button.value === state.filter;
    button.hidden = !count && button.value !== state.filter;
  }
}

function draw() {
  const pair = pairs[state.pair];
  const query = byId("search").value.toLowerCase();
  const found = tasks.filter((task) => `${task.id} ${task.about} ${task.opening}`.toLowerCase().includes(query));
  const rank = (task) => ({ lost: 0, won: 1 })[change(task)] ?? 2;
  state.matches = found.filter(FILTERS[state.filter]).sort((a, b) => rank(a) - rank(b));
  state.drawn = 0;
  const role = (cell) => pair?.includes(cell) && element("small", {}, cell === pair[0] ? "baseline" : "candidate");
  const names = cells.map((name, cell) => element("th", {}, name, role(cell)));
  byId("grid").tHead.replaceChildren(element("tr", {}, element("th", {}, "task"), pair && element("th", {}, "change"), ...names));
  byId("grid").tBodies[0].replaceChildren();
  byId("rows").scrollTop = 0;
  drawFilters(found);
  drawMore();
}

// The transcripts

function block([kind, title, content]) {
  const text = typeof content === "number" ? stored(`text-${content}`) : content;
  const body = text && element("pre", { className: kind }, text);
  const folded = kind === "system" || (kind === "user" && text.length > FOLD);
  if (folded) return element("details", {}, element("summary", {}, `${title}, ${text.length.toLocaleString()} characters`), body);
  return element("div", {}, title && element("h3", {}, title), body);
}

function choice(label, options, value, choose) {
  const made = element("select", { ariaLabel: label }, ...options.map(([key, text]) => new Option(text, key)));
  return Object.assign(made, { value, onchange: () => choose(Number(made.value)) });
}

function side(task, trials, cell, repeat) {
  const made = element("div", { className: "side" });
  const show = (...which) => made.replaceWith(side(task, trials, ...which));
  const repeats = task.outcomes[cell].map((outcome, index) => [index, `repeat ${index}: ${outcome}`]);
  const available = [...cells.entries()].filter(([index]) => task.outcomes[index].length);
  made.append(element("div", { className: "toolbar" },
    choice("Cell", available, cell, (chosen) => show(chosen, 0)),
    repeats.length > 1 && choice("Repeat", repeats, repeat, (chosen) => show(cell, chosen)),
    mark(task.outcomes[cell][repeat]),
  ));
  const trial = trials?.[cell][repeat];
  const facts = (trial?.facts ?? []).map(([name, value]) => element("span", {}, `${name} `, element("b", {}, value)));
  made.append(element("p", { className: "facts" }, ...facts), ...(trial?.blocks ?? []).map(block));
  if (!trial?.blocks) {
    const why = trial ? "This benchmark is private." : "This transcript is left out to keep the file small.";
    const how = element("code", {}, "liftgate show");
    made.append(element("p", { className: "notice" }, `${why} Read it with `, how, " where the sweep ran."));
  }
  return made;
}

function open(place, clicked) {
  const task = state.matches[place];
  if (!task) return;
  state.open = place;
  const pair = pairs[state.pair] ?? [];
  const wanted = clicked === undefined || pair.includes(Number(clicked)) ? pair : [pair[0], Number(clicked)];
  const shown = [...new Set([...wanted, ...cells.keys()])].filter((cell) => task.outcomes[cell]?.length).slice(0, 2);
  // Of several repeats, start with the ones that explain the change.
  const telling = { won: ["fail", "pass"], lost: ["pass", "fail"] }[change(task)] ?? [];
  const trials = stored(`task-${task.index}`);
  const sides = shown.map((cell, at) => side(task, trials, cell, Math.max(0, task.outcomes[cell].indexOf(telling[at]))));
  byId("sides").replaceChildren(...sides);
  byId("task").replaceChildren(task.id, change(task) ? element("span", { className: `badge ${change(task)}` }, change(task)) : "");
  byId("previous").disabled = place === 0;
  byId("next").disabled = place === state.matches.length - 1;
  if (!byId("viewer").open) byId("viewer").showModal();
}

tasks.forEach((task, index) => (task.index = index));
byId("pair").append(...pairs.map(([baseline, candidate], index) => new Option(`${cells[candidate]} against ${cells[baseline]}`, index)));
byId("pair").hidden = !pairs.length;
byId("pair").onchange = (event) => {
  state.pair = Number(event.target.value);
  draw();
};
byId("filters").append(...Object.keys(FILTERS).map((value) => element("button", { value })));
byId("filters").onclick = (event) => {
  state.filter = event.target.value ?? state.filter;
  draw();
};
byId("search").oninput = draw;
byId("more").onclick = drawMore;
byId("previous").onclick = () => open(state.open - 1);
byId("next").onclick = () => open(state.open + 1);
byId("close").onclick = () => byId("viewer").close();
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && byId("viewer").open && event.target.tagName !== "SELECT") open(state.open + step);
};
draw();
