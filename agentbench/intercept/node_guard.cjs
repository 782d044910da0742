// Node loads this before any program that a case starts, since its `fetch` ignores the proxy variables.
// Plain HTTP is diverted to agentbench's loopback server. Any other connection needs `allow_hosts`.
"use strict";
const net = require("node:net");

const { server, authorization, allow, modelHosts, isServing } = JSON.parse(process.env.AGENTBENCH_NODE_GUARD || "{}");
const connect = net.Socket.prototype.connect;
const HTTP_CLIENTS = /undici|node:_http_agent/;

function isAllowed(host, port) {
  const name = host.toLowerCase().replace(/\.$/, "");
  if (new RegExp(`^(${modelHosts})$`).test(name)) return false;
  return allow.some(([pattern, only]) => new RegExp(`^(${pattern})$`).test(name) && (!only || only === port));
}

function isCalledByHttpClient() {
  const { stackTraceLimit, prepareStackTrace } = Error;
  Object.assign(Error, { stackTraceLimit: 12, prepareStackTrace: undefined });
  const { stack } = new Error();
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  return HTTP_CLIENTS.test(stack);
}

function head(method, authority) {
  return `${method} ${authority} HTTP/1.1\r\nproxy-authorization: ${authorization}\r\n\r\n`;
}

// The socket fails only once the server has taken note, so that the case cannot end first.
function refuse(socket, authority) {
  const error = new Error(`the offline guard refused a connection to ${authority}`);
  const report = connect.call(new net.Socket(), server);
  report.on("error", () => {}).on("close", () => socket.destroy(Object.assign(error, { code: "ECONNREFUSED" })));
  report.resume().write(head("REFUSED", authority));
  report.once("data", () => report.destroy());
  socket.connecting = true;
  return socket;
}

function guardedConnect(...given) {
  const args = Array.isArray(given[0]) ? given[0] : given; // Node's own callers pass one array.
  const byPosition = { port: args[0], host: typeof args[1] === "string" ? args[1] : undefined };
  const options = typeof args[0] === "object" && args[0] ? args[0] : byPosition;
  const [host, port] = [options.host || "localhost", Number(options.port)];
  const isLocalPipe = options.path || Number.isNaN(port);
  if (isLocalPipe || (host === server.host && port === server.port)) return connect.apply(this, given);

  const authority = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  if (!this.encrypted && (isServing || !isAllowed(host, port)) && isCalledByHttpClient()) {
    connect.call(this, server, args.find((arg) => typeof arg === "function"));
    this.write(head("DIVERT", authority));
    return this;
  }
  return isAllowed(host, port) ? connect.apply(this, given) : refuse(this, authority);
}

if (server) net.Socket.prototype.connect = guardedConnect;
