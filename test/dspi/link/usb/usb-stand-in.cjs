// Preloaded into the built commands in place of the `usb` package. Each call goes to a simulated device in the test.
const Module = require("node:module");
const { connect } = require("node:net");
const { createInterface } = require("node:readline");

const waiting = new Map();
let socket;
let calls = 0;

function call(serial, method, args) {
  if (!socket) {
    socket = connect(process.env.TEST_USB_BUS);
    createInterface(socket).on("line", (line) => {
      const { n, result, hex, error } = JSON.parse(line);
      const { resolve, reject } = waiting.get(n);
      waiting.delete(n);
      if (error) reject(new Error(error));
      else
        resolve(
          hex === undefined
            ? result
            : { status: "ok", data: new DataView(Uint8Array.from(Buffer.from(hex, "hex")).buffer) },
        );
    });
  }
  const n = calls++;
  socket.write(
    `${JSON.stringify({ n, serial, method, args: args.map((arg) => (arg instanceof Uint8Array ? [...arg] : arg)) })}\n`,
  );
  return new Promise((resolve, reject) => waiting.set(n, { resolve, reject }));
}

const METHODS =
  "open close claimInterface releaseInterface controlTransferIn controlTransferOut transferIn".split(" ");

const withMethods = (device) =>
  Object.assign(
    device,
    Object.fromEntries(
      METHODS.map((method) => [method, (...args) => call(device.serialNumber, method, args)]),
    ),
  );

const usb = { getDevices: async () => (await call(undefined, "getDevices", [])).map(withMethods) };

const load = Module._load;
Module._load = (name, ...rest) => (name === "usb" ? { usb } : load(name, ...rest));
