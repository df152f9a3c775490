"use strict";

const maxCores = 128, settleAfter = 700, aboutWithin = 15000;
const cores = byId("cores"), start = byId("start"), nameField = byId("name");
const key = operatorKey(welcome);
const tally = new Tally();

let about = {};
// link is null unless the page is working, and while it waits to connect. lastPause is the promise of the previous link's end.
let working = false, link = null, lastPause, retry, failures = 0;
// place is the promise of this tab's number among the browser's hosts. identity stands in if the browser keeps nothing.
let place, identity;

function obstacle() {
  if (!isSecureContext) return "This page needs HTTPS, since browsers allow shared memory only there. Ask its operator for an https:// link.";
  if (typeof WebAssembly !== "object") return "This browser has no WebAssembly, or has it turned off, as some security modes do. Try another browser.";
  if (!window.Worker || !window.WebSocket || !navigator.locks || !window.DecompressionStream) {
    return "This browser is too old to run the programs. Try a current Chrome, Edge, Firefox or Safari.";
  }
  if (!window.crossOriginIsolated) return "This browser gives the page no shared memory. If it is a current one, a proxy may be dropping the page's Cross-Origin headers; tell its operator.";
  return "";
}

function setState(text, kind, now) {
  byId("state").className = `badge ${kind}`;
  show(byId("state"), text);
  show(byId("now"), now);
}

function setTrouble(text) {
  show(byId("trouble"), troubleText(text, about.contact));
  byId("trouble").hidden = !text;
}

function showContribution() {
  const {leaves, seconds} = tally.total();
  show(byId("contributed"), figures([["Core time", duration(Math.round(seconds))], ["Pieces of work", number(leaves)]]));
  show(byId("downloaded"), `That is the sum of this browser's tabs and visits. This tab has downloaded ${megabytes(Link.received)}.`);
}

// setLocked shows the key's form in place of all else, so that it is on a phone's first screen.
function setLocked(locked) {
  byId("offer").hidden = locked;
  key.needed(locked);
  byId("wrong-key").hidden = !key.get() && !byId("key").value;
  setState(locked ? "Locked" : "Not started", "", "");
}

// welcome shows the network's face, or else asks for the key. If the server doesn't answer, Start finds out why.
async function welcome() {
  const given = key.get(), fitsInHeader = /^[!-~]+$/.test(given);
  let locked = false;
  try {
    const headers = fitsInHeader ? {Authorization: `Bearer ${given}`} : {};
    const response = await fetch("api/v1/about", {headers, signal: AbortSignal.timeout(aboutWithin)});
    locked = response.status === 401;
    about = response.ok ? await response.json() : null;
  } catch {
    about = null;
  }
  if (working) return;
  if (given !== key.get()) return welcome();
  show(byId("welcome"), welcomeView(about));
  about ??= {};
  if (about.name) document.title = `Lend your cores · ${about.name}`;
  setLocked(locked);
  setTrouble(obstacle());
}

// Each open tab is a host of its own. It holds the lock on the first place that no other tab has.
async function takePlace() {
  for (let n = 0; ; n++) {
    const taken = await new Promise(resolve => navigator.locks.request(`host ${n}`, {ifAvailable: true}, lock => {
      resolve(lock);
      return lock && new Promise(() => {});
    }).catch(() => resolve(true)));
    if (!taken) continue;
    tally.adopt(n);
    return n;
  }
}

const wish = () => ({slots: +cores.value, memory: slotMemory(+cores.value)});

function connect(identityName) {
  let status = {contributed: {leaves: 0, seconds: 0}}, postponed;
  const update = () => {
    showContribution();
    if (link === own) setState(...activityView(status, own.download, about.contact));
  };
  const onMessage = message => {
    if (message.identity) identity = stored("localStorage", identityName, message.identity);
    if (message.postponed) postponed = message.postponed;
    if (message.status) {
      const before = status.contributed;
      status = message.status;
      tally.add(status.contributed.leaves - before.leaves, status.contributed.seconds - before.seconds);
      if (status.activity !== "connecting" && status.activity !== "shut out") failures = 0;
      update();
    }
    if (link === own && (message.refusal || message.need_key || message.reload)) turnAway(message);
  };
  const onLost = () => {
    explainLoss(own, postponed);
    retry = setTimeout(() => connect(identityName), Math.min(500 * 2 ** failures++, 10000) * (0.5 + Math.random() / 2));
  };
  const hello = () => ({key: key.get(), name: nameField.value, identity: stored("localStorage", identityName) ?? identity, wish: wish()});
  const own = new Link({hello, onMessage, onDownload: update, onLost});
  link = own;
}

const linkRefused = "The server answers, but refuses this page's link. It may have too many visitors. " +
  "If that lasts, tell its operator that a proxy must pass on WebSockets and the Host header.";

function explainLoss(lost, postponed) {
  const explain = why => link === lost && setState("Reconnecting", "warn", remark(troubleText(`${why} This page keeps trying.`, about.contact)));
  explain(postponed ? `Not computing, because ${postponed}.` : "The connection is lost.");
  if (!lost.opened) fetch("healthz").then(({ok}) => ok && explain(linkRefused), () => {});
}

function turnAway({refusal, need_key: needsKey, reload}) {
  pause();
  show(start, "Start");
  setLocked(!!needsKey);
  if (reload) setTrouble("The server has been upgraded. Load this page again.");
  if (refusal) setTrouble(`Not computing, because ${refusal}.`);
}

function setWorking(now) {
  working = now;
  nameField.readOnly = now;
  start.classList.toggle("quiet", now);
  show(start, now ? "Pause" : "Resume");
}

async function resume() {
  setWorking(true);
  setTrouble("");
  setState(...activityView({}));
  byId("controls").scrollIntoView({block: "nearest"});
  stored("localStorage", "name", nameField.value);
  place ??= takePlace();
  const n = await place;
  await lastPause; // two links at once would be two hosts with one identity
  if (working && !link) connect(`identity ${n}`);
}

function pause() {
  setWorking(false);
  clearTimeout(retry);
  if (link) lastPause = link.pause();
  link = null;
  setState("Paused", "", remark("Nothing is running."));
}

function showCores() {
  show(byId("cores-text"), `${cores.value} of ${cores.max}`);
  show(byId("costs"), costsView(wish()));
}

cores.max = Math.min(navigator.hardwareConcurrency || 2, maxCores);
cores.value = stored("localStorage", "cores") ?? Math.ceil(cores.max / 2);
cores.addEventListener("input", showCores);
// A change hands back the running leaves, so a run of arrow keys makes just one.
let settling;
cores.addEventListener("change", () => {
  clearTimeout(settling);
  stored("localStorage", "cores", +cores.value);
  settling = setTimeout(() => link?.send({wish: wish()}), settleAfter);
});
// Neither the second click of a double click nor a key that is held down undoes the first press.
start.addEventListener("click", ({detail: clicks}) => {
  if (clicks > 1) return;
  if (working) pause();
  else resume();
});
start.addEventListener("keydown", event => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});
nameField.addEventListener("keydown", event => {
  if (event.key === "Enter" && !event.isComposing && !working && !start.disabled) resume();
});
addEventListener("storage", showContribution);

nameField.value = stored("localStorage", "name") ?? "";
start.disabled = !!obstacle();
showCores();
showContribution();
welcome();
