// Wireshark's tshark reads what we write, and we read what it and sigrok-cli write.
import { expect, it } from "vitest";
import { allCommands, commandName } from "../../../src/dspi/protocol/commands/catalog.ts";
import { encodeRequest, NO_BYTES } from "../../../src/dspi/protocol/frames.ts";
import { dspiSandbox, frame } from "../rig.ts";

const [PROBE, REPLY] = [frame("probe"), frame("probe-reply-paged")];

async function wireshark() {
  const box = dspiSandbox();
  box.sandbox.write("dspi.lua", (await box.dspi("dissector")).stdout);
  const fields = async (file: string, ...names: string[]) => {
    const args = [
      "-X",
      "lua_script:dspi.lua",
      "-r",
      file,
      "-T",
      "fields",
      ...names.flatMap((name) => ["-e", name]),
    ];
    const { stdout, stderr, code } = await box.sandbox.run(["tshark", ...args]);
    expect([code, stderr]).toEqual([0, expect.not.stringContaining("Lua")]);
    return stdout
      .replace(/\n$/, "")
      .split("\n")
      .map((line) => line.split("\t"));
  };
  return { ...box, fields };
}

it("shows tshark each frame's time, direction, name and finding, and reads the file that it saves", async () => {
  const { dspi, sandbox, fields } = await wireshark();
  const lines = [
    `00.000001Z tx ${PROBE.toString("hex")} one`,
    `00.002000Z tx ${PROBE.toString("hex")} two`,
    `00.003000Z rx ${REPLY.toString("hex")}`,
    "00.004000Z rx 0102",
    "02.000000Z end",
  ];
  sandbox.write(
    "race.cap",
    `dspi-capture 1 sim\n${lines.map((line) => `2027-01-01T00:00:${line}\n`).join("")}`,
  );
  await dspi("decode", "race.cap", "--pcapng=race.pcapng");
  const names = [
    "frame.time_epoch",
    "frame.packet_flags_direction",
    "dspi.command",
    "dspi.request_id",
    "dspi.finding",
    "_ws.lua.error",
  ];
  expect(await fields("race.pcapng", ...names)).toEqual([
    ["1798761600.000001000", "0x00000002", "SYS.PROTOCOL_INFO", "one", "", ""],
    ["1798761600.002000000", "0x00000002", "SYS.PROTOCOL_INFO", "two", "overlap", ""],
    ["1798761600.003000000", "0x00000001", "SYS.PROTOCOL_INFO", "one", "", ""],
    ["1798761600.004000000", "0x00000001", "", "", "noise", ""],
    ["1798761602.000000000", "0x00000002", "", "two", "no_reply", ""],
  ]);
  const { lines: original } = await dspi("decode", "race.cap", "--json");
  for (const format of ["pcapng", "pcap", "nsecpcap"]) {
    await sandbox.run(["tshark", "-r", "race.pcapng", "-F", format, "-w", format]);
    // A pcap file has no comments, and so no IDs.
    const expected = format === "pcapng" ? original : original.map(({ request_id, ...rest }) => rest);
    expect((await dspi("decode", format, "--json")).lines).toEqual(expected);
  }
});

it("names every command as dspi does", async () => {
  const { dspi, sandbox, fields } = await wireshark();
  const requests = [...allCommands(), { type: "get" as const, code: 0x7777 }];
  sandbox.write(
    "all.bin",
    Buffer.concat(
      requests.map(({ type, code }) => encodeRequest({ type, code, value: 0, length: 0, payload: NO_BYTES })),
    ),
  );
  await dspi("decode", "all.bin", "--pcapng=all.pcapng");
  expect((await fields("all.pcapng", "dspi.command")).flat()).toEqual(requests.map(commandName));
});

it("reads sigrok's UART decoder in each of its outputs, and names its session file", async () => {
  const { dspi, sandbox } = dspiSandbox();
  // Ten samples to a bit, at 100000 baud. The wire that is not `channel` stays high.
  const samples = (bytes: Buffer, channel: number) =>
    [...bytes].flatMap((byte) =>
      Array.from(
        { length: 100 },
        (_, at) => ((((0x200 | (byte << 1)) >> (at / 10)) & 1) << channel) | (2 >> channel),
      ),
    );
  const idle = Array(500).fill(3);
  const exchange = [...idle, ...samples(PROBE, 0), ...idle, ...samples(REPLY, 1), ...idle];
  sandbox.write("samples", Buffer.from([...exchange, ...exchange]));
  await sandbox.run([
    "sigrok-cli",
    "-I",
    "binary:numchannels=2:samplerate=1000000",
    "-i",
    "samples",
    "-o",
    "a.sr",
  ]);
  const one = "-P uart:rx=0:tx=1:baudrate=100000";
  const two = "-P uart:rx=0:baudrate=100000 -P uart:rx=1:baudrate=100000";
  for (const [options, latency] of [
    [`${one} -A uart=rx-data:tx-data --protocol-decoder-jsontrace`, 2.8],
    [`${two} --protocol-decoder-jsontrace`, 2.8],
    [`${two} --protocol-decoder-samplenum`, 2.8],
    [one, undefined],
  ] as const) {
    const { stdout } = await sandbox.run(["sigrok-cli", "-i", "a.sr", ...options.split(" ")]);
    const { lines } = await sandbox.run(["dspi", "decode", "--json", "--sample-rate=1MHz"], {
      input: stdout,
    });
    const pair = [
      ["tx", PROBE.toString("hex"), undefined, undefined],
      ["rx", REPLY.toString("hex"), latency, undefined],
    ];
    expect(
      lines.map(({ direction, hex, latency_ms, finding }) => [direction, hex, latency_ms, finding]),
      options,
    ).toEqual([...pair, ...pair]);
  }
  const { code, stderr } = await dspi("decode", "a.sr");
  expect([code, stderr]).toEqual([1, expect.stringMatching(/sigrok session.*sigrok-cli -i a.sr/s)]);
});
