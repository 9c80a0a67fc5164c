import { once } from "node:events";
import { connect } from "node:net";
import { expect, it } from "vitest";
import { dspiSandbox, frame, getFrame } from "../rig.ts";

/** `dspi sim --check` on a port of its own choosing, which becomes DSPI_PORT. */
async function simulate(box: ReturnType<typeof dspiSandbox>, ...args: string[]) {
  const sim = box.start(["sim", "--listen=0", "--check", "--json", "--no-audio", ...args]);
  await expect.poll(sim.stdout).toContain("\n");
  const { port } = JSON.parse(sim.stdout());
  expect(port).toMatch(/^tcp:\/\/127\.0\.0\.1:\d+$/);
  box.sandbox.env.DSPI_PORT = port;
  return {
    open: () => connect(Number(new URL(port).port), "127.0.0.1"),
    async stop() {
      sim.child.kill("SIGTERM");
      const { code, lines } = await sim.finished;
      return { code, ...lines.at(-1) };
    },
  };
}

it("passes a correct host, whatever faults the device has, and serves one client at a time", async () => {
  const box = dspiSandbox();
  const { open, stop } = await simulate(box, "--fault", "late,on=PRESET_NAME", "damaged,on=PRESET_LOAD");
  expect((await box.dspi("apply", "vocal")).code).toBe(0);
  expect(String(Buffer.concat(await open().toArray()))).toContain("already in use");
  expect(await stop()).toMatchObject({ code: 0, outcome: "ok", overlaps: 0, damaged: 0, hazards: 0 });
});

it.each([
  ["overlaps", [frame("probe"), frame("probe")]],
  ["damaged", [frame("probe").subarray(0, -1), Buffer.of(0)]],
  ["hazards", [getFrame(0x0550)]],
])("exits with 3 for %s", async (total, frames) => {
  const { open, stop } = await simulate(dspiSandbox(), "--dialect=flat");
  const socket = open();
  socket.write(Buffer.concat(frames));
  while (socket.bytesRead < (total === "overlaps" ? 14 : 7)) await once(socket, "data");
  socket.destroy();
  expect(await stop()).toMatchObject({ code: 3, overlaps: 0, damaged: 0, hazards: 0, [total]: 1 });
});

it("starts from preset files, and from a backup of those", async () => {
  const box = dspiSandbox();
  const { dspi, sandbox } = box;
  const files = ["day", "night"].map((name, index) =>
    sandbox.write(`${name}.txt`, `Preamp: -${index + 4} dB\n`),
  );
  const expectSlots = async (preamp: string) => {
    const { slots } = (await dspi("presets", "--json")).json;
    expect(slots.filter(({ occupied }: any) => occupied).map(({ name }: any) => name)).toEqual([
      "day",
      "night",
    ]);
    expect((await dspi("get", "input.1.preamp")).stdout).toContain(preamp);
  };
  const first = await simulate(box, "--unpaced", "--slots", ...files);
  await expectSlots("-4");
  await dspi("startup", "night");
  expect((await dspi("backup", "saved")).code).toBe(0);
  await first.stop();
  await simulate(box, "--unpaced", "--slots=saved");
  await expectSlots("-5");
  expect((await dspi("sim", "--listen=0", "--slots", ...Array(11).fill(files[0]))).stderr).toContain(
    "up to 10",
  );
  expect((await dspi("sim", "--listen=0", "--slots=none.txt")).code).toBe(1);
});

it("has dropouts with --dropouts", async () => {
  const box = dspiSandbox();
  await simulate(box, "--dropouts=50ms");
  const gaps = async () => (await box.dspi("raw", "spdif_tx_stats", "--json")).json.arguments.usb_gaps;
  await expect.poll(gaps).toBeGreaterThan(1);
});
