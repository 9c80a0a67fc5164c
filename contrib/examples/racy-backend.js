#!/usr/bin/env node
// A preset backend with the usual mistake, to practise on. Do not copy it: `dspi serve` is the sound one.
// It has no queue. Each HTTP request writes to the port at once and takes the next bytes that arrive as its
// reply, which works until two requests overlap.
//
//   node racy-backend.js SERIAL_PORT [LISTEN_PORT] [BAUD]
import { createServer } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import { SerialPort } from "serialport";

const [path, listenPort = "3000", baud = "115200"] = process.argv.slice(2);
if (!path) {
  console.error("Usage: node racy-backend.js SERIAL_PORT [LISTEN_PORT] [BAUD]");
  process.exit(1);
}

const [SET, GET] = [1, 2];
const PAGED = { directory: 0x0215, name: 0x0213, active: 0x0214, load: [SET, 0x0211] };
const FLAT = { directory: 0x95, name: 0x93, active: 0x9a, load: [GET, 0x91] };

function frame(type, code, value, length) {
  const body = Buffer.of(type, code, value, 0, 0, code >> 8, length, 0);
  let crc = 0xffff;
  for (const byte of body) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return Buffer.of(0xa5, ...body, crc, crc >> 8);
}

const port = new SerialPort({ path, baudRate: Number(baud) }).setMaxListeners(0);
// Bytes that nobody is waiting for are thrown away.
port.resume();

/** The bug is here: nothing says that the next bytes answer this request. */
function ask(type, code, value = 0, length = 0) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("The device did not answer.")), 1500);
    port.once("data", (bytes) => {
      clearTimeout(timer);
      resolve({ status: bytes[2], payload: bytes.subarray(5, -2) });
    });
    port.write(frame(type, code, value, length));
  });
}

const commands = (await ask(GET, 0x0110, 0, 16)).status === 0 ? PAGED : FLAT;
// Loading an empty slot removes the crossovers, so even a confused request keeps to the occupied ones.
const occupied = (await ask(GET, commands.directory, 0, 7)).payload.readUInt16LE();
const slots = [...Array(10).keys()].filter((slot) => (occupied >> slot) & 1);

const nameOf = async (slot) => (await ask(GET, commands.name, slot, 32)).payload.toString().split("\0")[0];

async function apply(preset) {
  for (const slot of slots) {
    if ((await nameOf(slot)).toLowerCase() !== preset.toLowerCase()) continue;
    await ask(...commands.load, slot);
    await delay(100);
    const [active] = (await ask(GET, commands.active, 0, 1)).payload;
    if (active === slot) return [200, { outcome: "ok", preset: await nameOf(slot), slot: slot + 1 }];
    return [502, { outcome: "failed", message: `${preset} did not become active.` }];
  }
  return [404, { outcome: "invalid", message: `No preset is called ${preset}.` }];
}

async function route({ method, url }) {
  const name = /^\/api\/presets\/([^/?]+)/.exec(url)?.[1];
  if (method === "PUT" && name) return apply(decodeURIComponent(name));
  return [404, { outcome: "invalid", message: "Use PUT /api/presets/:name." }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await route(request).catch(({ message }) => [504, { outcome: "timeout", message }]);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}).listen(Number(listenPort), "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
