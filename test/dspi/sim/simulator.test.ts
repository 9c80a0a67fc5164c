import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { RP2040 } from "../../../src/dspi/protocol/chips.ts";
import { FrameParser } from "../../../src/dspi/protocol/parser.ts";
import type { SimulatorOptions } from "../../../src/dspi/sim/simulator.ts";
import { DIALECTS, dspiSandbox, frame, watchedSimulator } from "../rig.ts";

/** The simulator's UART, spoken to in literal bytes. */
function line(options: SimulatorOptions) {
  const watched = watchedSimulator(options);
  const heard: Buffer[] = [];
  const parser = new FrameParser((_, bytes) => heard.push(bytes));
  watched.simulator.uart.on("sent", (bytes) => parser.push(bytes));
  const send = (...parts: (string | Buffer)[]) =>
    watched.simulator.uart.receive(
      Buffer.concat(parts.map((part) => (typeof part === "string" ? frame(part) : part))),
    );
  const next = async () => {
    await expect.poll(() => heard.length, { interval: 1 }).toBeGreaterThan(0);
    return heard.shift()!;
  };
  const ask = (...parts: (string | Buffer)[]) => {
    send(...parts);
    return next();
  };
  return { ...watched, heard, send, next, ask };
}

describe.each(DIALECTS)("%s firmware", (dialect) => {
  it("gives the reference's replies", async () => {
    const { ask } = line({ dialect, chip: dialect === "flat" ? RP2040 : undefined, audio: false });
    const accepted = dialect === "flat" ? "flat-preset-accepted" : "set-ok";
    const conversation = [
      ["probe", `probe-reply-${dialect}`],
      [`${dialect}-get-bulk-header`, `${dialect}-bulk-header-reply`],
      [`${dialect}-get-master-volume`, "master-volume-reply"],
      [`${dialect}-set-band`, "set-ok"],
      dialect === "flat"
        ? ["flat-get-band-freq", "flat-band-freq-reply"]
        : ["paged-get-band", "paged-band-reply"],
      [`${dialect}-preset-save`, accepted],
      [`${dialect}-get-active`, "active-reply"],
      [`${dialect}-set-preset-name`, "set-ok"],
      [`${dialect}-get-preset-name`, "name-reply"],
      [`${dialect}-set-uart-config`, `set-blocked-${dialect}`],
      dialect === "flat"
        ? ["flat-preset-load-bad-slot", "flat-preset-bad-slot"]
        : ["probe-without-page", "get-unknown"],
    ];
    for (const [request, reply] of conversation) expect(await ask(request), request).toEqual(frame(reply));
  });

  it("gives the old slot during the fade", async () => {
    const { send, next, memory } = line({ dialect });
    send(`${dialect}-preset-load`, `${dialect}-get-active`);
    await next();
    expect((await next())[5]).toBe(0);
    await expect.poll(() => memory.active).toBe(3);
  });

  it("loads before it acknowledges when no audio plays", async () => {
    const { send, next } = line({ dialect, audio: false });
    send(`${dialect}-preset-load`, `${dialect}-get-active`);
    await next();
    expect(await next()).toEqual(frame("active-reply"));
  });
});

it("answers a bad CRC, and loses a frame that follows a stray sync byte", async () => {
  const { ask } = line({});
  const damaged = frame("probe");
  damaged[3] ^= 1;
  expect(await ask(damaged)).toEqual(frame("get-crc-error"));
  expect(await ask(Buffer.of(0xa5), "probe", "paged-get-master-volume")).toEqual(
    frame("master-volume-reply"),
  );
});

it("lets a half frame swallow the next one, until 100 ms have passed", async () => {
  const { ask, send } = line({});
  const half = frame("probe").subarray(0, 5);
  expect(await ask(half, "probe")).toEqual(frame("get-crc-error"));
  send(half);
  await delay(130);
  expect(await ask("probe")).toEqual(frame("probe-reply-paged"));
});

it("answers early requests in order, and loses what overflows the ring", async () => {
  const { send, heard, events } = line({ faults: [{ kind: "stall", ms: 100 }] });
  send(...Array(40).fill("paged-get-master-volume"));
  // The first request, and the 23 that fit in 255 bytes.
  await expect.poll(() => heard.length).toBe(24);
  expect(events("damaged")).toHaveLength(39 * 11 - 255);
  expect(events("overlap")).toHaveLength(23);
});

it("keeps only 32 bytes of what arrives during a flash write", async () => {
  const { send, heard, events } = line({ audio: false });
  send("paged-preset-load", ...Array(4).fill("paged-get-active"));
  await expect.poll(() => heard.length).toBe(3);
  expect(events("damaged")).toHaveLength(44 - 32);
});

it("takes no less than the wire time", async () => {
  const { ask } = line({ dialect: "flat", baud: 921_600 });
  const start = performance.now();
  expect(await ask("flat-get-all-params")).toHaveLength(5944 + 7);
  expect(performance.now() - start).toBeGreaterThan(((11 + 5951) * 10) / 921.6);
});

it("announces changes and loads once notifications are on", async () => {
  const { ask, next } = line({ notify: true, audio: false });
  await ask("paged-set-user-volume");
  expect((await next()).subarray(5, -2).toString("hex")).toBe("020200018c12040008000000000048c1");
  await ask("paged-set-band");
  expect(await next()).toEqual(frame("notify-band"));
  await ask("paged-preset-load");
  expect([await next(), await next()]).toEqual([
    frame("notify-preset-loaded"),
    frame("notify-bulk-invalidated"),
  ]);
});

it("serves another program through `dspi sim`, at an awkward path", async () => {
  const { sandbox, start, dspi } = dspiSandbox();
  const link = sandbox.path("my dspi, (é):'1'");
  const record = sandbox.path("record");
  const sim = start([
    "sim",
    "--link",
    link,
    "--dialect",
    "flat",
    "--fault",
    "corrupt,on=get_dir",
    "--record",
    record,
  ]);
  await expect.poll(sim.stdout).toContain("ready");
  expect((await dspi("apply", "bass", "--port", link)).code).toBe(0);
  expect((await dspi("owner", "status", "--port", link, "--json")).json.faults.timeout).toBe(1);
  expect((await sandbox.run(["cat", record])).lines).toContainEqual(
    expect.objectContaining({ event: "load", slot: 3 }),
  );
  sim.child.kill("SIGINT");
  expect((await sim.finished).code).toBe(0);
  expect((await dspi("status", "--port", link)).code).toBe(2);
});

it("will not put its pseudo-terminal over a file", async () => {
  const { sandbox, dspi } = dspiSandbox();
  const file = sandbox.write("notes", "keep me");
  expect((await dspi("sim", "--link", file)).code).toBe(1);
  expect((await sandbox.run(["cat", file])).stdout).toBe("keep me");
});
