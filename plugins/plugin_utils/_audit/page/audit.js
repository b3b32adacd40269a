"use strict";
// Text from nodes enters the page only through element(), as text nodes.

const audit = JSON.parse(document.getElementById("audit").textContent);
const PAGE_ROWS = 100;
const GATES = {
  bus: "On the bus", driver: "Driver answers", discovered: "Discovered", advertised: "Advertised", tested: "Self-tested",
};
// Each state has a sign as well as a colour.
const STATES = {
  fault: ["\u00d7", "Fault"], unreachable: ["?", "Unreachable"], warning: ["!", "Warning"],
  explained: ["\u2013", "Explained"], ok: ["\u2713", "OK"], no_gpu: ["\u00b7", "No GPU"],
};
const LABELS = { ...STATES, note: ["i", "Note"], lost: ["\u00d7", "Lost"], unknown: ["?", "Unknown"] };

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const compareText = new Intl.Collator("en", { numeric: true }).compare;
const passing = (node, gate) => node.gpus.filter((gpu) => gpu.gates[gate]).length;
const models = (node) => [...new Set(node.gpus.map((gpu) => gpu.model).filter(Boolean))]
  .map((model) => model.replace(/^NVIDIA /, "")).join(", ");
const codes = (findings) => [...new Set(findings.map((finding) => finding.code))];

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter((child) => child !== null));
  return made;
}

function button(attributes, action, ...children) {
  const made = element("button", { type: "button", ...attributes }, ...children);
  made.addEventListener("click", () => action(made));
  return made;
}

function badge(state) {
  const [sign, label] = LABELS[state];
  return element("span", { class: `state ${state}` }, element("span", { "aria-hidden": true }, `${sign} `), label);
}

// Which hosts the table shows

const view = { pick: null, column: null, descending: false, rows: PAGE_ROWS };

function pick(label, test) {
  view.pick = label === null || view.pick?.label === label ? null : { label, test };
  view.rows = PAGE_ROWS;
  byId("search").value = "";
  drawHosts();
  if (view.pick) byId("hosts-card").scrollIntoView();
}

const searchTexts = new Map();
function searchText(node) {
  if (!searchTexts.has(node)) {
    const gpus = node.gpus.flatMap((gpu) => [gpu.model, gpu.uuid, gpu.pci_address, ...gpu.jobs]);
    const words = [node.host, node.state, node.driver_version, node.htcondor_version, ...codes(node.findings), ...gpus];
    searchTexts.set(node, words.join(" ").toLowerCase());
  }
  return searchTexts.get(node);
}

function chosenNodes() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const nodes = audit.nodes.filter(
    (node) => (!view.pick || view.pick.test(node)) && words.every((word) => searchText(node).includes(word)),
  );
  const { key, numeric } = view.column;
  const keys = new Map(nodes.map((node) => [node, key(node)]));
  const compare = numeric ? (one, other) => (one ?? -1) - (other ?? -1) : compareText;
  return nodes.sort((one, other) => (view.descending ? -1 : 1) * compare(keys.get(one), keys.get(other)));
}

// The overview

function drawHeader() {
  const totals = audit.totals;
  byId("generated").textContent = audit.generated_at.replace("T", " ").replace("Z", " UTC");
  byId("headline").textContent = totals.hosts === totals.hosts_unreachable
    ? "No host answered"
    : `${number(totals.gpus_advertised)} of ${counted(totals.gpus, "GPU")} in the pool`;
  const failedTest = audit.funnel.at(-1).lost;
  const rest = [
    [totals.gpus_lost - failedTest, "lost to faults"], [totals.gpus_explained, "held back on purpose"],
    [totals.gpus_unknown, "unknown"],
  ].filter(([count]) => count).map(([count, what]) => `${number(count)} ${what}`);
  const silent = totals.gpus_on_unreachable_hosts;
  byId("subline").textContent = [
    rest.length && `The rest: ${rest.join(", ")}.`,
    failedTest && `${counted(failedTest, "GPU")} in the pool failed the self-test.`,
    `${number(totals.hosts - totals.hosts_unreachable)} of ${counted(totals.hosts, "host")} answered.`,
    silent && `The others should have ${counted(silent, "more GPU")}.`,
  ].filter(Boolean).join(" ");
}

