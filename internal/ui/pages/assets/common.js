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

// show changes only what differs, so that focus, selection and open details outlast an update.
function show(parent, ...children) {
  const wanted = [...h("div", {}, ...children).childNodes];
  wanted.forEach((next, i) => {
    const old = parent.childNodes[i];
    if (!old) {
      parent.append(next);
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
function pager(name, offset, total) {
  const button = (label, to, possible) => h("button", {"data-pager": name, "data-offset": possible ? to : offset, "aria-disabled": !possible}, label);
  return total > pageSize && h("div", {class: "inline"},
    button("Previous", offset - pageSize, offset > 0), button("Next", offset + pageSize, offset + pageSize < total),
    h("span", {class: "soft"}, `${number(offset + 1)}–${number(Math.min(offset + pageSize, total))} of ${number(total)}`));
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
  let key;
  const fromLink = () => {
    const given = new URLSearchParams(location.hash.slice(1)).get("key");
    if (given) history.replaceState(null, "", location.pathname);
    key = stored("sessionStorage", "key", given ?? undefined) ?? "";
  };
  fromLink();
  addEventListener("hashchange", () => {
    fromLink();
    if (!byId("login").hidden) onEntered();
  });
  byId("login").addEventListener("submit", event => {
    event.preventDefault();
    key = stored("sessionStorage", "key", byId("key").value.replace(/[^!-~]/g, ""));
    onEntered();
  });
  return {
    get: () => key,
    needed(needed) {
      const login = byId("login"), appears = needed && login.hidden;
      login.hidden = !needed;
      byId("wrong-key").hidden = !key;
      if (appears) byId("key").focus();
    },
  };
}
