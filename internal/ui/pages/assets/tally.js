"use strict";

// Tally is what this browser has contributed. A tab sees another's writes late, so two that added to one total would
// overwrite each other. Each therefore adds to an entry of its own, and the total is the sum of all entries.
class Tally {
  // The entry with no number has what was contributed under release 1.
  static entryName = /^contributed( \d+)?$/;

  constructor() {
    this.name = null;
    this.own = {version: 1, leaves: 0, seconds: 0};
  }

  // adopt takes over the entry of the place that this tab has locked.
  adopt(place) {
    this.name = `contributed ${place}`;
    this.own = stored("localStorage", this.name) ?? this.own;
  }

  add(leaves, seconds) {
    if (leaves === 0 && seconds === 0) return;
    this.own.leaves += leaves;
    this.own.seconds += seconds;
    stored("localStorage", this.name, this.own);
  }

  total() {
    const entries = [this.own, ...this.otherNames().map(name => stored("localStorage", name))];
    const sum = field => entries.reduce((all, entry) => all + (entry?.[field] ?? 0), 0);
    return {leaves: sum("leaves"), seconds: sum("seconds")};
  }

  otherNames() {
    try {
      return Object.keys(localStorage).filter(name => Tally.entryName.test(name) && name !== this.name);
    } catch {
      return []; // the browser keeps nothing
    }
  }
}