function stageItem(stage) {
  const words = { lost: "lost", explained: "on purpose", unknown: stage.gate === "tested" ? "not tested" : "unknown" };
  const gaps = Object.keys(words).filter((kind) => stage[kind]);
  const bar = element("div", { class: "bar", "aria-hidden": true });
  for (const kind of ["passed", ...gaps].filter((part) => stage[part])) {
    bar.appendChild(element("span", { class: kind })).style.width = `${(100 * stage[kind]) / audit.totals.gpus}%`;
  }
  const notes = gaps.map((kind) => element("span", { class: `state ${kind}` }, ` ${number(stage[kind])} ${words[kind]}`));
  const name = element("span", {}, GATES[stage.gate], ...notes);
  return element("li", {}, name, element("strong", {}, number(stage.passed)), bar);
}

function drawVersions() {
  const add = (title, links) => {
    if (links.length) byId("versions").append(element("dt", {}, title), element("dd", {}, ...links));
  };
  const link = (text, label, test) => button({ class: "link" }, () => pick(label, test), text);
  for (const [part, title] of [["driver", "Driver"], ["htcondor", "HTCondor"]]) {
    const tally = Object.entries(audit.versions[part]);
    add(tally.length > 1 ? `${title} drift` : title, tally.map(([version, hosts]) => link(
      `${version} (${number(hosts)})`, `${title} ${version}`, (node) => node[`${part}_version`] === version,
    )));
  }
  for (const [part, tally] of Object.entries(audit.versions).filter(([part]) => part.startsWith("step "))) {
    const name = part.slice("step ".length);
    const revisionOf = (node) => (Object.hasOwn(node.steps, name) ? node.steps[name] : null);
    const without = audit.nodes.filter((node) => revisionOf(node) === null).length;
    add(`Step ${name}`, [...Object.entries(tally), ...(without ? [[null, without]] : [])].map(([revision, hosts]) => link(
      `${revision ?? "none"} (${number(hosts)})`, `Step ${name} ${revision ?? "none"}`, (node) => revisionOf(node) === revision,
    )));
  }
  for (const [flag, title] of [["reboot_pending", "Reboot pending"], ["closed", "Closed"]]) {
    const hosts = audit.totals[`hosts_${flag}`];
    add(title, hosts ? [link(counted(hosts, "host"), title, (node) => node[flag])] : []);
  }
}

function drawMap() {
  const present = Object.keys(STATES).filter((state) => audit.totals[`hosts_${state}`]);
  const hostsIn = (state) => number(audit.totals[`hosts_${state}`]);
  byId("legend").append(...present.map((state) => button(
    { class: "pill", "data-label": STATES[state][1] },
    () => pick(STATES[state][1], (node) => node.state === state),
    badge(state), ` ${hostsIn(state)}`,
  )));
  // By name, so that a sick rack shows as a patch. The table below offers the same to keyboards and screen readers.
  const nodes = [...audit.nodes].sort((one, other) => compareText(one.host, other.host));
  const map = byId("map");
  map.className = nodes.length > 1000 ? "densest" : nodes.length > 200 ? "dense" : "";
  map.setAttribute("aria-label", present.map((state) => `${hostsIn(state)} ${STATES[state][1]}`).join(", "));
  for (const { host, state } of nodes) {
    const sign = state === "ok" || nodes.length > 1000 ? null : STATES[state][0];
    map.append(element("span", { class: state, title: `${host}: ${STATES[state][1]}`, "data-host": host }, sign));
  }
  map.addEventListener("click", ({ target }) => {
    const host = target.dataset.host;
    if (host !== undefined) pick(`Host ${host}`, (node) => node.host === host);
  });
}

function causeRow({ example, gpus, hosts }) {
  const members = new Set(hosts);
  const show = () => pick(`${example.severity} ${example.code}`, (node) => members.has(node.host));
  return element(
    "tr", {},
    element("td", {}, badge(example.severity)),
    element("th", { scope: "row" }, button({ class: "link mono" }, show, example.code)),
    element("td", { class: "number" }, gpus ? number(gpus) : ""),
    element("td", { class: "number" }, number(hosts.length)),
    element("td", { class: "prose" }, `${hosts[0]}: ${example.message}`, element("p", { class: "quiet" }, example.remedy)),
  );
}

// Hand-built hosts

