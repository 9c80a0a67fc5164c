// Starting and stopping the firmware's test signal.
import { Failure } from "../../../core/failure.ts";
import { poll } from "../../../core/wait.ts";
import { writeCall } from "../../protocol/commands/operations.ts";
import {
  decodeToneStatus,
  encodeToneConfig,
  FLAT_TONE_ACTIONS,
  TONE_COMMANDS,
  type ToneAction,
  type ToneConfig,
} from "../../protocol/tone.ts";
import type { Device } from "../device.ts";
import { findToneOutputs } from "./tone-outputs.ts";

export const TONE_MS = { min: 100, max: 60_000 };
export const LOWEST_TONE_DB = -120;
const FADE_OUT_MS = 500;

const control = ({ dialect, session }: Device, action: ToneAction) =>
  session.ask(writeCall(dialect, TONE_COMMANDS[action], dialect === "flat" ? FLAT_TONE_ACTIONS[action] : 0));

export const readToneStatus = async (device: Device) =>
  decodeToneStatus(await device.read(TONE_COMMANDS.status));

/** Safe to repeat, and to run when nothing plays. */
export async function stopTone(device: Device): Promise<object> {
  const isSilent = async () => !(await readToneStatus(device)).isPlaying;
  for (const action of ["stop", "stopNow"] as const) {
    await control(device, action);
    if (await poll(isSilent, { everyMs: 5, forMs: FADE_OUT_MS })) return {};
  }
  throw new Failure("failed", "The test signal was told to stop, and is still playing.", {
    hint: "Run 'dspi set mute on'. Loading a preset also stops it.",
  });
}

/**
 * `levelDb` is taken as the level at the input. The firmware ends the signal by itself after `durationMs`,
 * whatever becomes of us or the link.
 */
export async function startTone(device: Device, request: ToneConfig): Promise<{ level_db: number }> {
  const { durationMs, levelDb } = request;
  if (!(durationMs >= TONE_MS.min && durationMs <= TONE_MS.max && levelDb <= 0 && request.outputs.length > 0))
    throw new Failure("invalid", "A test signal needs outputs, a level of at most 0 dB, and an end.");
  // The filters are checked in this job, since another client may have changed them since the outputs were chosen.
  const { outputs } = await findToneOutputs(device, request);
  const level_db = Math.max(LOWEST_TONE_DB, levelDb + Math.min(...outputs.map(({ cut_db }) => cut_db)));
  const config = encodeToneConfig({ ...request, levelDb: level_db });
  // A running generator would play the new settings before they had been read back.
  if ((await readToneStatus(device)).isPlaying) await stopTone(device);
  await device.session.ask(writeCall(device.dialect, TONE_COMMANDS.setConfig, 0, config));
  // Otherwise it would start with what another program left there, which may be loud and endless.
  if (!config.equals(await device.read(TONE_COMMANDS.config)))
    throw new Failure("failed", "The device did not take the test signal's settings, so it was not started.");
  await control(device, "start");
  const { isPlaying, stopReason } = await readToneStatus(device);
  if (isPlaying || stopReason === "completed") return { level_db: Math.round(level_db * 10) / 10 };
  throw new Failure("failed", "The device acknowledged the test signal and is not playing it.");
}
