const report = JSON.parse(byId("data").textContent), offsets = {};

function draw() {
  document.title = `${report.program} · Javelin report`;
  show(byId("program"), report.program);
  const {jobs} = report;
  show(byId("jobs"), jobs.length !== 1 && h("p", {}, report.summary),
    jobs.map(job => {
      const offset = offsets[job.number] ?? 0;
      return h("section", {class: "card stack"}, h("h2", {}, `Job ${job.number}`), h("p", {}, job.summary), job.error && h("p", {class: "note bad"}, job.error),
        drawTimeline(job.number, job.timeline, job.timeline.rows.slice(offset, offset + pageSize), offset));
    }));
}

document.addEventListener("click", ({target: {dataset}}) => {
  if (dataset.pager) offsets[dataset.pager] = +dataset.offset;
  draw();
});
draw();
