"use strict";

// This keeps one of the operator's pages up to date, and says so in #live when it isn't.

// A server may itself wait 2 s for a broker, so one counts as silent only after patience. All are in milliseconds.
const refreshEvery = 1000, patience = 3000, giveUpAfter = 40000;
const key = operatorKey(refresh);

// offsets has the place in each list that has pages. A list named x is searched by the field #x-search, if there is one.
const offsets = {};

// get throws an error with the server's own words, and its status if it answered.
async function get(path, query) {
  const headers = key.get() ? {Authorization: `Bearer ${key.get()}`} : {};
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(query)}`, {headers, signal: AbortSignal.timeout(giveUpAfter)});
  if (response.ok) return response.json();
  const {error} = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `the server answers with status ${response.status}`), {status: response.status});
}

const searchOf = list => byId(`${list}-search`)?.value.trim() ?? "";

// getRows returns the open page of a list, with its offset. If the list has shrunk below that page, it turns to the first.
async function getRows(list, path, limit = pageSize) {
  const offset = offsets[list] ?? 0;
  const rows = await get(path, {offset, limit, search: searchOf(list)});
  if (offset === 0 || offset < rows.total) return {...rows, offset};
  offsets[list] = 0;
  return getRows(list, path, limit);
}

function setLive(text, kind, trouble) {
  byId("live").className = `badge ${kind}`;
  show(byId("live"), text);
  show(byId("trouble"), trouble);
  byId("trouble").hidden = !trouble;
}

const setSilent = () => setLive("No answer", "bad", "The server doesn't answer. What you see may be out of date.");

// loading has, for each part of the page that waits for a job's broker, what it has asked for.
const loading = {};

// load fills the element #part apart from the rest of the page, which a slow broker then doesn't hold up.
async function load(part, path, draw, limit) {
  const request = JSON.stringify([path, offsets[part] ?? 0, searchOf(part)]);
  if (loading[part] === request) return;
  loading[part] = request;
  let drawn;
  try {
    drawn = draw(await getRows(part, path, limit));
  } catch (error) {
    const why = error.status ? error.message : "the server doesn't answer";
    drawn = error.status === 404 ? soft(`Not shown: ${why}.`) : note(`Can't load the ${part}: ${why}`, "bad");
  }
  if (loading[part] !== request) return;
  delete loading[part];
  show(byId(part), drawn);
}

let latest = 0, timer, watchdog;

// refresh calls the page's own fetchPage, and drawPage with what that returns.
async function refresh() {
  const own = ++latest;
  clearTimeout(timer);
  watchdog ??= setTimeout(setSilent, patience);
  const fetched = await fetchPage().catch(error => error);
  if (own !== latest) return;
  clearTimeout(watchdog);
  watchdog = null;
  if (fetched.status === 401) {
    byId("views").hidden = true;
    key.needed(true);
    return setLive("Locked", "");
  }
  if (!document.hidden) timer = setTimeout(refresh, refreshEvery);
  if (!(fetched instanceof Error)) {
    byId("views").hidden = false;
    key.needed(false);
    drawPage(fetched);
  } else if (fetched.status) {
    key.needed(false);
    setLive(fetched.status === 404 ? "Not found" : "Error", "bad", `Can't show this: ${fetched.message}.`);
  } else {
    setSilent();
  }
}

document.addEventListener("click", ({target: {dataset}}) => {
  if (!dataset.pager) return;
  offsets[dataset.pager] = +dataset.offset;
  refresh();
});
document.addEventListener("input", ({target}) => {
  if (target.type !== "search") return;
  offsets[target.id.replace("-search", "")] = 0;
  refresh();
});
document.addEventListener("visibilitychange", refresh);
document.addEventListener("DOMContentLoaded", refresh);
