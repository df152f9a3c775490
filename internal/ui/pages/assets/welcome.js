"use strict";

// What a visitor reads before Start: whose network this is, and what lending costs.

const purposesInView = 3, mostPurposes = 100;

// ownWords keeps an operator's right-to-left text from reordering the page's own.
const ownWords = text => h("bdi", {}, text);

// about is null if the server hasn't told it.
function welcomeView(about) {
  const {name, description, link, contact, purposes} = about ?? {};
  const isWebPage = /^https?:\/\//i.test(link ?? "");
  return [
    name && h("h2", {}, ownWords(name)),
    description && h("p", {dir: "auto"}, description),
    (isWebPage || contact) && h("p", {class: "inline soft"},
      isWebPage && h("a", {href: link, target: "_blank", rel: "noopener noreferrer"}, link),
      contact && h("span", {}, "Contact: ", ownWords(contact))),
    h("p", {}, "While this tab is open, your device computes for this network's researchers.",
      !about ? " Its description didn't load; load the page again to read it." : !name && " Its operator has given it no name."),
    purposesView(Object.entries(purposes ?? {})),
    h("ul", {class: "promises soft"},
      h("li", {}, "Nothing is installed, and nothing runs until you press Start."),
      h("li", {}, "Their programs can't see your files, this page or the internet."),
      h("li", {}, "Pause or close the tab at any time. Others take over its work.")),
  ];
}

function purposesView(purposes) {
  const list = some => h("ul", {class: "purposes"}, some.map(([who, purpose]) => h("li", {}, h("b", {}, ownWords(who)), ": ", ownWords(purpose))));
  const folded = purposes.length - purposesInView, leftOut = purposes.length - mostPurposes;
  return [
    purposes.length > 0 && list(purposes.slice(0, purposesInView)),
    folded > 0 && h("details", {}, h("summary", {}, count(folded, "more researcher")), list(purposes.slice(purposesInView, mostPurposes)),
      leftOut > 0 && h("p", {class: "soft"}, `and ${count(leftOut, "other")}`)),
  ];
}

// slotMemory shares half of the device's memory among the slots, in powers of two from 256 MiB to 2 GiB.
// A browser that doesn't tell the device's memory counts as having 4 GiB.
function slotMemory(slots) {
  const share = (navigator.deviceMemory ?? 4) * 2 ** 30 / 2 / slots;
  return Math.min(Math.max(2 ** Math.floor(Math.log2(share)), 2 ** 28), 2 ** 31);
}

function costsView({slots, memory}) {
  const mebibytes = slots * memory / 2 ** 20;
  const most = mebibytes < 1024 ? `${mebibytes} MiB` : `${mebibytes / 1024} GiB`;
  return figures([
    ["Data", `About 2 MB for each new program; this browser keeps up to ${mostKeptBytes / 1e6} MB of them. ` +
      "A job's data and results come on top, with no limit, so avoid a metered connection."],
    ["Memory", `Up to ${most} for the programs, if a job needs that much.`],
    ["Battery", `${count(slots, "core")} at full speed will drain a battery fast, and can make the device warm. The page doesn't stop on battery, so plug in.`],
  ]);
}
