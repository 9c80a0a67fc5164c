// Where each health figure is in the device's replies, in both dialects, and what each fault counter means.
// The client, the simulator and the decoder all work from these tables.
import { FLAT_STATUS, type Operation, READS } from "./commands/operations.ts";
import type { Request } from "./frames.ts";
import { PARAMETERS } from "./settings/parameters.ts";

export type Cause = "cable" | "host" | "clock" | "load";

export interface Counter {
  meaning: string;
  /** Left out where the counter only shows that an output ran dry, which any of the causes can bring about. */
  cause?: Cause;
  /** It wraps round at this value, rather than at 2^32. */
  wrapsAt?: number;
}

const starvations = (outputs: string): Counter => ({
  meaning: `blocks of silence sent to ${outputs} for want of audio`,
});

const COUNTER_TABLE = {
  spdif_lock_losses: { meaning: "losses of the S/PDIF signal", cause: "cable" },
  spdif_parity_errors: { meaning: "damaged S/PDIF samples", cause: "cable" },
  adat_lock_losses: { meaning: "losses of the ADAT signal", cause: "cable" },
  adat_slips: { meaning: "slips of the ADAT framing", cause: "clock" },
  adat_header_errors: { meaning: "damaged ADAT frames", cause: "cable", wrapsAt: 2 ** 16 },
  i2s_lock_losses: { meaning: "losses of the external I2S clock", cause: "clock" },
  i2s_slips: { meaning: "slips of the I2S framing", cause: "clock" },
  usb_gaps: { meaning: "gaps of 2 to 50 ms in the USB audio", cause: "host" },
  usb_overruns: { meaning: "USB packets dropped before they were processed", cause: "load" },
  output_drops: { meaning: "blocks dropped because the output buffers were full", cause: "clock" },
  output_underruns: { meaning: "times the output buffers ran empty" },
  output_starvations: starvations("the outputs"),
  pair1_starvations: starvations("outputs 1 and 2"),
  pair2_starvations: starvations("outputs 3 and 4"),
  pair3_starvations: starvations("outputs 5 and 6"),
  pair4_starvations: starvations("outputs 7 and 8"),
  adat_output_resyncs: { meaning: "forced restarts of the ADAT output", cause: "load", wrapsAt: 2 ** 16 },
  over_budget: { meaning: "background steps that took too long", cause: "load" },
  pdm_ring_overruns: { meaning: "samples that the PDM output had no room for", cause: "load" },
  pdm_ring_underruns: { meaning: "samples that the PDM output lacked" },
  pdm_dma_overruns: { meaning: "times the PDM output's writer caught up with its reader", cause: "clock" },
  pdm_dma_underruns: { meaning: "times the PDM output fell behind", cause: "load" },
} satisfies Record<string, Counter>;

export type CounterName = keyof typeof COUNTER_TABLE;
export const COUNTERS: Record<CounterName, Counter> = COUNTER_TABLE;
export const COUNTER_NAMES = Object.keys(COUNTERS) as CounterName[];

export const FIELD_SIZES = { u8: 1, u16: 2, i16: 2, u32: 4, i32: 4 };

export interface HealthField {
  name: string;
  at: number;
  type: keyof typeof FIELD_SIZES;
  /** The wire value is the figure times this. */
  scale?: number;
  choices?: readonly string[];
}

export interface HealthReply {
  operation: Operation;
  /** The wValue of a flat GET_STATUS. */
  selector?: number;
  /** Read only while this input is selected, only on an RP2350, or never (it is here to be decoded). */
  readIf?: "adat" | "i2s" | "RP2350" | "never";
  fields: HealthField[];
}

const field =
  (type: HealthField["type"]) =>
  (name: string, at = 0, more: Pick<HealthField, "scale" | "choices"> = {}): HealthField => ({
    name,
    at,
    type,
    ...more,
  });
const [u8, u16, i16, u32, i32] = [field("u8"), field("u16"), field("i16"), field("u32"), field("i32")];
const u32s = (...names: string[]) => names.map((name, index) => u32(name, 4 * index));
const fills = (buffer: string, at: number) =>
  ["fill", "lowest", "highest"].map((what, index) => u8(`${buffer}_${what}_percent`, at + index));
const source = (at: number) => u8("source", at, { choices: PARAMETERS.source.fields[0]?.choices });
const state = (name: string, ...choices: string[]) => u8(name, 0, { choices: ["inactive", ...choices] });
const flatStatus = (selector: number, only: HealthField, readIf?: HealthReply["readIf"]): HealthReply => ({
  operation: READS.flatStatus,
  selector,
  readIf,
  fields: [only],
});

export const OUTPUT_PAIRS = ["pair1", "pair2", "pair3", "pair4"];
export const PDM_BUFFERS = ["pdm_dma", "pdm_ring"];
const PAIR_STARVATIONS = OUTPUT_PAIRS.map((pair) => `${pair}_starvations`);
const PDM_COUNTERS = ["pdm_ring_overruns", "pdm_ring_underruns", "pdm_dma_overruns", "pdm_dma_underruns"];

