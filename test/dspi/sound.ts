// What a device in a given state plays, worked out from its bulk block by the protocol's own offsets.
import { type Chip, range } from "../../src/dspi/protocol/chips.ts";
import { response, sweep } from "../../src/dspi/protocol/filters/response.ts";

const FREQUENCIES = sweep(31);
const SILENCE_DB = -150;
/** A half-written bank of bands may overshoot by 1 dB. */
const TOLERANCE_DB = 1.2;

const bandAt = (bulk: Buffer, at: number) => ({
  type: bulk[at],
  bypass: bulk[at + 1] === 1,
  qp: bulk.readUInt16LE(at + 2) / 512,
  freq: bulk.readFloatLE(at + 4),
  q: bulk.readFloatLE(at + 8),
  gain: bulk.readFloatLE(at + 12),
});

function filters(bulk: Buffer, channel: number): number[] {
  const bands = range(10).map((band) => bandAt(bulk, 824 + 16 * (12 * channel + band)));
  const crossovers = range(4).map((band) => bandAt(bulk, 4780 + 16 * (4 * channel + band)));
  return response([...bands, ...crossovers], FREQUENCIES);
}

/** The gain in dB from inputs 1 and 2 to every output, at each of 31 frequencies. */
function soundOf(bulk: Buffer, { inputs, outputs }: Chip): number[] {
  const volume = bulk.readFloatLE(4700) + bulk.readFloatLE(4748);
  const sources = range(2).map((input) =>
    filters(bulk, input).map((db) => db + bulk.readFloatLE(4668 + 4 * input)),
  );
  return range(outputs).flatMap((output) => {
    const at = 708 + 12 * output;
    if (bulk[4752] || !bulk[at] || bulk[at + 1]) return FREQUENCIES.map(() => SILENCE_DB);
    return filters(bulk, inputs + output).map((db, point) => {
      const mixed = sources.reduce((sum, source, input) => {
        const route = 132 + 8 * (9 * input + output);
        return sum + (bulk[route] ? 10 ** ((source[point] + bulk.readFloatLE(route + 4)) / 20) : 0);
      }, 0);
      return Math.max(SILENCE_DB, 20 * Math.log10(mixed) + db + bulk.readFloatLE(at + 4) + volume);
    });
  });
}

/** Those of `states` that play louder, on some output at some frequency, than every one of `allowed`. */
export function louderThan(allowed: Buffer[], states: Buffer[], chip: Chip): Buffer[] {
  const limits = allowed.map((bulk) => soundOf(bulk, chip));
  return states.filter((state) =>
    soundOf(state, chip).some((db, at) => limits.every((limit) => db > limit[at] + TOLERANCE_DB)),
  );
}
