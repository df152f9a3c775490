"use strict";

const byId = id => document.getElementById(id);

// h makes an element. Strings become text, never markup.
function h(tag, attributes, ...children) {
  const svg = tag === "svg" || tag === "path";
  const element = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}

const keyOf = node => node?.dataset?.key;

// counterpart returns the child that is to become next, once it has put that at this place. It returns null if there is none.
function counterpart(parent, place, next) {
  const here = () => parent.childNodes[place] ?? null;
  if (!keyOf(next)) return keyOf(here()) ? null : here();
  const same = [...parent.children].find(child => keyOf(child) === keyOf(next));
  if (!same) return null;
  // An element that is moved loses the focus, so what is in its way goes instead, where it can.
  while (!keyOf(here())) here().remove();
  if (here() !== same) here().before(same);
  return same;
}

// show changes only what differs, so that focus, selection and open details outlast an update.
// An element with a data-key keeps those when its neighbours come and go.
function show(parent, ...children) {
  const wanted = [...h("div", {}, ...children).childNodes], keys = new Set(wanted.map(keyOf));
  for (const child of [...parent.children]) if (keyOf(child) && !keys.has(keyOf(child))) child.remove();
  wanted.forEach((next, i) => {
    const old = counterpart(parent, i, next);
    if (!old) {
      parent.insertBefore(next, parent.childNodes[i] ?? null);
    } else if (old.nodeName !== next.nodeName) {
      old.replaceWith(next);
    } else if (old.nodeType === Node.TEXT_NODE) {
      if (old.data !== next.data) old.data = next.data;
    } else {
      for (const name of old.getAttributeNames()) if (name !== "open" && !next.hasAttribute(name)) old.removeAttribute(name);
      for (const {name, value} of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      show(old, [...next.childNodes]);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

const number = n => n.toLocaleString("en", n >= 1e7 ? {notation: "compact", maximumFractionDigits: 1} : {maximumFractionDigits: n < 10 ? 1 : 0});
const count = (n, one, many = one + "s") => `${number(n)} ${n === 1 ? one : many}`;

function duration(seconds) {
  if (seconds > 0 && seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${number(seconds)} s`;
  const [large, unit, small, part] = seconds < 3600 ? [60, "min", 1, "s"] : seconds < 86400 ? [3600, "h", 60, "min"] : [86400, "d", 3600, "h"];
  return `${number(Math.floor(seconds / large))} ${unit} ${Math.floor(seconds % large / small)} ${part}`;
}

const figures = pairs => pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));

const pageSize = 50;

// pager's buttons carry the offset to go to. They are never disabled outright, which would drop the focus.
function pager(name, offset, total, size = pageSize) {
  const button = (label, to, possible) => h("button", {"data-pager": name, "data-offset": possible ? to : offset, "aria-disabled": !possible}, label);
  return total > size && h("div", {class: "inline", "data-key": "pager"},
    button("Previous", offset - size, offset > 0), button("Next", offset + size, offset + size < total),
    h("span", {class: "soft"}, `${number(offset + 1)}–${number(Math.min(offset + size, total))} of ${number(total)}`));
}

// stored reads or writes a value that a browser may refuse to keep.
function stored(storage, name, value) {
  try {
    if (value !== undefined) window[storage].setItem(name, JSON.stringify(value));
    return JSON.parse(window[storage].getItem(name));
  } catch {
    return value ?? null;
  }
}

// operatorKey asks for the key in #login, and takes it out of a link so that it isn't left in the address bar.
function operatorKey(onEntered) {
  let key = stored("sessionStorage", "key") ?? "", wasGiven = key !== "";
  // No key has other characters than these, and a request can't carry all of those.
  const take = given => {
    key = stored("sessionStorage", "key", given.replace(/[^!-~]/g, ""));
    wasGiven = true;
  };
  const fromLink = () => {
    const given = new URLSearchParams(location.hash.slice(1)).get("key");
    if (!given) return;
    history.replaceState(null, "", location.pathname + location.search);
    take(given);
  };
  fromLink();
  addEventListener("hashchange", () => {
    fromLink();
    if (!byId("login").hidden) onEntered();
  });
  byId("login").addEventListener("submit", event => {
    event.preventDefault();
    take(byId("key").value);
    onEntered();
  });
  return {
    get: () => key,
    needed(needed) {
      const login = byId("login"), appears = needed && login.hidden;
      login.hidden = !needed;
      byId("wrong-key").hidden = !wasGiven;
      if (appears) byId("key").focus();
    },
  };
}
