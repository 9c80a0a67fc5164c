// Owners and clients that do not behave as this version's do.

import { once } from "node:events";
import { readdirSync } from "node:fs";
import { connect, createServer } from "node:net";
import { expect, it } from "vitest";
import { Channel, MAX_MESSAGE_LENGTH } from "../../../src/dspi/owner/channel.ts";
import type { ClientMessage, OwnerMessage } from "../../../src/dspi/owner/messages.ts";
import { resolvePort } from "../../../src/dspi/owner/port.ts";
import { socketPrefix } from "../../../src/dspi/owner/socket-path.ts";
import { rig } from "../rig.ts";

it("takes a message of 1 MiB, and closes only the connection that sends a longer one", async () => {
  const { dspi, sandbox, owners } = await rig();
  await dspi("status");
  const before = owners();
  const name = readdirSync(sandbox.path("locks")).find((file) => file.endsWith(".sock"))!;
  const question = '{"type":"status","n":1}';
  for (const tooLong of [
    `${question.padEnd(MAX_MESSAGE_LENGTH + 1)}\n`,
    " ".repeat(MAX_MESSAGE_LENGTH + 1),
  ]) {
    const socket = connect(sandbox.path("locks", name));
    const heard: string[] = [];
    new Channel<OwnerMessage, never>(socket, ({ type }) => type !== "heartbeat" && heard.push(type));
    socket.write(`${question.padEnd(MAX_MESSAGE_LENGTH)}\n`);
    await expect.poll(() => heard).toEqual(["hello", "result"]);
    socket.write(tooLong);
    await expect.poll(() => socket.destroyed).toBe(true);
    expect(heard).toHaveLength(2);
  }
  expect([(await dspi("status")).code, owners()]).toEqual([0, before]);
});

it("gives up on a frozen owner, which then runs nothing that was reported as not done", async () => {
  const { dspi, start, owners, events, control } = await rig({
    faults: [{ kind: "late", on: "PRESET_LOAD", ms: 50_000 }],
  });
  const begun = start(["apply", "vocal", "--timeout=55s", "--json"]);
  await expect.poll(() => events("fault")).toHaveLength(1);
  const waiting = start(["apply", "bass", "--json"]);
  await expect.poll(async () => (await dspi("owner", "status", "--json")).json.queue_depth).toBe(1);
  const [frozen] = owners();
  process.kill(frozen, "SIGSTOP");
  const late = [dspi("apply", "bass", "--json"), dspi("owner", "stop", "--json")];
  const answers = (await Promise.all([begun.finished, waiting.finished, ...late])).map(({ json }) => json);
  expect(answers.map(({ outcome }) => outcome)).toEqual(["uncertain", "busy", "busy", "busy"]);
  for (const { message } of answers) expect(message).toContain(`(process ${frozen}) is not responding`);
  expect(owners()).toEqual([frozen]);
  await control("heal");
  process.kill(frozen, "SIGCONT");
  expect((await dspi("status", "--json")).json.active_name).toBe("vocal");
  expect(events("load")).toHaveLength(1);
});

it("gives no job to an owner of another version, and replaces it once it is idle", async () => {
  const { dspi, sandbox, port } = await rig();
  const asked: ClientMessage[] = [];
  let isIdle = false;
  const older = createServer((socket) => {
    const channel: Channel<ClientMessage, OwnerMessage> = new Channel(socket, (message) => {
      asked.push(message);
      channel.send({ type: "result", n: message.n, result: { stopping: isIdle } });
      if (!isIdle) return;
      older.close();
      channel.flush();
      socket.end();
    });
    channel.send({ type: "hello", version: "0.0.1", baud: 115_200, pid: process.pid, isService: false });
  }).listen(sandbox.path("locks", `${socketPrefix(await resolvePort(port))}${process.pid}-old.sock`));
  await once(older, "listening");
  sandbox.defer(() => older.close());
  expect((await dspi("status", "--json")).json).toMatchObject({
    outcome: "busy",
    message: expect.stringContaining("is version 0.0.1"),
  });
  isIdle = true;
  expect((await dspi("status")).code).toBe(0);
  expect(asked).toMatchObject(Array(2).fill({ type: "stop", onlyIfIdle: true }));
});
