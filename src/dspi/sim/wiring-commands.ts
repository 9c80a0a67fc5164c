// How the simulated firmware takes changes to pins and clocks. Of its pin rules, only "one use for a pin" is kept.
import type { Request } from "../protocol/frames.ts";
import { Status } from "../protocol/status.ts";
import { DAC_MUTE, type Wire, wiringOf } from "../protocol/wiring.ts";
import type { Core } from "./core.ts";

const SPDIF_SWITCHES = "spdifEnabledExt";

/** The byte that this request gives the wire, if the request is one of its SETs. */
function byteFor(core: Core, wire: Wire, { value, payload }: Request): number | undefined {
  const held = core.memory.live.readUInt8(wire.offset(0));
  const callsFor = (byte: number) => wire.calls(core.model.dialect, Buffer.of(byte));
  const isThis = (call: Request) => call.value === value && call.payload.equals(payload);
  const bytes = [...wire.meanings.keys()].filter((byte) => wire.meanings[byte] !== undefined);
  // Each of these SETs changes one bit of the mask.
  const near = [0, 1, 2, 4].map((bit) => ((held - 1) ^ bit) + 1);
  return (wire.key === SPDIF_SWITCHES ? near : bytes).find((byte) => callsFor(byte).some(isThis));
}

/** Gives paged firmware's status, or nothing for a request that is not about wiring. */
export function writeWiring(core: Core, request: Request, now: number): number | undefined {
  const wiring = wiringOf(core.model.chip);
  const wires = wiring.filter(({ flatSet, paged }) => request.code === flatSet || request.code === paged);
  if (wires.length === 0) return undefined;
  if (wires[0] === DAC_MUTE) {
    if (request.payload.length !== DAC_MUTE.size) return Status.LENGTH;
    core.writeFlash(now, 1, () => request.payload.copy(core.memory.live, DAC_MUTE.offset(0)));
    return Status.OK;
  }
  for (const wire of wires) {
    const byte = byteFor(core, wire, request);
    if (byte === undefined) continue;
    const holds = (other: Wire) =>
      other !== wire && other.key === "outputPins" && core.memory.live[other.offset(0)] === byte;
    if (wire.key === "outputPins" && wiring.some(holds)) return Status.PIN_IN_USE;
    core.store(wire.offset(0), Buffer.of(byte), "uart");
    return Status.OK;
  }
  return Status.VALUE;
}
