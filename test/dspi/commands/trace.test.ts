import { statSync } from "node:fs";
import { expect, it } from "vitest";
import { jobsWithId, readLog } from "../../../src/dspi/capture/read/past-requests.ts";
import { TraceLog, traceLogFiles } from "../../../src/dspi/owner/server/trace-log.ts";
import { dspiSandbox, rig, setEnvForTest } from "../rig.ts";

async function savingSimulator(...faults: string[]) {
  const box = dspiSandbox();
  box.sandbox.env.DSPI_PORT = box.sandbox.path("dspi");
  const sim = box.start([
    "sim",
    "--link=dspi",
    "--save=sim.cap",
    ...faults.map((fault) => `--fault=${fault}`),
  ]);
  await expect.poll(sim.stdout).toContain("ready");
  return box;
}

it("lists and shows requests after the owner and the device have gone", async () => {
  const { dspi, control } = await rig();
  expect((await dspi("trace")).stdout).toContain("No requests");
  await dspi("apply", "vocal", "--id=first");
  await dspi("apply", "nope", "--id=first2");
  await dspi("owner", "stop");
  await control("unplug");
  expect((await dspi("trace", "--json")).json.requests).toMatchObject([
    { request_id: "first", result: "ok" },
    { request_id: "first2", result: "invalid" },
  ]);
  const [job, ...others] = (await dspi("trace", "first", "--json")).json.jobs;
  expect(others).toEqual([]);
  expect(new Set(job.events.map(({ layer }: any) => layer))).toEqual(new Set(["cli", "queue", "serial"]));
  const total = Object.values<number>(job.stages_ms).reduce((sum, ms) => sum + ms);
  expect(total).toBe(Date.parse(job.events.at(-1).ts) - Date.parse(job.ts));
  expect((await dspi("trace", "first")).stdout).toMatch(
    /PRESET_LOAD slot=2\n +a5 01 11 01 00 00 02 00 00 37 d2/,
  );
  expect((await dspi("trace", "last")).stdout).toMatch(/^first2: .* invalid/);
  expect((await dspi("trace", "firs")).code).toBe(1);
});

it("marks the first byte that differs, among requests that are all alike", async () => {
  const { dspi } = await savingSimulator("damaged,on=DIRECTORY,after=1");
  for (const id of ["before", "hit", "after"]) await dspi("status", "--id", id);
  for (const id of ["before", "after"])
    expect((await dspi("trace", id, "--capture=sim.cap")).stdout).toContain("each as it was written");
  const { code, json } = await dspi("trace", "hit", "--capture=sim.cap", "--json");
  const different = json.jobs[0].compared.filter(({ differs_at }: any) => differs_at !== undefined);
  expect([code, different]).toMatchObject([3, [{ command: "STORE.DIRECTORY", differs_at: 10 }]]);
  expect((await dspi("trace", "hit", "--capture=sim.cap")).stdout).toMatch(/ b3 17\n +\^\^ offset 10/);
});

it("tells a frame that never arrived from its retry", async () => {
  const { dspi, sandbox } = await savingSimulator("dropped,on=SERIAL");
  await dspi("status", "--id=lost");
  const { compared } = (await dspi("trace", "lost", "--capture=sim.cap", "--json")).json.jobs[0];
  const serials = compared.filter(({ command }: any) => command === "SYS.SERIAL");
  expect(serials.map(({ arrived }: any) => arrived)).toEqual(["", serials[1].written]);
  sandbox.write("old.cap", `dspi-capture 1 tap\n2020-01-01T00:00:00Z a ${compared[0].written}\n`);
  expect((await dspi("trace", "lost", "--capture=old.cap")).stderr).toContain(
    "no bytes for the device from the time",
  );
  sandbox.write("untimed.hex", compared.map(({ written }: any) => written).join("\n"));
  expect((await dspi("trace", "lost", "--capture=untimed.hex")).code).toBe(0);
});

it("shows a merged request with the frames of the load that it shared", async () => {
  const { dspi, sandbox } = dspiSandbox();
  const lines = [
    "cli request_id=a event=received",
    "cli request_id=b event=received",
    "serial request_id=a event=response status=OK bytes=a5810000004c2f",
    "queue request_id=a event=started",
    "queue request_id=b event=merged merged_into=a",
    "serial request_id=a event=written command=STORE.PRESET_LOAD bytes=a5011101000002000037d2",
  ];
  sandbox.write(
    ".local/state/dspi/trace.log",
    lines.map((line) => `2027-01-03T10:00:00.000Z ${line}\n`).join(""),
  );
  expect((await dspi("trace", "b", "--json")).json.jobs).toMatchObject([
    { result: "unfinished", events: [{ event: "received" }, { event: "merged" }, { event: "written" }] },
  ]);
});

it("keeps the log within two files of 4 MiB", () => {
  setEnvForTest("XDG_STATE_HOME", dspiSandbox().sandbox.path("state"));
  const log = new TraceLog();
  for (let index = 0; index < 12_000; index++)
    log.add(`2027-01-03T10:00:00.000Z cli request_id=n${index}. event=received job=${"é".repeat(500)}`);
  log.flush();
  for (const file of traceLogFiles()) expect(statSync(file).size).toBeLessThanOrEqual(4 << 20);
  const lines = readLog(traceLogFiles());
  expect(["n0.", "n9000.", "n11999."].map((id) => jobsWithId(lines, id).length)).toEqual([0, 1, 1]);
});
