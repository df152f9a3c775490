"use strict";

// These lay out the operator's pages and a client's report.

const date = (milliseconds, timeStyle = "medium") => new Date(milliseconds).toLocaleString("en-GB", {dateStyle: "medium", timeStyle});

const badge = (text, kind = "") => h("span", {class: `badge ${kind}`}, text);

// facts lists the pairs that have a value.
const facts = pairs => h("dl", {class: "facts"}, figures(pairs.filter(([, value]) => value)));

const soft = (...text) => h("p", {class: "soft"}, ...text);

// note returns nothing for no text.
const note = (text, kind = "") => text && h("p", {class: `note ${kind}`}, text);

// A name is isolated, so that one in a right-to-left script can't reorder what is around it.
const named = name => h("bdi", {}, name);

// table takes each column's heading and class.
function table(columns, rows) {
  const cells = (tag, row) => h("tr", {}, row.map((cell, i) => h(tag, {class: columns[i][1] ?? ""}, cell)));
  return h("table", {}, h("thead", {}, cells("th", columns.map(column => column[0]))), h("tbody", {}, rows.map(row => cells("td", row))));
}

function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 5);
  return `${number(n / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}
