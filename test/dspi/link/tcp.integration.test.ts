import { once } from "node:events";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { expect, it } from "vitest";
import type { SimulatorOptions } from "../../../src/dspi/sim/simulator.ts";
import { listen } from "../../support/daemon.ts";
import { freePort } from "../../support/sandbox.ts";
import { refusingPort } from "../../support/test-servers.ts";
import { dspiSandbox, frame, rig } from "../rig.ts";
import { linkContract } from "./contract.ts";

/** Asks the kernel, because a trial connection would take the bridge's one place. */
function isListeningOn(port: number, pid: number): boolean {
  const row = new RegExp(`:${port.toString(16).padStart(4, "0")} 0*:0000 0A(?: +\\S+){5} +(\\d+)`, "i");
  const inode = row.exec(readFileSync("/proc/net/tcp", "utf8"))?.[1];
  return readdirSync(`/proc/${pid}/fd`).some(
    (fd) => readlinkSync(`/proc/${pid}/fd/${fd}`) === `socket:[${inode}]`,
  );
}

/** ser2net in front of the simulator, behind a relay that can drop the connection inside a frame. */
async function bridgeRig(options: SimulatorOptions = {}, { kickOldUser = true } = {}) {
  const bench = await rig(options);
  const { sandbox } = bench;
  const bridgePort = await freePort();
  const config = sandbox.write(
    "ser2net.yaml",
    `connection: &dspi
  accepter: tcp(nodelay),127.0.0.1,${bridgePort}
  connector: serialdev(nouucplock),${bench.port},115200n81,local
  options:
    chardelay: false
    kickolduser: ${kickOldUser}
`,
  );
  const { child } = sandbox.start(["ser2net", "-n", "-c", config]);
  await expect.poll(() => isListeningOn(bridgePort, child.pid!)).toBe(true);

  const cut: { when?: (direction: string, bytes: Buffer) => boolean } = {};
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: bridgePort, noDelay: true });
    const pass = (direction: string, from: Socket, to: Socket) =>
      from
        .on("data", (bytes) => {
          if (!cut.when?.(direction, bytes)) return to.write(bytes);
          cut.when = undefined;
          to.end(bytes.subarray(0, 5));
          from.destroy();
        })
        .on("error", () => {})
        .on("close", () => to.end());
    pass("tx", near, far);
    pass("rx", far, near);
  });
  sandbox.defer(() => relay.close());
  sandbox.env.DSPI_PORT = `tcp://127.0.0.1:${await listen(relay)}`;
  return { ...bench, cut, bridgePort };
}

linkContract("ser2net", bridgeRig);

it("recovers from a connection dropped inside a request or a reply", async () => {
  const { dspi, cut, memory } = await bridgeRig();
  await dspi("status");
  cut.when = (direction, bytes) => direction === "rx" && bytes.length > 5;
  expect((await dspi("apply", "vocal", "--json")).json.outcome).toBe("disconnected");
  cut.when = (direction, bytes) => direction === "tx" && bytes[1] === 0x01;
  expect([(await dspi("apply", "vocal", "--json")).json.outcome, memory.active]).toEqual(["uncertain", 0]);
  expect([(await dspi("apply", "bass")).code, memory.active]).toEqual([0, 2]);
});

it("says so when no bridge is listening", async () => {
  const result = await dspiSandbox().dspi("status", "--port", `tcp://127.0.0.1:${await refusingPort()}`);
  expect([result.code, result.stderr]).toEqual([2, expect.stringContaining("ECONNREFUSED")]);
});

it("is busy while another program has the bridge's port, and unreachable while the bridge has no device", async () => {
  const { dspi, bridgePort, control, events } = await bridgeRig({}, { kickOldUser: false });
  const status = async () => (await dspi("status", "--json", `--port=tcp://127.0.0.1:${bridgePort}`)).json;
  const other = connect(bridgePort, "127.0.0.1").resume();
  other.write(frame("probe"));
  await expect.poll(() => events("request")).toHaveLength(1);
  for (let round = 0; round < 5; round++)
    expect(await status()).toMatchObject({
      outcome: "busy",
      message: expect.stringContaining("already in use"),
    });
  await once(other.end(), "close");
  await control("unplug");
  await expect
    .poll(status)
    .toMatchObject({ outcome: "unreachable", message: expect.stringContaining("cannot open") });
});
