"use strict";

// A host's name ends in this much of its id, which stays when the rest is cut short.
const idSize = 5;

// bars draws each run of steps of one height as one rectangle.
function bars(work, height) {
  return [...work.matchAll(/(\d)\1*/g)].map(run => `M${run.index} 10v${-height(+run[1])}h${run[0].length}V10z`).join("");
}

const marks = (steps, length) => (steps ?? []).map(step => `M${step + 0.5} 0v${length}`).join("");

function drawRow(row, steps, attributes) {
  return h("svg", {viewBox: `0 0 ${steps} 10`, preserveAspectRatio: "none", ...attributes},
    h("path", {class: "idle", d: bars(row.work, () => 10)}), h("path", {class: "work", d: bars(row.work, busy => busy / 0.9)}),
    h("path", {class: "steal", d: marks(row.steals, 5)}), h("path", {class: "death", d: marks(row.deaths, 10)}));
}

function describeRow(row) {
  const steps = [...row.work.replaceAll(" ", "")];
  const busy = steps.reduce((sum, step) => sum + step / 9, 0) / Math.max(steps.length, 1);
  return `${Math.round(100 * busy)}% busy, ${count(row.steals?.length ?? 0, "steal")}, ${count(row.deaths?.length ?? 0, "death")}`;
}

// drawTimeline shows rows, which are the view's from offset on.
function drawTimeline(name, view, rows, offset) {
  if (view.total === 0) return [h("p", {class: "soft"}, "No slot has worked on this job.")];
  const length = view.steps * view.step_seconds;
  const legend = {Work: {work: "9"}, Idle: {work: "0"}, Steal: {work: "0", steals: [0]}, Death: {work: "0", deaths: [0]}};
  return [
    view.resumed && h("p", {class: "note"}, "This starts where the job's broker restarted, or took it over. Earlier work and steals aren't shown."),
    h("ul", {class: "legend"}, Object.entries(legend).map(([label, row]) => h("li", {}, drawRow(row, 1, {"aria-hidden": true}), label))),
    h("div", {}, rows.map(row => h("div", {class: "lane", title: `${row.host}: ${describeRow(row)}`},
      h("span", {class: "who"}, h("bdi", {}, row.host.slice(0, -idSize)), h("span", {}, `${row.host.slice(-idSize)} #${row.slot}`)), drawRow(row, view.steps, {role: "img", "aria-label": describeRow(row)}))),
    h("div", {class: "lane"}, h("span", {}), h("div", {class: "axis"}, [0, 0.25, 0.5, 0.75, 1].map((part, i) => h("span", {class: i % 2 ? "wide" : ""}, duration(part * length)))))),
    pager(name, offset, view.total),
  ];
}
