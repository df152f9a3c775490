"use strict";

// Programs travel and are kept in gzip's format, under the SHA-256 of their unpacked bytes. Each use checks that hash,
// so a stale or damaged copy never runs. The cache's name carries the version of this format.
const programCache = "programs-1", mostKeptPrograms = 8, mostKeptBytes = 64e6;

async function unpackProgram(packed, hash) {
  const program = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", program));
  const found = Array.from(digest, byte => byte.toString(16).padStart(2, "0")).join("");
  if (found !== hash) throw new Error("it was damaged on its way");
  return program;
}

// keptProgram returns nothing if the browser has no sound copy.
async function keptProgram(hash) {
  try {
    const response = await caches.match(`programs/${hash}`, {cacheName: programCache});
    if (!response) return null;
    const packed = new Blob([await response.arrayBuffer()]);
    const program = await unpackProgram(packed, hash);
    keepProgram(hash, packed); // which makes it the latest
    return program;
  } catch {
    return null;
  }
}

// keepProgram drops the programs that were used longest ago, to stay within the limits.
async function keepProgram(hash, packed) {
  if (packed.size > mostKeptBytes) return;
  try {
    const cache = await caches.open(programCache);
    await cache.put(`programs/${hash}`, new Response(packed, {headers: {"Packed-Size": packed.size}}));
    const latestFirst = [...await cache.keys()].reverse();
    let bytes = 0;
    for (const [i, request] of latestFirst.entries()) {
      const response = await cache.match(request);
      bytes += Number(response?.headers.get("Packed-Size") ?? 0);
      if (i >= mostKeptPrograms || bytes > mostKeptBytes) await cache.delete(request);
    }
  } catch {
    // A browser may refuse to keep anything. It then downloads the program again at the next visit.
  }
}

// Download is as much of a program as has come. The latest outlasts its link, so that a pause or a cut loses none of it.
class Download {
  static latest = null;

  static of({hash, size}) {
    if (Download.latest?.hash !== hash || Download.latest.size !== size) Download.latest = new Download(hash, size);
    return Download.latest;
  }

  constructor(hash, size) {
    this.hash = hash;
    this.size = size;
    this.parts = [];
    this.received = 0;
  }

  add(part) {
    this.parts.push(part);
    this.received += part.length;
  }

  async finish() {
    const packed = new Blob(this.parts);
    try {
      const program = await unpackProgram(packed, this.hash);
      keepProgram(this.hash, packed);
      return program;
    } catch (error) {
      if (Download.latest === this) Download.latest = null;
      throw error;
    }
  }
}
