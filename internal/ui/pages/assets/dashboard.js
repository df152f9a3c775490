"use strict";

const refreshEvery = 1000, shownEnded = 3;
const view = {job: null, allJobs: false, timeline: 0, hosts: 0};
const key = operatorKey(refresh);
const badge = (text, kind = "") => h("span", {class: `badge ${kind}`}, text);
const soft = (...text) => h("p", {class: "soft"}, ...text);
const running = job => job.state === "running" || job.state === "waiting";

function table(columns, rows) {
  const cells = (tag, row) => h("tr", {}, row.map((cell, i) => h(tag, {class: columns[i][1] ?? ""}, cell)));
  return h("table", {}, h("thead", {}, cells("th", columns.map(column => column[0]))), h("tbody", {}, rows.map(row => cells("td", row))));
}

function serverNode(kind, address, error, ...more) {
  return h("div", {class: `node ${error ? "down" : kind.split(" ")[0].toLowerCase()}`},
    h("div", {class: "spread"}, h("span", {class: "soft"}, kind), error ? badge("no answer", "bad") : more[0]), h("b", {}, address), !error && more.slice(1), error && soft(error));
}

function brokerNode(b) {
  return serverNode(b.error ? "Broker" : b.secondary ? "Secondary broker" : "Primary broker", b.name, b.error, b.hosts >= b.max_hosts && badge("full", "warn"),
    h("progress", {value: b.hosts, max: b.max_hosts, "aria-label": "Hosts against the cap"}), soft(`${number(b.hosts)} of ${count(b.max_hosts, "host")} · ${count(b.slots, "slot")}`));
}

function drawPicture({name_servers: servers, brokers}) {
  const primaries = new Set(brokers.filter(b => !b.secondary).map(b => b.name));
  const parent = b => b.secondary && b.lends_to.find(address => primaries.has(address));
  show(byId("picture"),
    h("ul", {class: "servers"}, servers.map(s => h("li", {}, serverNode("Name server", s.address, s.error)))),
    h("ul", {class: "primaries"}, brokers.length === 0 && h("li", {}, h("div", {class: "node"}, "No broker yet")), brokers.filter(b => !parent(b)).map(top =>
      h("li", {}, brokerNode(top), h("ul", {class: "secondaries"}, brokers.filter(b => parent(b) === top.name).map(b => h("li", {}, brokerNode(b))))))));
}

const jobTitle = job => job.name ? `${job.program} “${job.name}” #${job.number}` : job.program;

// A host that has frozen can't say that it is slow, but its pieces get backups.
function drawSlowest(job) {
  const slow = (job.slowest ?? []).slice(0, 3).map(step => [`${duration(step.seconds)} on `, h("bdi", {}, step.host), ` #${step.slot}`]);
  const stuck = job.held.filter(held => held.backups > 0).slice(0, 2).map(held => [`${duration(held.seconds)} on `, h("bdi", {}, held.by), `, with ${count(held.backups, "backup")}`]);
  return slow.length + stuck.length ? [...slow, ...stuck].map((text, i) => [i > 0 && " · ", text]) : "none has run for over 5 s";
}

function drawJob(job, chosen) {
  const who = job.researcher === job.owner ? job.client : job.researcher;
  const facts = [count(job.leaves, "leaf", "leaves"), job.rate > 0 && `${number(job.rate)} a second`, count(job.hosts, "host"), count(job.steals, "steal"),
    job.requeued > 0 && `${number(job.requeued)} re-queued`, job.verify && (job.verify === "spot" ? "spot checks" : `quorum of ${job.verify}`)];
  const time = running(job) ? (job.seconds_left ? `about ${duration(job.seconds_left)} left` : `${duration(job.seconds)} so far`) : job.seconds ? `took ${duration(job.seconds)}` : "took under a second";
  return h("li", {class: "stack"},
    h("div", {class: "spread whole"},
      h("div", {class: "inline"}, h("h3", {}, jobTitle(job)), h("span", {class: "soft"}, "for ", h("bdi", {}, who)),
        badge(job.state, {running: "good", waiting: "warn", failed: "bad"}[job.state])),
      h("button", {"data-job": job.id, "aria-pressed": job === chosen, "aria-label": `Timeline of ${jobTitle(job)}`}, "Timeline")),
    running(job) && h("progress", {value: job.share, "aria-label": "Progress"}),
    h("div", {class: "spread"}, soft(facts.filter(Boolean).join(" · ")), soft(running(job) && `${Math.floor(100 * job.share)}% · `, time)),
    job.reason && h("p", {class: "note"}, job.reason),
    job.state === "running" && soft("Slowest pieces: ", drawSlowest(job)),
    job.failures > 0 && h("details", {}, h("summary", {}, count(job.failures, "error")), job.errors.map(e =>
      h("p", {class: "note bad"}, e.piece && `${e.piece} `, e.host && ["on ", h("bdi", {}, e.host), ": "], e.cause))));
}

