import { expect, it } from "vitest";
import { encodeRequest, NO_BYTES } from "../../../src/dspi/protocol/frames.ts";
import { dspiSandbox, frame } from "../rig.ts";

const [PROBE, REPLY] = [frame("probe"), frame("probe-reply-paged")];

it("decodes hex on the command line", async () => {
  const { dspi } = dspiSandbox();
  const { stdout } = await dspi("decode", ..."A5 01 D2 00 00 00 00 04 00 00 00 A0 C1 CF 6D".split(" "));
  expect(stdout).toMatch(/^tx SET_MASTER_VOLUME master-volume=-20dB\n {4}a5 01 d2 .*No faults/s);
});

it("finds the next good frame after damage, and fails only with --check", async () => {
  const { sandbox, dspi } = dspiSandbox();
  const input = Buffer.concat([Buffer.from("login: "), PROBE, REPLY.subarray(0, 9), PROBE, REPLY]);
  const { code, lines } = await sandbox.run(["dspi", "decode", "--json"], { input });
  expect([code, lines.map(({ kind }) => kind)]).toEqual([
    0,
    ["noise", "request", "bad_crc", "request", "reply"],
  ]);
  const checked = await dspi("decode", sandbox.write("uart.bin", input), "--summary", "--check", "--json");
  expect([checked.code, checked.json]).toMatchObject([
    3,
    { findings: { noise: 1, cut: 1 }, cause: "wiring" },
  ]);
});

it("counts a paged command's GETs and SETs together", async () => {
  const frames = (["get", "get", "set"] as const).map((type) =>
    encodeRequest({ type, code: 0x0940, value: 0, length: 0, payload: NO_BYTES }).toString("hex"),
  );
  const { json } = await dspiSandbox().dspi("decode", ...frames, "--summary", "--json");
  expect(json.commands).toEqual({ "MEAS.SIGGEN_CONFIG": 3 });
});

it("decodes the output of --trace", async () => {
  const { sandbox, dspi } = dspiSandbox();
  const { stderr } = await dspi("apply", "vocal", "--port=sim", "--trace", "--id=pasted");
  const { lines } = await sandbox.run(["dspi", "decode", "--json", "--command=0211"], { input: stderr });
  expect(lines).toMatchObject([{ request_id: "pasted", arguments: { slot: 2 } }, { status: "OK" }]);
});

it.each([
  [["missing.cap"], /Cannot read missing.cap/],
  [["."], /Cannot read \./],
  [["notes.txt"], /no hex in notes.txt/],
  [["a5", "0g"], /"0g", which is not hex/],
  [["--command=nonsense"], /raw --list/],
])("explains %j", async (args, message) => {
  const { sandbox, dspi } = dspiSandbox();
  sandbox.write("notes.txt", "Nothing to see here\n");
  const { code, stderr } = await dspi("decode", ...args);
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
});
