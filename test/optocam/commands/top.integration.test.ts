// `optocam top` in a real terminal of 80 x 24.
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { realJpeg } from "../../support/real-jpeg.ts";
import { openTerminal } from "../../support/terminal.ts";
import { QUEUE, Rig } from "../rig.ts";

/** A camera with two dead letters and two stuck entries, of which the first has a malformed state. */
async function incident() {
  const rig = await Rig.withRedis();
  for (const name of ["gone-1", "gone-2\x1b[2J"]) await rig.xadd(name, rig.path("photos/absent.jpg"));
  await rig.optocam("sync");
  for (const name of ["stuck-1", "stuck-2"]) await rig.xadd(name, rig.photo(`${name}.jpg`));
  const [first] = await rig.abandon("crashed", 2);
  await rig.db.hset(`{${QUEUE}}:entries`, first, "{");
  return { rig, ...(await openTerminal(rig)) };
}

it("traces, reclaims and retries what the cursor is on, among 1,000 cameras", async () => {
  const { rig, start, press, shows, screen, endsRestored } = await incident();
  const ids = Array.from({ length: 999 }, (_, n) => n.toString(16).padStart(6, "0").padEnd(16, "0"));
  const listed = ids.map((id) => {
    const camera = {
      id,
      name: "a-camera-with-quite-a-long-name",
      stream: `${QUEUE}:${id}`,
      group: "pi-zero",
    };
    return [id, JSON.stringify(camera)];
  });
  await rig.db.hset(`{${QUEUE}}:cameras`, Object.fromEntries(listed));
  await rig.db.hset(`{${QUEUE}:${ids[500]}}:meta`, "seen", 1);
  await start("optocam top");
  await shows(
    /CAMERAS 1\/1000.*\n> .*-0001f4 .* silent\s*\n {2}cam-[\s\S]*STUCK ENTRIES 2[\s\S]*DEAD LETTERS 2/,
  );
  expect(await screen()).toMatch(/^optocam top[\s\S]*gone-2\\\w+\[2J[\s\S]*q quit\n$/);
  await press("End");
  await shows("CAMERAS 1000/1000");
  await press("Enter");
  await shows(/STUCK ENTRIES 0[\s\S]*Only the photos of/);
  await press("Enter");
  await shows("STUCK ENTRIES 2");

  await press("Tab", "Down", "t");
  await shows(/^Trace of stuck-2\n.*gone silent[\s\S]*claimed +crashed/);
  await press("Enter", "r");
  await shows(/STUCK ENTRIES 1\/1[\s\S]*Put 1 entry back/);
  expect((await rig.json("pending", "--camera", "cam")).entries).toMatchObject([{ image_id: "stuck-1" }]);

  await press("Tab", "R");
  await shows("Retry every dead letter of 1 camera? y/n");
  await press("n", "r");
  await shows("DEAD LETTERS 1/1");
  expect(await rig.db.hkeys(`{${QUEUE}}:dead`)).toEqual(["gone-2\x1b[2J"]);
  await press("R", "y");
  await shows("DEAD LETTERS 0");
  await press("q");
  await endsRestored(0);
});

it("draws the preview of a photo that is held up, and says where there is none", async () => {
  const { rig, start, press, shows, endsRestored } = await incident();
  await rig.optocam("sync");
  rig.photo("locked.jpg", realJpeg(640, 480));
  const [{ id }] = (await rig.json("status")).cameras;
  await rig.db.set(`lock:cam-${id.slice(0, 6)}/locked.jpg`, "someone");
  await rig.optocam("sync", "--previews");
  await start("optocam top");
  await shows(/STUCK ENTRIES 1.*\n.*locked\.jpg/);
  await press("Tab", "p");
  await shows(/^Preview of cam-\w+\/locked\.jpg\n(▀{59} *\n){22}esc back/);
  await press("Enter", "Tab", "p");
  await shows("Redis has no preview of it");
  await press("C-c");
  await endsRestored(0);
});

it("rides out an outage, and puts the terminal back on a signal while Redis is frozen", async () => {
  const { rig, start, shows, endsRestored, press } = await incident();
  await start("optocam top --every 100ms");
  await shows("DEAD LETTERS 2");
  await rig.redis.kill();
  await shows(/Out of date: Cannot use Redis[\s\S]*DEAD LETTERS 2/);
  await press("Tab", "r");
  await shows(/\nCannot use Redis/);
  await rig.redis.start();
  await shows("0 queued, 0 stuck, 0 dead");
  rig.redis.server.child.kill("SIGSTOP");
  process.kill(Number(readFileSync(rig.path("pid"), "utf8")), "SIGTERM");
  await endsRestored(0);
});

it("refuses to run without a terminal", async () => {
  expect(await new Rig().json("top")).toMatchObject({
    outcome: "invalid",
    hint: expect.stringContaining("status"),
  });
});
