"use strict";

// Slots carries bytes between a socket and the workers that the server starts. It decides nothing.
// The messages are those of internal/volunteer/tab, and the mailbox is described in worker.js.
class Slots {
  static mailboxSize = 256 << 10;

  constructor(socket) {
    this.socket = socket;
    this.slots = new Map();
    this.programs = [];
  }

  receive(id, data) {
    const slot = this.slots.get(id);
    if (!slot) return;
    slot.queue.push(data);
    this.deliver(slot);
  }

  // program is the promise of a module's bytes, and the patch limits its memory.
  compile(place, program, patch) {
    const limit = Uint8Array.from(atob(patch.with), letter => letter.charCodeAt(0));
    const patched = bytes => new Blob([bytes.slice(0, patch.from), limit, bytes.slice(patch.to)]).arrayBuffer();
    this.programs[place] = program.then(patched).then(WebAssembly.compile);
    this.programs[place].catch(() => {}); // each slot that needs it says so
  }

  start(id, place) {
    const shared = new SharedArrayBuffer(8 + Slots.mailboxSize);
    const slot = {id, worker: new Worker("assets/worker.js"), counts: new Int32Array(shared, 0, 2), mailbox: new Uint8Array(shared, 8), queue: [], unsent: 0};
    const unfit = error => this.exit(slot, {cause: `this browser can't run the program: ${error.message ?? "its worker doesn't start"}`, unfit: true});
    this.slots.set(id, slot);
    slot.worker.onerror = unfit;
    slot.worker.onmessage = ({data}) => {
      if (data.bytes) this.send(slot, data.kind, data.bytes);
      else if (data.unfit) unfit(data.unfit);
      else if (data.cause) this.exit(slot, data);
      else this.deliver(slot);
    };
    this.programs[place].then(module => slot.worker.postMessage({module, shared})).catch(unfit);
  }

  deliver({counts, mailbox, queue}) {
    if (Atomics.load(counts, 0) > 0 || queue.length === 0) return;
    let size = 0;
    while (queue.length > 0 && size + queue[0].length <= mailbox.length) {
      mailbox.set(queue[0], size);
      size += queue.shift().length;
    }
    Atomics.store(counts, 0, size);
    Atomics.notify(counts, 0);
  }

  send(slot, kind, bytes) {
    const message = new Uint8Array(5 + bytes.length);
    message[0] = kind;
    new DataView(message.buffer).setUint32(1, slot.id);
    message.set(bytes, 5);
    this.socket.send(message);
    if ((slot.unsent += 1) === 1) this.release(slot);
  }

  // release lets a worker send more, once the socket has room.
  release(slot) {
    if (this.socket.bufferedAmount > 1 << 20 && this.slots.has(slot.id)) return setTimeout(() => this.release(slot), 20);
    Atomics.sub(slot.counts, 1, slot.unsent);
    Atomics.notify(slot.counts, 1);
    slot.unsent = 0;
  }

  exit(slot, how) {
    if (this.slots.has(slot.id)) this.socket.send(JSON.stringify({exited: slot.id, ...how}));
    this.stop(slot.id);
  }

  stop(id) {
    this.slots.get(id)?.worker.terminate();
    this.slots.delete(id);
  }

  stopAll() {
    for (const id of this.slots.keys()) this.stop(id);
  }
}
