"use strict";

const jobsAPage = 10, creditsAPage = 20;

// chosenJob is the id of the job whose timeline the operator has asked for.
let chosenJob = null;

function drawFace({name, description, link, contact}) {
  document.title = name ? `${name} · Javelin` : "Javelin";
  show(byId("title"), named(name ?? "Javelin"));
  byId("face").hidden = !(description || link || contact);
  const site = link && (/^https?:\/\//i.test(link) ? h("a", {href: link, rel: "noreferrer"}, link) : named(link));
  show(byId("face"), description && h("p", {dir: "auto"}, description),
    (link || contact) && h("p", {class: "soft inline"}, site, contact && h("span", {}, "Contact: ", named(contact))));
}

function serverNode(kind, address, error, ...more) {
  return h("div", {class: `node ${error ? "down" : kind.split(" ")[0].toLowerCase()}`},
    h("div", {class: "spread"}, h("span", {class: "soft"}, kind), error ? badge("no answer", "bad") : more[0]), h("b", {}, address), !error && more.slice(1), error && soft(error));
}

function brokerNode(b) {
  const kind = b.error && !b.seen_ms ? "Broker" : b.secondary ? "Secondary broker" : "Primary broker";
  return serverNode(kind, b.name, b.seen_ms ? `Last heard of ${date(b.seen_ms)}. ${b.error}` : b.error, b.hosts >= b.max_hosts && badge("full", "warn"),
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

function drawHealth({error, name_servers: servers, brokers}) {
  const silentBrokers = brokers.filter(b => b.error).map(b => b.name), silentServers = servers.filter(s => s.error).map(s => s.address);
  if (error) {
    setLive("Network down", "bad", `No server of the network answers: ${error}`);
  } else if (silentBrokers.length) {
    setLive(`${count(silentBrokers.length, "broker")} down`, "bad",
      `No answer from ${silentBrokers.join(", ")}. The hosts there aren't counted, and the jobs and credit there are as last heard of, or missing.`);
  } else if (silentServers.length) {
    setLive(`${count(silentServers.length, "name server")} down`, "warn", `No answer from ${silentServers.join(", ")}.`);
  } else {
    setLive("Live", "good");
  }
}

function drawTotals(network) {
  const jobsThatAre = state => network.jobs.filter(job => job.state === state).length;
  const beside = (n, what) => n > 0 && h("small", {}, ` and ${number(n)} ${what}`);
  show(byId("totals"), figures([
    ["Hosts", [number(network.hosts), beside(network.paused_hosts, "paused")]],
    ["Busy slots", `${number(network.busy)} of ${number(network.slots)}`],
    ["Running jobs", [number(jobsThatAre("running")), beside(jobsThatAre("waiting"), "waiting")]],
    ["Leaves a second", number(network.jobs.reduce((sum, job) => sum + job.rate, 0))],
  ]));
}

// drawTraffic adds up the brokers' own hosts.
function drawTraffic({brokers}) {
  const sum = field => brokers.reduce((total, b) => total + (b.traffic?.[field] ?? 0), 0);
  const kinds = [["Data", sum("data_direct"), sum("data_by_broker")], ["Ranks' messages", sum("ranks_direct"), sum("ranks_by_broker")]];
  byId("traffic").hidden = kinds.every(([, direct, byBroker]) => direct + byBroker === 0);
  show(byId("traffic"), table([["Traffic"], ["Direct", "number"], ["By the broker", "number"]],
    kinds.map(([kind, direct, byBroker]) => [kind, bytes(direct), bytes(byBroker)])));
}

function drawJoining(network) {
  byId("join").classList.toggle("first", network.hosts + network.paused_hosts === 0 && !network.brokers.some(b => b.error));
  const link = h("a", {href: "volunteer"}, "the volunteers' page");
  show(byId("by-browser"), {
    public: ["Anyone can lend a browser on ", link, "."],
    private: ["You can lend a browser on ", link, ". To let anyone, start this server with --web-public."],
    off: ["Browsers volunteer on a broker's page."],
  }[network.volunteer_page]);
}

// A host that has hung can't say that it is slow, but its pieces get backups.
function drawSlowest(job) {
  const slow = (job.slowest ?? []).slice(0, 3).map(step => [`${duration(step.seconds)} on `, named(step.host), ` #${step.slot}`]);
  const stuck = job.held.filter(held => held.backups > 0 || held.frozen).slice(0, 2).map(held =>
    [`${duration(held.seconds)} on `, named(held.by), held.frozen && ", frozen", held.backups > 0 && `, with ${count(held.backups, "backup")}`]);
  return slow.length + stuck.length ? [...slow, ...stuck].map((text, i) => [i > 0 && " · ", text]) : "none has run for over 5 s";
}

function drawJob(job, chosen) {
  const errors = job.errors ?? [];
  return h("li", {class: "stack", "data-key": job.id},
    h("div", {class: "spread whole"},
      h("div", {class: "inline"}, h("h3", {}, h("a", {href: `job?${new URLSearchParams({id: job.id})}`}, named(jobTitle(job)))), jobBadges(job),
        h("span", {class: "soft"}, "for ", named(researcherOf(job)), job.began_ms && ` · ${date(job.began_ms)}`, ` · ${job.id.slice(0, 6)}`)),
      h("button", {"data-job": job.id, "aria-pressed": job.id === chosen.id, "aria-label": `Timeline of ${jobTitle(job)}`}, "Timeline")),
    job.purpose && isUnderWay(job) && soft(named(job.purpose)),
    drawProgress(job),
    job.state === "running" && !job.stale && !job.ranks && soft("Slowest pieces: ", drawSlowest(job)),
    errors.length > 0 && h("details", {"data-key": "errors"},
      h("summary", {}, errors.length < job.failures ? `The last ${errors.length} of ${count(job.failures, "error")}` : count(errors.length, "error")),
      errors.map(error => drawFailure(error))));
}

function drawJobs({jobs, offset, total}) {
  const chosen = jobs.find(job => job.id === chosenJob) ?? jobs.find(job => job.state === "running") ?? jobs[0];
  show(byId("jobs"), chosen ? h("ul", {class: "jobs"}, jobs.map(job => drawJob(job, chosen))) : soft(searchOf("jobs") ? "No job matches." : "No job has run yet."),
    pager("jobs", offset, total, jobsAPage));
  byId("timeline-card").hidden = !chosen;
  if (!chosen) return;
  if (byId("timeline").dataset.of !== chosen.id) {
    byId("timeline").dataset.of = chosen.id;
    offsets.timeline = 0;
    show(byId("timeline"), soft("Loading…"));
  }
  show(byId("timeline-title"), "Timeline of ", named(jobTitle(chosen)), " ", h("span", {class: "soft"}, chosen.id.slice(0, 6)));
  loadTimeline(chosen);
}

function directShare({peers, traffic}) {
  if (!peers) return false;
  if (!traffic) return soft("direct links");
  const direct = traffic.data_direct + traffic.ranks_direct;
  return soft(`${bytes(direct)} direct, of ${bytes(direct + traffic.data_by_broker + traffic.ranks_by_broker)}`);
}

// A host or broker of release 1 tells only of slots.
function hostRow(host) {
  const slots = host.paused && !host.slots ? "nothing now" : `${count(host.slots, "slot")}${host.cpu_percent ? ` at ${host.cpu_percent}% CPU` : ""}`;
  const room = [host.slot_memory && `${bytes(host.slot_memory)} a slot`, host.disk && host.commands !== "off" && `${bytes(host.disk)} of disk`];
  const runs = {on: "Go, commands", wasm: "Go, WASI commands", off: "Go"}[host.commands];
  const marks = [host.paused && h("span", {class: "badge warn long"}, `paused ${host.paused}`), host.frozen > 0 && badge(`${number(host.frozen)} frozen`),
    host.draining && !host.paused && badge("finishing"), host.benched && badge("benched", "warn")];
  return [
    h("div", {class: "inline"}, named(host.name), marks),
    [slots, soft(room.filter(Boolean).join(" · "))],
    [host.browser ? "browser" : host.platform, soft(runs, host.selective && "; only for some researchers")],
    [host.broker, directShare(host)],
    host.paused ? "–" : `${host.busy} of ${host.slots}`,
  ];
}

function drawHosts({hosts, offset, total}) {
  const columns = [["Host"], ["Lends"], ["Runs"], ["Broker", "wide"], ["Busy", "number"]];
  show(byId("hosts"), total ? table(columns, hosts.map(hostRow)) : soft(searchOf("hosts") ? "No host matches." : "No host is connected."), pager("hosts", offset, total));
}

function drawCredit({credits, offset, total, cut}) {
  const columns = [["#", "whole"], ["Host"], ["Core time", "number"], ["Leaves", "number"]];
  const rows = credits.map(account => [number(account.rank), named(account.name), duration(account.seconds), number(account.leaves)]);
  show(byId("credit"), total ? table(columns, rows) : soft(searchOf("credit") ? "No volunteer matches." : "No work has been accepted yet."),
    pager("credit", offset, total, creditsAPage), cut && soft("Those with the least credit are left out. javelin members lists all."));
}

const fetchPage = () => Promise.all([
  get("about"), get("network"), getRows("jobs", "jobs", jobsAPage), getRows("hosts", "hosts"), getRows("credit", "credits", creditsAPage),
]);

function drawPage([about, network, jobs, hosts, credit]) {
  drawFace(about);
  drawHealth(network);
  drawTotals(network);
  drawPicture(network);
  drawTraffic(network);
  drawJoining(network);
  drawJobs(jobs);
  drawHosts(hosts);
  drawCredit(credit);
}

document.addEventListener("click", ({target: {dataset}}) => {
  if (!dataset.job) return;
  chosenJob = dataset.job;
  byId("timeline-card").scrollIntoView({block: "nearest"});
  refresh();
});