/** The first reply names the source, which decides whether some later ones are read. */
export const HEALTH_REPLIES: HealthReply[] = [
  {
    operation: { flat: 0xe2, paged: 0x0320, size: 16 },
    fields: [
      state("spdif_state", "acquiring", "locked", "relocking"),
      source(1),
      u8("spdif_locks", 2),
      u8("spdif_lock_losses", 3),
      u32("spdif_rate", 4),
      u32("spdif_parity_errors", 8),
      u16("spdif_fifo_percent", 12),
    ],
  },
  {
    operation: { flat: 0x6e, paged: 0x0343, size: 20 },
    readIf: "adat",
    fields: [
      state("adat_state", "acquiring", "syncing", "locked", "relocking"),
      u8("adat_locks", 5),
      u8("adat_lock_losses", 6),
      u8("adat_slips", 7),
      u16("adat_header_errors", 8),
      u32("adat_rate", 12),
    ],
  },
  {
    operation: { flat: 0x8a, paged: 0x0c13, size: 16 },
    readIf: "i2s",
    fields: [
      state("i2s_state", "acquiring", "relocking", "locked"),
      u8("i2s_locks", 2),
      u8("i2s_lock_losses", 3),
      u32("i2s_rate", 4),
      u8("i2s_slips", 12),
    ],
  },
  {
    operation: { flat: 0xb0, paged: 0x0142, size: 44 },
    fields: [
      u8("pairs", 0),
      u8("buffer_flags", 1),
      u16("sequence", 2),
      ...OUTPUT_PAIRS.flatMap((pair, index) => fills(pair, 7 + 8 * index)),
      ...PDM_BUFFERS.flatMap((buffer, index) => fills(buffer, 36 + 3 * index)),
    ],
  },
  {
    operation: { flat: 0xce, paged: 0x0432, size: 8 },
    readIf: "RP2350",
    fields: [u16("adat_output_resyncs", 6)],
  },

  {
    operation: READS.system,
    fields: [
      ...u32s("clock_hz", "sample_rate"),
      u16("core_millivolts", 8),
      i16("temperature_c", 10, { scale: 100 }),
      u8("core0_percent", 12),
      u8("core1_percent", 13),
    ],
  },
  {
    operation: READS.usbAudio,
    fields: [
      ...u32s("usb_packets", "usb_overruns", "usb_worst_gap_us"),
      u8("usb_alt_setting", 12),
      u8("usb_mounted", 13),
    ],
  },
  {
    operation: { paged: 0x0143, size: 24 },
    fields: u32s(
      "output_underruns",
      "output_drops",
      "lowest_fill_frames",
      "input_worst_gap_us",
      "over_budget",
    ),
  },
  { operation: { paged: 0x0144, size: 16 }, fields: u32s(...PDM_COUNTERS) },
  {
    operation: { paged: 0x0145, size: 24 },
    fields: u32s("usb_gaps", "output_starvations", ...PAIR_STARVATIONS),
  },
  {
    operation: { paged: 0x0311, size: 12 },
    fields: [
      source(0),
      u8("active_inputs", 1),
      u32("measured_rate", 4, { scale: 1000 }),
      i32("clock_trim_ppm", 8, { scale: 100 }),
    ],
  },

  ...PDM_COUNTERS.map((name, index) => flatStatus(3 + index, u32(name))),
  flatStatus(7, u32("output_drops")),
  // The firmware calls this one S/PDIF underruns, but it counts gaps between USB packets.
  flatStatus(8, u32("usb_gaps")),
  flatStatus(10, u32("usb_packets")),
  flatStatus(11, u32("usb_alt_setting"), "never"),
  flatStatus(12, u32("usb_mounted"), "never"),
  flatStatus(FLAT_STATUS.clockHz, u32("clock_hz"), "never"),
  flatStatus(FLAT_STATUS.coreMillivolts, u32("core_millivolts"), "never"),
  flatStatus(FLAT_STATUS.sampleRate, u32("sample_rate")),
  flatStatus(FLAT_STATUS.temperature, i32("temperature_c", 0, { scale: 100 })),
  flatStatus(17, u32("output_starvations")),
  ...PAIR_STARVATIONS.map((name, index) =>
    flatStatus(18 + index, u32(name), index < 2 ? undefined : "RP2350"),
  ),
  flatStatus(22, u32("usb_overruns")),
  flatStatus(23, u32("active_inputs"), "never"),
];

export type HealthValues = Record<string, number | string>;

/** The layout of the reply to this request, if it is one of the above. */
export const healthReplyTo = ({ type, code, value }: Pick<Request, "type" | "code" | "value">) =>
  type === "get"
    ? HEALTH_REPLIES.find(
        ({ operation, selector = value }) =>
          (operation.flat === code || operation.paged === code) && selector === value,
      )
    : undefined;

/** The fields that the payload is long enough to hold, by name. */
export function decodeHealth({ fields }: HealthReply, payload: Buffer): HealthValues {
  const values: HealthValues = {};
  for (const { name, at, type, scale = 1, choices } of fields) {
    const size = FIELD_SIZES[type];
    if (at + size > payload.length) continue;
    const raw = type.startsWith("i") ? payload.readIntLE(at, size) : payload.readUIntLE(at, size);
    values[name] = choices?.[raw] ?? raw / scale;
  }
  return values;
}
