// A preload that keeps a process on loopback. It binds every server to 127.0.0.1 and prints its address, and it ends
// the process if that tries to connect to another host.
import { writeSync } from "node:fs";
import { Server, Socket } from "node:net";

// Giving listen() a host would make it asynchronous, and the conformance suite
// reads its port at once. This is the step of listen() that binds.
const bind = Server.prototype._listen2;
if (typeof bind !== "function") {
  throw new Error("this version of Node cannot be kept on loopback");
}

Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  this.once("listening", () => {
    const { address, port } = this.address();
    console.log(`listening on ${address}:${port}`);
  });
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};

const connect = Socket.prototype.connect;

// fetch, http and tls all connect through this method, before any name is looked up.
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat(); // net.connect() passes its arguments on as one array.
  const host = typeof second === "string" ? second : first?.host;
  if (host && !["127.0.0.1", "::1", "localhost"].includes(host)) {
    // An exception would not do: exporters of traces swallow theirs, and the test would pass.
    writeSync(2, `refused a connection to ${host}\n`);
    process.exit(1);
  }
  return connect.apply(this, args);
};
