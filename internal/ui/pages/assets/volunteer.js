"use strict";

const version = 1, maxCores = 128, silentAfter = 30000, pauseWithin = 1500, settleAfter = 700;
const cores = byId("cores"), start = byId("start");
const key = operatorKey(() => setWorking(true));
let working = false, link = null, retry, failures = 0, place;

function obstacle() {
  if (!isSecureContext) return "This page needs HTTPS, since browsers allow shared memory only there. Ask its operator for an https:// link.";
  if (typeof WebAssembly !== "object") return "This browser has no WebAssembly, or has it turned off, as some security modes do. Try another browser.";
  if (!window.Worker || !window.WebSocket || !navigator.locks) return "This browser is too old to run the programs. Try a current Chrome, Edge, Firefox or Safari.";
  if (!window.crossOriginIsolated) return "This browser gives the page no shared memory. If it is a current one, a proxy may be dropping the page's Cross-Origin headers; tell its operator.";
  return "";
}

function setState(text, kind, now) {
  byId("state").className = `badge ${kind}`;
  show(byId("state"), text);
  show(byId("now"), typeof now === "string" ? h("p", {class: "soft"}, now) : now);
}

function setTrouble(text) {
  show(byId("trouble"), text);
  byId("trouble").hidden = !text;
}

// Each open tab is a host of its own. It holds the lock on the first identity that no other tab has.
async function takePlace() {
  for (let n = 0; ; n++) {
    const taken = await new Promise(resolve => navigator.locks.request(`host ${n}`, {ifAvailable: true}, lock => {
      resolve(lock);
      return lock && new Promise(() => {});
    }).catch(() => resolve(true)));
    if (taken) return `identity ${n}`;
  }
}

let total = {leaves: 0, seconds: 0}, identity;

function addContribution(leaves, seconds) {
  total = stored("localStorage", "contributed") ?? total;
  if (leaves + seconds > 0) total = stored("localStorage", "contributed", {leaves: total.leaves + leaves, seconds: total.seconds + seconds});
  show(byId("contributed"), figures([["Core time", duration(Math.round(total.seconds))], ["Pieces of work", number(total.leaves)]]));
}

function showStatus(status, counted) {
  const sum = field => Object.values(status.contributed ?? {}).reduce((all, one) => all + one[field], 0);
  addContribution(sum("leaves") - counted.leaves, sum("seconds") - counted.seconds);
  Object.assign(counted, {leaves: sum("leaves"), seconds: sum("seconds")});
  if (!working) return;
  if (status.jobs?.length) {
    const who = researcher => /^[0-9a-f]{32}$/.test(researcher) ? `researcher ${researcher.slice(0, 8)}` : researcher;
    setState("Computing", "good", status.jobs.map(job => h("div", {class: "spread"},
      h("p", {}, h("b", {}, h("bdi", {}, job.program)), " for ", h("b", {}, who(job.researcher))),
      h("ul", {class: "cores", role: "img", "aria-label": `${job.busy} of ${count(job.slots, "core")} busy`}, Array.from({length: job.slots}, (_, i) => h("li", {class: i < job.busy ? "busy" : ""}))))));
  } else if (status.trouble) {
    setState("Waiting", "warn", `Not computing, because ${status.trouble}.`);
  } else {
    setState("Ready", "good", "There is no work at the moment. It starts by itself when there is.");
  }
}

function hear(message, own) {
  if (message.identity) identity = stored("localStorage", place, message.identity);
  if (message.compile !== undefined) own.slots.compile(message.compile);
  if (message.start && working) own.slots.start(message.start, message.program);
  if (message.stop) own.slots.stop(message.stop);
  if (message.status) {
    if (message.status.broker) failures = 0;
    if (!message.status.id) own.parting = `Not computing, because ${message.status.trouble}.`;
    key.needed(false);
    showStatus(message.status, own.counted);
  }
  if (message.refusal || message.need_key || message.reload) {
    setWorking(false);
    key.needed(!!message.need_key);
    setTrouble(message.reload ? "The server has been upgraded. Load this page again." : message.refusal && `The network says: ${message.refusal}.`);
    setState("Not started", "", "Nothing is running.");
    show(start, "Start");
  }
}

