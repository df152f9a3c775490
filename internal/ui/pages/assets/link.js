"use strict";

// Link is one connection to the server, with its slots and downloads. The messages are those of internal/volunteer/tab.
class Link {
  static version = 2;
  static programPart = 2;
  static silentAfter = 30000;
  static pauseWithin = 1500;
  // The bytes that all of this page's links have received.
  static received = 0;

  // hello returns the first message. onMessage gets the server's others, onDownload each step of a download, and
  // onLost the end of a link that was neither paused nor closed.
  constructor({hello, onMessage, onDownload, onLost}) {
    Object.assign(this, {onMessage, onDownload, onLost});
    this.opened = false;
    this.answered = 0;
    this.offer = null;
    this.download = null;
    this.endPause = null;
    this.socket = new WebSocket(new URL("volunteer-link", location.href).href.replace(/^http/, "ws"));
    this.slots = new Slots(this.socket);
    this.socket.binaryType = "arraybuffer";
    this.socket.onopen = () => {
      this.opened = true;
      this.send({version: Link.version, ...hello()});
    };
    this.socket.onmessage = ({data}) => this.receive(data);
    this.socket.onclose = () => this.lose();
    this.watch();
  }

  send(message) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  watch() {
    clearTimeout(this.silence);
    this.silence = setTimeout(() => this.lose(), Link.silentAfter);
  }

  receive(data) {
    Link.received += data.byteLength ?? data.length;
    // A hidden tab's timers are slowed, so the sign of life answers messages.
    if (performance.now() - this.answered > 250) {
      this.answered = performance.now();
      this.send({});
      this.watch();
    }
    if (typeof data === "string") return this.hear(JSON.parse(data));
    const head = new DataView(data), body = new Uint8Array(data, 5);
    if (head.getUint8(0) === Link.programPart) {
      this.download.add(body);
      this.advanceDownload();
    } else {
      this.slots.receive(head.getUint32(1), body);
    }
  }

  hear(message) {
    if (message.offer) this.takeOffer(message.offer);
    else if (message.withdrawn) this.endOffer();
    else if (message.start && !this.endPause) this.slots.start(message.start, message.program ?? 0);
    else if (message.stop) this.slots.stop(message.stop);
    else if (message.paused) this.close();
    else this.onMessage(message);
  }

  async takeOffer(offer) {
    this.offer = offer;
    const kept = await keptProgram(offer.hash);
    if (this.offer !== offer) return;
    if (kept) return this.acceptOffer(Promise.resolve(kept));
    this.download = Download.of(offer);
    this.advanceDownload();
  }

  advanceDownload() {
    if (this.download.received >= this.offer.size) return this.acceptOffer(this.download.finish());
    this.send({receipt: {offer: this.offer.number, has: this.download.received}});
    this.onDownload();
  }

  acceptOffer(program) {
    this.slots.compile(this.offer.place, program, this.offer.patch);
    this.send({receipt: {offer: this.offer.number, has: this.offer.size}});
    this.endOffer();
  }

  endOffer() {
    this.offer = null;
    this.download = null;
    this.onDownload();
  }

  // pause gives the slots a moment to hand back their work, and the server to count it. The promise is of the link's
  // end, which doesn't depend on the server.
  pause() {
    return new Promise(resolve => {
      this.endPause = resolve;
      if (this.socket.readyState !== WebSocket.OPEN) return this.close();
      this.send({wish: {slots: 0}});
      this.impatience = setTimeout(() => this.close(), Link.pauseWithin);
    });
  }

  lose() {
    this.close();
    if (!this.endPause) this.onLost();
  }

  close() {
    clearTimeout(this.silence);
    clearTimeout(this.impatience);
    this.socket.onopen = this.socket.onmessage = this.socket.onclose = null;
    this.offer = null;
    this.download = null;
    this.slots.stopAll();
    this.socket.close();
    this.endPause?.();
  }
}