const yaml = (variables) => (variables ? element("pre", { class: "mono" }, variables) : "No variable is needed.");

function suggestionRow({ variables, hosts, not_expressed: left }, index) {
  const members = new Set(hosts);
  const show = () => pick(`Suggestion ${index + 1}`, (node) => members.has(node.host));
  const others = hosts.length > 1 ? ` and ${number(hosts.length - 1)} more` : "";
  return element(
    "tr", {},
    element("th", { scope: "row" }, button({ class: "link" }, show, hosts[0], others)),
    element("td", { class: "prose" }, yaml(variables)),
    element("td", { class: "prose mono" }, left.join(", ")),
  );
}

function textTable(label, titles, rows) {
  const head = element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)));
  const body = rows.map(([name, ...cells]) => element(
    "tr", {}, element("th", { scope: "row", class: "mono" }, name), ...cells.map((cell) => element("td", { class: "prose" }, cell)),
  ));
  const table = element("table", { "aria-label": label }, element("thead", {}, head), element("tbody", {}, ...body));
  return rows.length ? [element("h3", {}, label), table] : [];
}

function adoptionParts({ slots, settings, variables, not_expressed: remarks, jobs_will_notice: noticed = [] }) {
  const origin = ({ file, line, template }) => `${file}, line ${line}${template ? `, use ${template}` : ""}`;
  return [
    element("h3", {}, "Slots"), ...(slots ?? ["Unknown"]).map((line) => element("div", {}, line)),
    element("h3", {}, "Variables that keep them"), yaml(variables),
    ...(noticed.length ? [element("h3", {}, "Jobs will notice"), ...noticed.map((line) => element("p", {}, line))] : []),
    ...textTable("Not expressed", ["Setting", "From", "What becomes of it"], remarks.map((it) => [it.setting, it.where, it.reason])),
    ...textTable("Settings in force", ["Setting", "Value", "From"], settings.map((it) => [it.name, it.value, origin(it)])),
  ];
}

// The table of hosts

const gateColumn = (gate, title) => ({
  title, numeric: true, style: "number",
  key: (node) => (node.gpus.some((gpu) => gpu.gates[gate] !== null) ? passing(node, gate) : null),
});
const COLUMNS = [
  { title: "Host", key: (node) => node.host },
  { title: "State", numeric: true, key: (node) => Object.keys(STATES).indexOf(node.state), show: (node) => badge(node.state) },
  { title: "Model", style: "model", key: models },
  { title: "Expected", numeric: true, style: "number", key: (node) => node.expected },
  gateColumn("bus", "Bus"), gateColumn("driver", "Driver"), gateColumn("discovered", "Discovered"),
  gateColumn("advertised", "Advertised"), gateColumn("tested", "Tested"),
  { title: "NVIDIA", key: (node) => node.driver_version ?? "" },
  { title: "HTCondor", key: (node) => node.htcondor_version ?? "" },
  { title: "Findings", style: "mono", key: (node) => codes(node.findings.filter((it) => it.severity !== "note")).join(" ") },
];

function gateCell(gpu, gate) {
  const value = gpu.gates[gate];
  const words = gate === "tested" ? ["passed", "failed", "not tested"] : ["yes", "no", "unknown"];
  if (value === null) return element("td", { class: "quiet" }, words[2]);
  return element("td", value ? {} : { class: `state ${gpu.state}` }, words[value ? 0 : 1]);
}

function gpuRow(gpu) {
  const offline = gpu.offline && (gpu.offline_by ? `offline by the ${gpu.offline_by}` : "offline");
  const traits = [gpu.model, gpu.mig_instances && `${gpu.mig_instances} MIG`, offline].filter(Boolean);
  return element(
    "tr", {},
    element("th", { scope: "row", class: "mono" }, gpu.pci_address ?? "absent"),
    element("td", {}, badge(gpu.state)),
    element("td", { class: "prose" }, traits.join(", "), element("div", { class: "mono quiet" }, gpu.uuid)),
    ...Object.keys(GATES).map((gate) => gateCell(gpu, gate)),
    element("td", {}, gpu.jobs.join(", ")),
    element("td", { class: "mono" }, gpu.cause?.code ?? ""),
  );
}

