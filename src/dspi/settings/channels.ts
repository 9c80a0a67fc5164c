// Channels by name, counted from 1: `input.1`, `output.3`, and `output.pdm` for the last output of either chip.
import { Failure } from "../../core/failure.ts";
import { type Chip, RP2040, RP2350, range } from "../protocol/chips.ts";

export const STEREO_INPUTS = ["input.1", "input.2"];

export const isOutput = (channel: string) => channel.startsWith("output");

/** The level that a channel has of its own. */
export const levelOf = (channel: string) => `${channel}.${isOutput(channel) ? "gain" : "preamp"}`;

const ALIASES = new Map([
  ["l", "input.1"],
  ["left", "input.1"],
  ["r", "input.2"],
  ["right", "input.2"],
  ["sub", "output.pdm"],
  ["pdm", "output.pdm"],
  ["output.pdm", "output.pdm"],
]);

const NUMBERED = /^(?:(in|out)(?:puts?)?[ .:-]?)?(\d)(?:-(\d))?$/;

/** Whether an item of a list of channels has a meaning without a device. */
export const isBuiltInChannel = (item: string) =>
  ALIASES.has(item.trim().toLowerCase()) || NUMBERED.test(item.trim().toLowerCase());

/** Reads a list such as `1,2`, `left`, `input.3` or `output.1-4`. A bare number is of the kind named before it. */
export function parseChannels(text: string): string[] {
  let kind = "input";
  const channels = text
    .toLowerCase()
    .split(",")
    .flatMap((item) => {
      const alias = ALIASES.get(item.trim());
      if (alias) return alias;
      const [, side, first, last = first] = NUMBERED.exec(item.trim()) ?? [];
      if (side) kind = `${side}put`;
      const [from, to] = [Number(first), Number(last)];
      if (from >= 1 && to >= from && to <= (kind === "input" ? RP2350.inputs : RP2350.outputs))
        return range(to - from + 1, from).map((number) => `${kind}.${number}`);
      throw new Failure("invalid", `"${item}" is not a channel.`, {
        hint: "Count from 1: --channel 1,2 for inputs, or --channel output.3,4 for outputs. A channel's own name works too.",
      });
    });
  return [...new Set(channels)];
}

/**
 * The chip that a file with these outputs was written for, if they show it. It matters for the fifth, which is PDM
 * on an RP2040 and S/PDIF on an RP2350.
 */
export function chipWith(outputs: number[], nameOfFifth: string): Chip["name"] | undefined {
  if (outputs.some((output) => output > RP2040.outputs) || /pdif|i2s/i.test(nameOfFifth)) return RP2350.name;
  const hasAllFive = range(RP2040.outputs, 1).every((output) => outputs.includes(output));
  return hasAllFive || /pdm|sub/i.test(nameOfFifth) ? RP2040.name : undefined;
}

const SIDES = { l: 1, r: 2 };

/** The channel that a section of a Console's filter export is about, and its switch where the header gives it. */
export function consoleSection(
  header: string,
): { channel: string; enabled?: boolean | undefined } | undefined {
  const text = header.trim().toLowerCase();
  // Only this form counts from 0.
  const [, kind, index] = /^(input|output) ?(\d{1,2}) ?:/.exec(text) ?? [];
  if (kind) {
    const state = kind === "output" ? /\((en|dis)abled\)$/.exec(text)?.[1] : undefined;
    return { channel: `${kind}.${Number(index) + 1}`, enabled: state ? state === "en" : undefined };
  }
  const [, name, number, side] =
    /^(master|usb|input|out|output|s\/?pdif|i2s) ?([1-9])? ?([lr])?$/.exec(text) ?? [];
  const place = side ? 2 * (Number(number ?? 1) - 1) + SIDES[side as "l" | "r"] : Number(number);
  const channel =
    ALIASES.get(text) ?? (name && place && `${/master|usb|input/.test(name) ? "input" : "output"}.${place}`);
  return channel ? { channel } : undefined;
}

const SPEAKERS = ["l", "r", "c", "lfe", "rl", "rr", "sl", "sr"];

/** The input that a word of Equalizer APO's `Channel:` line names. */
export function apoChannel(word: string): string | undefined {
  const number = /^[1-8]$/.test(word) ? Number(word) : SPEAKERS.indexOf(word === "sub" ? "lfe" : word) + 1;
  return number ? `input.${number}` : undefined;
}

/** Such as `inputs 1 and 2, and output 9`. */
export function describeChannels(channels: string[]): string {
  return ["input", "output"]
    .flatMap((kind) => {
      const numbers = channels
        .filter((name) => name.startsWith(kind))
        .map((name) => name.slice(kind.length + 1).toUpperCase());
      const last = numbers.sort().pop();
      if (!last) return [];
      if (numbers.length > 2 && Number(last) - Number(numbers[0]) === numbers.length)
        return `${kind}s ${numbers[0]} to ${last}`;
      return numbers.length > 0 ? `${kind}s ${numbers.join(", ")} and ${last}` : `${kind} ${last}`;
    })
    .join(", and ");
}
