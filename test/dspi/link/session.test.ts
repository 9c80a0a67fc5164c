import { describe, expect, it } from "vitest";
import { readSlotName } from "../../../src/dspi/device/slots/directory.ts";
import { READS, readCall } from "../../../src/dspi/protocol/commands/operations.ts";
import { connectSimulator, DIALECTS } from "../rig.ts";

describe.each(DIALECTS)("%s firmware", (dialect) => {
  it.each([32, 17, 0])(
    "never gives a late reply to the next request (asking for %i bytes)",
    async (length) => {
      const { device, control, faults } = await connectSimulator({ dialect, paced: false });
      device.session.timeoutMs = 100;
      await control("fault late,ms=300");
      await expect(device.session.send(readCall(dialect, READS.slotName, 1, length))).rejects.toMatchObject({
        outcome: "timeout",
      });
      expect(await readSlotName(device, 2)).toBe("bass");
      expect(await readSlotName(device, 0)).toBe("flat");
      expect(faults).toContain("stray_reply");
    },
  );

  it.each([
    ["lost", "timeout"],
    ["corrupt,count=2", "timeout"],
    ["noise", "noise"],
    ["stall,ms=300", "timeout"],
    ["damaged", "damaged_request"],
    ["busy,count=3", "device_busy"],
    ["echo", "echo"],
  ])("reads the right answer through the fault %s", async (fault, counted) => {
    const { device, control, faults } = await connectSimulator({ dialect });
    device.session.timeoutMs = 150;
    await control(`fault ${fault}`);
    expect([await readSlotName(device, 1), await readSlotName(device, 2)]).toEqual(["vocal", "bass"]);
    expect(faults).toContain(counted);
  });
});

it("joins split replies and steps over notifications without a fault", async () => {
  const { device, control, faults, notifications } = await connectSimulator({ notify: true });
  await control("fault split,rate=1,ms=2");
  for (let turn = 1; turn <= 20; turn++) {
    await control(`volume -${turn}`);
    expect(await readSlotName(device, 1)).toBe("vocal");
  }
  expect([notifications.length, faults]).toEqual([20, []]);
});

it("gives up on a device that stays busy, and says that nothing ran", async () => {
  const { device, control } = await connectSimulator();
  await control("fault busy,rate=1");
  await expect(readSlotName(device, 1)).rejects.toMatchObject({
    outcome: "failed",
    message: expect.stringContaining("BUSY"),
  });
});
