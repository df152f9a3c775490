"use strict";

// This worker runs one guest. The functions below are all that the guest can call: clocks, random
// numbers, printing, and the talk with its host. It has no files, and no JavaScript object ever reaches it.
//
// It shares a mailbox with the page. counts[0] is the bytes that the page has put there, until this side
// has taken them and set it to zero. counts[1] is the messages from here that the socket has yet to take.

const talk = 0, printed = 1, partSize = 64 << 10, maxUnsent = 64;
const badFile = 8, notSupported = 52;

class Exit {
  constructor(status) { this.message = `exit status ${status}`; }
}

function makeImports(shared, memory) {
  const counts = new Int32Array(shared, 0, 2), mailbox = new Uint8Array(shared, 8), never = new Int32Array(new SharedArrayBuffer(4));
  const bytes = (at, size) => new Uint8Array(memory().buffer, at >>> 0, size >>> 0);
  const words = at => new DataView(memory().buffer, at >>> 0);
  const put = (at, value) => words(at).setUint32(0, value, true);
  const name = new TextEncoder().encode("javelin-far-guest\0");
  let unread = new Uint8Array(0);

  function send(kind, data) {
    for (let at = 0; at < data.length; at += partSize) {
      while (Atomics.load(counts, 1) >= maxUnsent) Atomics.wait(counts, 1, maxUnsent);
      Atomics.add(counts, 1, 1);
      const part = data.slice(at, at + partSize);
      postMessage({kind, bytes: part}, [part.buffer]);
    }
  }

  // With no room, it only tells whether something is there.
  function receive(at, room) {
    if (room === 0) return unread.length > 0 || Atomics.load(counts, 0) > 0 ? 1 : 0;
    if (unread.length === 0) {
      while (Atomics.load(counts, 0) === 0) Atomics.wait(counts, 0, 0);
      unread = mailbox.slice(0, Atomics.load(counts, 0));
      Atomics.store(counts, 0, 0);
      postMessage({});
    }
    const part = unread.subarray(0, room >>> 0);
    bytes(at, part.length).set(part);
    unread = unread.subarray(part.length);
    return part.length;
  }

  const wasi = {
    args_sizes_get: (count, size) => (put(count, 1), put(size, name.length), 0),
    args_get: (list, text) => (put(list, text), bytes(text, name.length).set(name), 0),
    environ_sizes_get: (count, size) => (put(count, 0), put(size, 0), 0),
    environ_get: () => 0,
    clock_time_get(clock, _precision, time) {
      const ms = clock === 0 ? performance.timeOrigin + performance.now() : performance.now() + 1;
      words(time).setBigUint64(0, BigInt(Math.round(ms * 1e6)), true);
      return 0;
    },
    random_get(at, size) {
      const all = bytes(at, size);
      for (let i = 0; i < all.length; i += partSize) crypto.getRandomValues(all.subarray(i, i + partSize));
      return 0;
    },
    fd_write(file, spans, count, written) {
      if (file !== 1 && file !== 2) return badFile;
      let total = 0;
      for (let i = 0; i < count; i++) {
        const text = bytes(words(spans).getUint32(8 * i, true), words(spans).getUint32(8 * i + 4, true));
        send(printed, text);
        total += text.length;
      }
      return put(written, total), 0;
    },
    fd_read: (file, _spans, _count, read) => file === 0 ? (put(read, 0), 0) : badFile,
    fd_fdstat_get: (file, stat) => file >>> 0 <= 2 ? (bytes(stat, 24).fill(0), 0) : badFile,
    fd_prestat_get: () => badFile,
    // Go sleeps by one subscription to a clock, with a relative time.
    poll_oneoff(subscriptions, events, count, happened) {
      if (count !== 1 || words(subscriptions).getUint8(8) !== 0) return notSupported;
      Atomics.wait(never, 0, 0, Number(words(subscriptions).getBigUint64(24, true)) / 1e6);
      const tag = bytes(subscriptions, 8).slice();
      bytes(events, 32).fill(0).set(tag);
      return put(happened, 1), 0;
    },
    sched_yield: () => 0,
    proc_exit(status) { throw new Exit(status); },
  };
  return {wasi_snapshot_preview1: wasi, javelin: {send: (at, size) => send(talk, bytes(at, size)), receive}};
}

onmessage = ({data: {module, shared}}) => {
  let instance;
  try {
    const offered = makeImports(shared, () => instance.exports.memory);
    // With no prototypes, so that an import named "constructor" finds nothing.
    const imports = Object.create(null);
    for (const wanted of WebAssembly.Module.imports(module)) {
      if (!Object.hasOwn(offered, wanted.module)) continue;
      const functions = offered[wanted.module];
      (imports[wanted.module] ??= Object.create(null))[wanted.name] = Object.hasOwn(functions, wanted.name) ? functions[wanted.name] : () => notSupported;
    }
    instance = new WebAssembly.Instance(module, imports);
  } catch (error) {
    return postMessage({unfit: {message: error.message}});
  }
  try {
    instance.exports._start();
    throw new Exit(0);
  } catch (error) {
    const cause = String(error?.message ?? "it threw an exception");
    // Chromium and Safari say the first, and Firefox the second.
    postMessage({cause, too_deep: /call stack size|too much recursion/i.test(cause)});
  }
};
