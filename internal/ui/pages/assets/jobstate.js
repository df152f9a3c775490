"use strict";

// These say how a job stands, in the same words on the dashboard and on the job's own page.

const isUnderWay = job => job.state === "running" || job.state === "waiting";
const jobTitle = job => job.name ? `${job.program} “${job.name}” #${job.number}` : job.program;
const jobPath = job => `jobs/${encodeURIComponent(job.id)}`;
const researcherOf = job => job.researcher === job.owner ? job.client : job.researcher;
const itemNoun = job => job.commands ? "task" : "item";

// A job that reached its end is "done" to the protocol, whatever became of its items.
function stateBadge(job) {
  if (job.stale) return badge("unknown", "bad");
  if (job.state !== "done") return badge(job.state, {running: "good", waiting: "warn", failed: "bad"}[job.state]);
  if (job.failures === 0) return badge("done");
  if (job.failures < Math.max(job.items ?? 0, job.leaves + (job.reused ?? 0))) return badge(`done, ${number(job.failures)} failed`, "warn");
  return badge(job.failures === 1 ? "failed" : `all ${number(job.failures)} failed`, "bad");
}

const jobBadges = job => [stateBadge(job), isUnderWay(job) && !job.stale && !job.attached && badge("client away", job.name ? "" : "warn")];

function workDone(job) {
  if (job.ranks) return count(job.ranks, "rank");
  if (!job.items) return count(job.leaves, "leaf", "leaves");
  // A job that failed as a whole counts that among its failures too.
  const failed = Math.min(job.failures - (job.state === "failed"), job.leaves);
  return `${number((job.reused ?? 0) + job.leaves - failed)} of ${count(job.items, itemNoun(job))} done`;
}

// Ranks tell nothing of their progress.
const hasShare = job => isUnderWay(job) && !job.ranks;

function timeOf(job) {
  if (job.stale) return `${duration(job.seconds)} when last heard of`;
  if (job.state === "running" && job.seconds_left) return `about ${duration(job.seconds_left)} left`;
  if (isUnderWay(job)) return `${duration(job.seconds)} so far`;
  const verb = job.state === "done" ? "took" : "ran for";
  if (job.ended_ms) return `${verb} ${duration(Math.max(job.ended_ms - job.began_ms, 1) / 1000)}`;
  // Release 1 noted no dates. Of a job that it keeps, the seconds are the age.
  return job.began_ms ? "" : job.seconds ? `${verb} ${duration(job.seconds)}` : `${verb} under a second`;
}

function jobNotes(job) {
  if (job.stale) return note(`Its broker, ${job.broker}, doesn't answer. The job was ${job.state} when last heard of.`, "bad");
  const isAbandoned = isUnderWay(job) && !job.attached && !job.name;
  return [note(job.reason), isAbandoned && soft("Its program isn't connected. The job has only spare slots, and is dropped unless the program comes back.")];
}

function drawProgress(job) {
  const counts = [workDone(job), job.reused > 0 && `${number(job.reused)} reused`, job.rate > 0 && `${number(job.rate)} a second`,
    job.hosts > 0 && count(job.hosts, "host"), job.steals > 0 && count(job.steals, "steal"), job.requeued > 0 && `${number(job.requeued)} re-queued`,
    job.verify && (job.verify === "spot" ? "spot checks" : `quorum of ${job.verify}`)];
  return [
    hasShare(job) && h("progress", {value: job.share, "aria-label": "Progress"}),
    h("div", {class: "spread"}, soft(counts.filter(Boolean).join(" · ")), soft(hasShare(job) && `${Math.floor(100 * job.share)}% · `, timeOf(job))),
    jobNotes(job),
  ];
}

const drawFailure = (failure, ...more) => h("div", {class: "note bad"},
  failure.index !== undefined && `#${failure.index} `, failure.piece && [named(failure.piece), " "], failure.host && ["on ", named(failure.host), ": "], failure.cause, more);

const loadTimeline = job => load("timeline", `${jobPath(job)}/timeline`, view => drawTimeline("timeline", view, view.rows, view.offset));
