"use strict";

// What the page says of its host's status. The activities are those of internal/volunteer/tab.

const megabytes = bytes => `${(bytes / 1e6).toFixed(1)} MB`;
const remark = (...text) => h("p", {class: "soft"}, text);

// troubleText ends in the operator's contact, if the visitor is told to turn to them.
function troubleText(trouble, contact) {
  return trouble + (contact && trouble.includes("operator") ? ` The operator's contact: ${contact}` : "");
}

// activityView returns the badge's text and kind, and what goes below the button. download may be null.
function activityView({activity, trouble, jobs = []}, download, contact) {
  const work = [jobs.map(jobView), download && downloadView(download)];
  if (activity === "computing") return ["Computing", "good", work];
  if (download) return ["Downloading", "warn", work];
  switch (activity) {
  case "starting":
    return ["Starting", "warn", [work, remark("Getting the program ready.")]];
  case "waiting":
    return ["Waiting", "warn", [work, remark("The job has nothing for this tab right now. It may be waiting for more volunteers, or for others to finish their parts.")]];
  case "unfit":
    return ["Waiting", "warn", [remark("This browser can't run the current job. Leave the page open, and it takes the next one that it can."),
      h("details", {}, h("summary", {}, "Details for the researcher"), remark(trouble))]];
  case "shut out":
    return ["Waiting", "warn", remark(troubleText(`Not computing, because ${trouble}.`, contact))];
  case "idle":
    return ["Ready", "good", remark("There is no work for this tab at the moment. It starts by itself when there is.")];
  default:
    return ["Connecting", "warn", remark("Joining the network.")];
  }
}

function jobView({program, researcher, purpose, slots, busy}) {
  const who = /^[0-9a-f]{32}$/.test(researcher) ? `researcher ${researcher.slice(0, 8)}` : researcher;
  return h("div", {},
    h("div", {class: "spread"},
      h("p", {}, h("b", {}, ownWords(program)), " for ", h("b", {}, ownWords(who))),
      h("ul", {class: "cores", role: "img", "aria-label": `${busy} of ${count(slots, "core")} busy`},
        Array.from({length: slots}, (_, i) => h("li", {class: i < busy ? "busy" : ""})))),
    purpose && remark(ownWords(purpose)));
}

function downloadView({received, size}) {
  return [
    h("progress", {value: received, max: size, "aria-label": "The program's download"}),
    remark(`Downloading the program: ${megabytes(received)} of ${megabytes(size)}.`),
  ];
}