// A card that has only ever passed its tests has nothing to tell.
function historyTable({ history = [], earlier_hosts: earlier = [], serial, uuid }) {
  if (!earlier.length && history.every(({ kind }) => ["seen", "driver", "test passed"].includes(kind))) return [];
  const when = (at) => (Math.abs(at) < 2 ** 36 ? new Date(at * 1000).toISOString().slice(0, 16).replace("T", " ") : "unknown");
  return textTable(`History of ${serial ?? uuid}`, ["UTC", "Event", "Details", "Driver"], history.map((it) => [
    when(it.at), `${it.kind}${it.count > 1 ? ` (${number(it.count)} times)` : ""}${it.host ? ` on ${it.host}` : ""}`, it.text, it.driver,
  ]));
}

function detailsRow(node) {
  const cell = element("td", { colspan: COLUMNS.length }, ...node.findings.map((finding) => element(
    "p", { class: "prose" }, badge(finding.severity), " ", element("span", { class: "mono" }, finding.code),
    ` ${finding.message}`, element("br"), element("strong", {}, "Remedy: "), finding.remedy,
  )));
  if (node.gpus.length) {
    const titles = ["GPU", "State", "Model", ...Object.values(GATES), "Jobs", "Cause"];
    const head = element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)));
    const body = element("tbody", {}, ...node.gpus.map(gpuRow));
    cell.append(element("table", { "aria-label": `GPUs of ${node.host}` }, element("thead", {}, head), body));
  }
  for (const gpu of node.gpus) cell.append(...historyTable(gpu));
  if (node.adoption) cell.append(...adoptionParts(node.adoption));
  if (!cell.hasChildNodes()) cell.append("No GPU, and nothing to report.");
  return element("tr", { class: "details" }, cell);
}

function toggleDetails(node, toggle) {
  const row = toggle.closest("tr");
  const open = toggle.getAttribute("aria-expanded") === "true";
  toggle.setAttribute("aria-expanded", !open);
  if (open) row.nextElementSibling.remove();
  else row.after(detailsRow(node));
}

function hostRow(node) {
  const toggle = button({ class: "link", "aria-expanded": false }, (self) => toggleDetails(node, self), node.host);
  const cells = COLUMNS.slice(1).map(({ key, show = key, style = "" }) => element("td", { class: style }, show(node) ?? "\u2013"));
  return element("tr", { class: "host" }, element("th", { scope: "row" }, toggle), ...cells);
}

function drawHosts() {
  const nodes = chosenNodes();
  const shown = nodes.slice(0, view.rows);
  byId("hosts").replaceChildren(...shown.map(hostRow));
  if (nodes.length === 1) toggleDetails(nodes[0], byId("hosts").querySelector("button"));
  byId("count").textContent = `Showing ${number(shown.length)} of ${counted(nodes.length, "host")}`;
  byId("more").hidden = shown.length === nodes.length;
  byId("clear").hidden = !view.pick;
  byId("clear").textContent = `Clear: ${view.pick?.label}`;
  for (const chip of byId("legend").children) chip.setAttribute("aria-pressed", chip.dataset.label === view.pick?.label);
  COLUMNS.forEach((column, index) => {
    const order = view.descending ? "descending" : "ascending";
    byId("columns").children[index].setAttribute("aria-sort", column === view.column ? order : "none");
  });
}

function sortBy(column) {
  view.descending = view.column === column && !view.descending;
  view.column = column;
  drawHosts();
}

drawHeader();
byId("funnel").append(...audit.funnel.map(stageItem));
drawVersions();
drawMap();
byId("causes").append(...audit.causes.map(causeRow));
byId("causes-card").hidden = !audit.causes.length;
byId("suggestions").append(...audit.suggestions.slice(0, PAGE_ROWS).map(suggestionRow));
byId("adoption-card").hidden = !audit.suggestions.length;
byId("columns").append(...COLUMNS.map((column) => element(
  "th", { scope: "col", class: column.style === "number" ? "number" : "" }, button({}, () => sortBy(column), column.title),
)));
byId("search").addEventListener("input", () => { view.rows = PAGE_ROWS; drawHosts(); });
byId("clear").addEventListener("click", () => { pick(null); byId("search").focus(); });
byId("more").addEventListener("click", () => { view.rows += 5 * PAGE_ROWS; drawHosts(); });
sortBy(COLUMNS[1]);
