const report = JSON.parse(byId("data").textContent), offsets = {};

function drawJob(job) {
  const offset = offsets[job.number] ?? 0, {timeline} = job;
  const kind = {"done": "good", "done with failures": "warn", "failed": "bad", "unfinished": "warn"}[job.outcome];
  return h("section", {class: "card stack"},
    h("div", {class: "inline"}, h("h2", {}, job.name ? ["“", named(job.name), `” #${job.ordinal}`] : `Job ${job.number}`), badge(job.outcome, kind)),
    h("p", {}, job.summary),
    note(job.error, "bad"),
    facts([["Id", job.id], ["Began", job.began_ms && date(job.began_ms, "long")], ["Ended", job.ended_ms && date(job.ended_ms, "long")]]),
    timeline ? drawTimeline(job.number, timeline, timeline.rows.slice(offset, offset + pageSize), offset) : soft("The broker gave no timeline of this job."));
}

function draw() {
  document.title = `${report.program} · Javelin report`;
  show(byId("program"), report.program);
  show(byId("jobs"),
    h("section", {class: "card stack"}, h("code", {}, report.command), facts([["Saved", date(report.saved_ms, "long")], ["This run", report.jobs.length > 1 && report.summary]])),
    report.jobs.map(drawJob));
}

document.addEventListener("click", ({target: {dataset}}) => {
  if (dataset.pager) offsets[dataset.pager] = +dataset.offset;
  draw();
});
draw();
