#!/usr/bin/env node
// A preset backend on the library: racy-backend.js without the race. Requests may overlap freely.
//
//   node dspi-backend.js DSPI_PORT [LISTEN_PORT]
//   curl -X PUT localhost:3000/api/presets/vocal
import { createServer } from "node:http";
import { connect, Failure } from "dspi-optocam/dspi";

const [port, listenPort = "3000"] = process.argv.slice(2);
const dspi = await connect({ port });

async function answer({ method, url }) {
  const name = /^\/api\/presets\/([\w-]+)$/.exec(url)?.[1];
  if (method !== "PUT" || !name) return [404, { message: "Try PUT /api/presets/NAME." }];
  try {
    // The name comes from the network, so `namesOnly` keeps it from being read as a path.
    return [200, await dspi.apply(name, { namesOnly: true })];
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return [error.outcome === "invalid" ? 422 : 502, error];
  }
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request);
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
});
server.listen(Number(listenPort), "127.0.0.1", () => {
  console.log(`Listening on http://127.0.0.1:${server.address().port}`);
});