function drawJobs(jobs, chosen) {
  const ended = jobs.filter(job => !running(job));
  const shown = [...jobs.filter(running), ...view.allJobs ? ended : ended.slice(0, shownEnded)];
  show(byId("jobs"), jobs.length ? h("ul", {class: "jobs"}, shown.map(job => drawJob(job, chosen))) : soft("No job has run yet."),
    ended.length > shownEnded && h("div", {}, h("button", {"data-all-jobs": true, "aria-expanded": view.allJobs}, view.allJobs ? "Fewer" : "Earlier jobs")));
}

function drawHosts({total, hosts}) {
  const columns = [["Host"], ["Kind", "whole"], ["Broker", "wide"], ["Busy slots", "number"]];
  const rows = hosts.map(host => [[h("bdi", {}, host.name), " ", host.benched && badge("benched", "warn")], host.browser ? "browser" : host.platform, host.broker, `${host.busy} of ${host.slots}`]);
  show(byId("hosts"), total ? table(columns, rows) : soft(byId("search").value ? "No host matches." : "No host is connected."), pager("hosts", view.hosts, total));
}

function drawNetwork(network) {
  show(byId("totals"), figures([["Hosts", number(network.hosts)], ["Busy slots", `${number(network.busy)} of ${number(network.slots)}`],
    ["Running jobs", number(network.jobs.filter(running).length)], ["Leaves a second", number(network.jobs.reduce((sum, job) => sum + job.rate, 0))]]));
  drawPicture(network);
  const credit = network.credits.map(account => [h("bdi", {}, account.name), duration(account.seconds), number(account.leaves)]);
  show(byId("credit"), credit.length ? table([["Host"], ["Core time", "number"], ["Leaves", "number"]], credit) : soft("No work has been accepted yet."));
  const link = h("a", {href: "volunteer"}, "the volunteers' page");
  show(byId("by-browser"), {
    public: ["Anyone can lend a browser on ", link, "."],
    private: ["You can lend a browser on ", link, ". To let anyone, start this server with --web-public."],
    off: ["Browsers volunteer on a broker's page."],
  }[network.volunteer_page]);
}

// get returns null for what isn't there.
async function get(path, query) {
  const headers = key.get() ? {Authorization: `Bearer ${key.get()}`} : {};
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(query)}`, {headers, signal: AbortSignal.timeout(15000)});
  if (response.status === 404) return null;
  if (!response.ok) throw response;
  return response.json();
}

function setLive(text, kind, trouble) {
  byId("live").className = `badge ${kind}`;
  show(byId("live"), text);
  show(byId("trouble"), trouble);
  byId("trouble").hidden = !trouble;
}

async function update(outdated) {
  const [network, hosts] = await Promise.all([get("network"), get("hosts", {offset: view.hosts, limit: pageSize, search: byId("search").value})]);
  const chosen = network.jobs.find(job => job.id === view.job) ?? network.jobs.find(running) ?? network.jobs[0];
  const timeline = chosen && await get(`jobs/${encodeURIComponent(chosen.id)}/timeline`, {offset: view.timeline, limit: pageSize}).catch(() => null);
  if (outdated()) return;
  drawNetwork(network);
  drawJobs(network.jobs, chosen);
  drawHosts(hosts);
  show(byId("timeline-title"), chosen ? `Timeline of ${jobTitle(chosen)}` : "Timeline");
  show(byId("timeline"), timeline ? drawTimeline("timeline", timeline, timeline.rows, view.timeline) : soft("Each slot's work appears here once a job runs."));
  // A list may have shrunk below the page that was open.
  if (view.hosts >= hosts.total) view.hosts = 0;
  if (!(view.timeline < timeline?.total)) view.timeline = 0;
  byId("views").hidden = false;
  key.needed(false);
  setLive("Live", "good", network.error);
}

let latest = 0, timer;

async function refresh() {
  const own = ++latest, outdated = () => own !== latest;
  clearTimeout(timer);
  try {
    await update(outdated);
  } catch (error) {
    if (outdated()) return;
    if (error.status === 401) {
      byId("views").hidden = true;
      key.needed(true);
      return setLive("Locked", "");
    }
    setLive("Reconnecting", "bad", "The server doesn't answer. What you see may be out of date.");
  }
  if (!outdated() && !document.hidden) timer = setTimeout(refresh, refreshEvery);
}

document.addEventListener("click", ({target: {dataset}}) => {
  if (dataset.job) {
    Object.assign(view, {job: dataset.job, timeline: 0});
    byId("timeline-card").scrollIntoView({block: "nearest"});
  } else if (dataset.pager) {
    view[dataset.pager] = +dataset.offset;
  } else if (dataset.allJobs) {
    view.allJobs = !view.allJobs;
  } else {
    return;
  }
  refresh();
});
byId("search").addEventListener("input", () => {
  view.hosts = 0;
  refresh();
});
document.addEventListener("visibilitychange", refresh);
refresh();
