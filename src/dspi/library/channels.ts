// Looking up the names that people gave their channels. It takes a job of its own, so it is done only at need.
import type { RunJob } from "../owner/jobs.ts";
import { channelCalled, type NamedChannel } from "../settings/channel-names.ts";
import { isBuiltInChannel } from "../settings/channels.ts";

export const channelsIf = async (isNeeded: boolean, run: RunJob): Promise<NamedChannel[]> =>
  isNeeded ? (await run("channelNames", undefined)).channels : [];

/** `sub` means the PDM output only for want of a channel that is called so. */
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