const turnedAway = "The server answers, but this page's link to it is refused. Either it has too many visitors, or its proxy must pass on WebSockets and the Host header; tell its operator.";

function connect() {
  const socket = new WebSocket(new URL("volunteer-link", location.href).href.replace(/^http/, "ws"));
  const own = link = {socket, slots: new Slots(socket), counted: {leaves: 0, seconds: 0}, answered: 0};
  const watch = () => {
    clearTimeout(own.silence);
    own.silence = setTimeout(lost, silentAfter);
  };
  const lost = () => {
    hangUp(own);
    if (link !== own) return;
    const explain = why => link === own && setState("Reconnecting", "warn", `${why} This page keeps trying.`);
    explain(own.parting ?? "The connection is lost.");
    if (!own.opened) fetch("healthz").then(({ok}) => ok && explain(turnedAway), () => {});
    retry = setTimeout(connect, Math.min(500 * 2 ** failures++, 10000) * (0.5 + Math.random() / 2));
  };
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    own.opened = true;
    socket.send(JSON.stringify({
      version, key: key.get(), name: byId("name").value, identity: stored("localStorage", place) ?? identity, memory: navigator.deviceMemory, slots: +cores.value,
    }));
  };
  socket.onmessage = ({data}) => {
    // A hidden tab's timers are slowed, so the sign of life answers messages.
    if (performance.now() - own.answered > 250) {
      own.answered = performance.now();
      socket.send("{}");
      watch();
    }
    if (typeof data === "string") hear(JSON.parse(data), own);
    else own.slots.receive(data);
  };
  socket.onclose = lost;
  watch();
}

function hangUp({socket, slots, silence}) {
  clearTimeout(silence);
  socket.onopen = socket.onmessage = socket.onclose = null;
  slots.stopAll();
  socket.close();
}

const wish = (to, slots) => to?.socket.readyState === WebSocket.OPEN && to.socket.send(JSON.stringify({slots}));

let pausing = () => {};

async function setWorking(now) {
  working = byId("name").disabled = now;
  start.classList.toggle("quiet", now);
  show(start, now ? "Pause" : "Resume");
  clearTimeout(retry);
  pausing();
  const old = link;
  link = null;
  if (old) {
    // The slots get a moment to hand back their work. The pause doesn't depend on the server.
    wish(old, 0);
    const timer = setTimeout(() => pausing(), pauseWithin);
    pausing = () => (clearTimeout(timer), hangUp(old));
  }
  if (!now) return setState("Paused", "", "Nothing is running.");
  setTrouble("");
  setState("Connecting", "warn", "Joining the network.");
  stored("localStorage", "name", byId("name").value);
  place = await (setWorking.place ??= takePlace());
  if (working && !link) connect();
}

function showCores() {
  show(byId("cores-text"), `${cores.value} of ${cores.max}`);
}

cores.max = Math.min(navigator.hardwareConcurrency || 2, maxCores);
cores.value = stored("localStorage", "cores") ?? Math.ceil(cores.max / 2);
cores.addEventListener("input", showCores);
// A change hands back the running leaves, so a run of arrow keys makes just one.
let settling;
cores.addEventListener("change", () => {
  clearTimeout(settling);
  stored("localStorage", "cores", +cores.value);
  settling = setTimeout(() => wish(link, +cores.value), settleAfter);
});
start.addEventListener("click", () => setWorking(!working));
byId("name").value = stored("localStorage", "name") ?? "";
show(byId("network"), location.hostname);
showCores();
addContribution(0, 0);
setState("Not started", "", "Nothing is running.");
setTrouble(obstacle());
start.disabled = !!obstacle();
