// Which outputs a test signal may play on, and how loudly.
//
// The signal enters after the routes. So it misses the preamps, the inputs' filters and the routes' gains,
// and any of those may be what protects a speaker.
import { Failure } from "../../../core/failure.ts";
import { range } from "../../protocol/chips.ts";
import { PARAMETERS, type Parameter } from "../../protocol/settings/parameters.ts";
import { routesTo } from "../../protocol/settings/settings.ts";
import type { ToneConfig } from "../../protocol/tone.ts";
import type { Device } from "../device.ts";
import { highPassOf } from "../settings/high-passes.ts";
import { LiveState, valuesOf } from "../settings/live-state.ts";

export interface ToneOutput {
  /** Counted from 1. */
  output: number;
  name: string;
  /** What the preamps and routes take off the music on its way to this output: 0 or less. */
  cut_db: number;
  muted: boolean;
}

/** A high-pass up to this only removes rumble, and is no crossover. */
const LOWEST_CROSSOVER_HZ = 40;

const valueAt = async (live: LiveState, parameter: Parameter, address = 0) =>
  (await live.read([{ parameter, address }])).map(valuesOf)[0]?.value;

async function routesInto(live: LiveState, output: number) {
  const routes = (await live.read(routesTo(output, live.chip))).map(valuesOf);
  return routes.flatMap(({ enabled, gain }, input) => (enabled ? { input, gain: Number(gain) } : []));
}

async function refuseBypassedHighPass(
  live: LiveState,
  output: number,
  input: number,
  lowestHz: number,
): Promise<void> {
  const corner = await highPassOf(live, input);
  if (
    corner <= Math.max(LOWEST_CROSSOVER_HZ, lowestHz) ||
    (await highPassOf(live, live.chip.inputs + output)) >= corner / 2
  )
    return;
  throw new Failure(
    "invalid",
    `Output ${output + 1} relies on the ${corner} Hz high-pass of input ${input + 1}, which a test signal would bypass.`,
    {
      hint: `Use --signal sine with a --frequency of ${Math.ceil(corner)} or more, or give the output a high-pass of its own.`,
      fields: { reason: "removes_high_pass" },
    },
  );
}

async function describe(live: LiveState, output: number, lowestHz: number): Promise<ToneOutput> {
  const gains: number[] = [];
  for (const { input, gain } of await routesInto(live, output)) {
    await refuseBypassedHighPass(live, output, input, lowestHz);
    gains.push(gain + Number(await valueAt(live, PARAMETERS.preamp, input)));
  }
  return {
    output: output + 1,
    name: String(await valueAt(live, PARAMETERS.channelName, live.chip.inputs + output)),
    cut_db: gains.length > 0 ? Math.min(0, Math.max(...gains)) || 0 : 0,
    muted: Boolean(
      (await valueAt(live, PARAMETERS.outputMute, output)) || (await valueAt(live, PARAMETERS.mute)),
    ),
  };
}

/** Checks the outputs named, which are counted from 1. With none named, takes all that play music. */
export async function findToneOutputs(
  device: Device,
  { outputs: named, signal, frequency }: Pick<ToneConfig, "outputs" | "signal" | "frequency">,
): Promise<{ outputs: ToneOutput[] }> {
  const { chip } = await device.platform();
  const live = new LiveState(device, chip);
  const outputs: ToneOutput[] = [];
  for (const number of named.length > 0 ? named : range(chip.outputs, 1)) {
    if (!range(chip.outputs, 1).includes(number))
      throw new Failure("invalid", `There is no output ${number}: an ${chip.name} has ${chip.outputs}.`);
    const isEnabled = await valueAt(live, PARAMETERS.outputEnabled, number - 1);
    if (named.length > 0 && !isEnabled)
      throw new Failure("invalid", `Output ${number} is switched off.`, {
        hint: `Check its crossover, then: dspi set output.${number}.enabled on`,
      });
    if (named.length > 0 || (isEnabled && (await routesInto(live, number - 1)).length > 0))
      outputs.push(await describe(live, number - 1, signal === "sine" ? frequency : 0));
  }
  if (outputs.length > 0) return { outputs };
  throw new Failure("invalid", "No output is both switched on and routed.", {
    hint: "Name the outputs to play on.",
  });
}
