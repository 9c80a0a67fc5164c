// What else the simulated firmware changes when one setting has been written.
import { range } from "../../protocol/chips.ts";
import type { ChangeSource } from "../../protocol/notifications.ts";
import {
  PARAMETERS,
  type Parameter,
  SHARED_BY_LIMITERS,
  TUBE_VOICING,
} from "../../protocol/settings/parameters.ts";
import { recordIn, type Setting } from "../../protocol/settings/settings.ts";
import { TUBES } from "../../protocol/settings/tubes.ts";
import type { Core } from "../core.ts";
import { floats } from "../memory.ts";

const { outputDelay, channelDelay, tubeType, limiterGroup } = PARAMETERS;

export function storeSideEffects(
  core: Core,
  { parameter, address }: Setting,
  isChange: boolean,
  source: ChangeSource,
): void {
  const { inputs, outputs } = core.model.chip;
  const held = (what: Parameter, at: number) => recordIn(core.memory.live, { parameter: what, address: at });
  const store = (what: Parameter, at: number, record: Buffer) => core.store(what.offset(at), record, source);
  const record = held(parameter, address);
  if (parameter === outputDelay) store(channelDelay, inputs + address, record);
  if (TUBE_VOICING.includes(parameter) && isChange) store(tubeType, 0, Buffer.of(0));
  if (parameter === tubeType) {
    const [, ...voicing] = TUBES[record.readUInt8()] ?? [];
    for (const [at, value] of voicing.entries()) store(TUBE_VOICING[at] as Parameter, 0, floats(value));
  }
  if (parameter !== limiterGroup && !SHARED_BY_LIMITERS.includes(parameter)) return;
  const [group] = held(limiterGroup, address);
  const peers = range(outputs).filter(
    (output) => group && output !== address && held(limiterGroup, output)[0] === group,
  );
  if (parameter !== limiterGroup) for (const peer of peers) store(parameter, peer, record);
  else if (peers[0] !== undefined)
    for (const shared of SHARED_BY_LIMITERS) store(shared, address, held(shared, peers[0]));
}
