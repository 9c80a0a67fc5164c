// Looking up the names that people gave their channels. It takes a job of its own, so it is done only when needed.
import { Failure } from "../../core/failure.ts";
import type { RunJob } from "../owner/jobs.ts";
import { channelCalled, type NamedChannel } from "../settings/channel-names.ts";
import { isBuiltInChannel, isOutput } from "../settings/channels.ts";

export const channelsIf = async (isNeeded: boolean, run: RunJob): Promise<NamedChannel[]> =>
  isNeeded ? (await run("channelNames", undefined)).channels : [];

/** `sub` means the PDM output only if no channel is called that. */
const mayBeName = (item: string) => !isBuiltInChannel(item) || /^\s*sub\s*$/i.test(item);

/** `options`, with the names in its `channel` list replaced by such as `output.3`. */
export async function withChannelNumbers<Options extends { channel?: string | undefined }>(
  options: Options,
  run: RunJob,
): Promise<Options> {
  const items = options.channel?.split(",") ?? [];
  if (!items.some(mayBeName)) return options;
  const channels = await channelsIf(true, run);
  const channel = items.map((item) => (mayBeName(item) && channelCalled(item, channels)) || item).join();
  return { ...options, channel };
}

/** The outputs that lists such as `3,4`, `output.3`, `Tweeter` and `sub` name, counted from 1. */
export async function outputNumbers(lists: string[], run: RunJob): Promise<number[]> {
  const bare = (item: string) => item.replace(/^output\./, "");
  const isNumber = (item: string) => /^[1-9]\d?$/.test(item);
  const items = lists.flatMap((list) => list.split(",")).map(bare);
  const outputs = (await channelsIf(!items.every(isNumber), run)).filter(({ channel }) => isOutput(channel));
  const numbers = items.map((item) => {
    const output = isNumber(item) ? item : channelCalled(item, outputs);
    if (output) return Number(bare(output));
    throw new Failure("invalid", `There is no output called "${item}".`, {
      hint: `Give a number, or one of: ${outputs.map(({ name }) => name).join(", ")}.`,
    });
  });
  return [...new Set(numbers)];
}
