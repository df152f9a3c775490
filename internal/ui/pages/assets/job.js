"use strict";

const jobID = new URLSearchParams(location.search).get("id") ?? "";
const tasksAPage = 25, failuresAPage = 20;

function drawSummary(job) {
  document.title = `${jobTitle(job)} · Javelin`;
  const kept = job.kept ? "on its broker, for javelin results" : job.name ? "no longer kept" : "not kept, since the job has no name";
  show(byId("summary"),
    h("div", {class: "inline"}, h("h2", {}, named(jobTitle(job))), jobBadges(job)),
    drawProgress(job),
    facts([
      ["Id", job.id],
      ["Researcher", named(researcherOf(job))],
      ["Client", job.researcher !== job.owner && named(job.client)],
      ["Purpose", job.purpose && named(job.purpose)],
      ["Began", job.began_ms && date(job.began_ms)],
      [job.state === "stopped" ? "Stopped" : "Ended", job.ended_ms && date(job.ended_ms)],
      ["Broker", job.broker],
      ["Slots", isUnderWay(job) && number(job.slots)],
      ["Results", kept],
    ]));
}

function drawTasks(job, {tasks, offset, total, unlisted}) {
  if (total === 0) return soft(searchOf("tasks") ? "None matches." : job.reused ? "All results were reused from earlier runs." : "None is listed.");
  const kinds = {running: "good", failed: "bad"};
  const rows = tasks.map(task => [number(task.index), named(task.item), badge(task.state, kinds[task.state]), task.host && named(task.host), task.seconds && duration(task.seconds)]);
  return [
    table([["#", "whole"], [job.commands ? "Command" : "Item"], ["State"], ["Host", "wide"], ["Time", "number"]], rows),
    pager("tasks", offset, total, tasksAPage),
    job.reused > 0 && soft(`Not listed: ${number(job.reused)} whose results were reused from earlier runs.`),
    unlisted > 0 && soft(`Not listed: ${number(unlisted)} more, which javelin results prints.`),
  ];
}

function drawHeld(job) {
  const rows = job.held.map(held => [[named(held.by), " ", held.frozen && badge("frozen")], number(held.backups), duration(held.seconds)]);
  return table([["On"], ["Backups", "number"], ["For", "number"]], rows);
}

function drawFailures(job, {failures, offset, total}) {
  if (total === 0) return soft(searchOf("failures") ? "None matches." : job.failures ? "They are no longer kept." : "Nothing has failed.");
  const isPart = total < job.failures && !searchOf("failures");
  return [
    isPart && soft(`${job.kept ? "The first" : "The last"} ${number(total)} of ${number(job.failures)}.`),
    failures.map(failure => drawFailure(failure, failure.stderr && h("pre", {}, failure.stderr))),
    pager("failures", offset, total, failuresAPage),
  ];
}

function sourceOf(job, {host, among}) {
  const noun = itemNoun(job), items = among && (among[0] === among[1] ? `${noun} ${among[0]}` : `one of ${noun}s ${among.join("–")}`);
  return [items, host && `on ${host}`].filter(Boolean).join(" ");
}

function drawLogs(job, {logs, cut}) {
  if (logs.length === 0) return soft(cut || job.name && !job.kept ? "No text is kept." : "Nothing has been printed.");
  return [
    cut && soft(job.kept ? "This is only the last of the text. javelin logs prints all that is kept." : "This is only the last of the text. A named job keeps more."),
    h("div", {class: "logs", tabindex: 0, role: "group", "aria-label": "Printed text", "data-key": "logs"},
      logs.map(log => [h("span", {class: "soft"}, named(sourceOf(job, log))), h("pre", {}, log.text)])),
  ];
}

const fetchPage = () => Promise.all([get("about"), get(jobPath({id: jobID || "-"}))]);

function drawPage([about, job]) {
  show(byId("title"), named(about.name ?? "Javelin"));
  setLive(...job.stale ? ["Broker down", "bad"] : ["Live", "good"]);
  drawSummary(job);
  // A broker has the items themselves only of a named job.
  const hasTasks = job.kept && job.items > 0 && !job.ranks;
  byId("tasks-card").hidden = !hasTasks;
  show(byId("tasks-title"), job.commands ? "Tasks" : "Items");
  if (hasTasks) load("tasks", `${jobPath(job)}/tasks`, rows => drawTasks(job, rows), tasksAPage);
  byId("held-card").hidden = job.held.length === 0;
  show(byId("held"), drawHeld(job));
  load("failures", `${jobPath(job)}/failures`, rows => drawFailures(job, rows), failuresAPage);
  load("logs", `${jobPath(job)}/logs`, rows => drawLogs(job, rows));
  loadTimeline(job);
}
