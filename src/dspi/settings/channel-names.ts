// Channels by the names that people gave them, as in `Tweeter.gain`. A built-in name keeps its meaning.
import { Failure } from "../../core/failure.ts";
import { normalisedName } from "../protocol/chips.ts";
import { isOutput } from "./channels.ts";
import { findTargets, numbersIn, type SettingTarget, unknownSetting } from "./targets.ts";

export interface NamedChannel {
  /** Such as `output.3`. */
  channel: string;
  name: string;
}

/** The channel that has this name in any letter case, if one has. Failing that, `sub` and `pdm` are the last output. */
export function channelCalled(typed: string, channels: NamedChannel[]): string | undefined {
  const found = channels
    .filter(({ name }) => normalisedName(name) && normalisedName(name) === normalisedName(typed))
    .map(({ channel }) => channel);
  if (found.length === 0 && /^(sub|pdm)$/.test(normalisedName(typed)))
    return channels.findLast(({ channel }) => isOutput(channel))?.channel;
  if (found.length < 2) return found[0];
  throw new Failure("invalid", `"${typed}" is the name of ${found.join(" and ")}.`, {
    hint: `Write the one that you mean, or rename one: dspi set ${found[1]}.name NAME`,
    fields: { reason: "ambiguous" },
  });
}

/** Each way to part a name at one dot, longest start first, since a channel's name may hold dots itself. */
function splits(typed: string): [start: string, rest: string][] {
  const parts = typed.split(".");
  return parts
    .map((_, at) => [parts.slice(0, at + 1).join("."), parts.slice(at + 1).join(".")] as [string, string])
    .reverse();
}

/** The channels of one name, or of a list such as `Woofer,Tweeter`. */
function channelsCalled(list: string, channels: NamedChannel[]): string[] | undefined {
  const whole = channelCalled(list, channels);
  const found = whole ? [whole] : list.split(",").map((name) => channelCalled(name, channels));
  return found.every((channel) => channel !== undefined) ? found : undefined;
}

/** The numbers that one side of a route names. An input and an output may have the same name. */
function routeSide(text: string, side: string, channels: NamedChannel[]): string | undefined {
  if (numbersIn(text) || text.toLowerCase() === "pdm") return text;
  return channelsCalled(
    text,
    channels.filter(({ channel }) => channel.startsWith(side)),
  )
    ?.map((channel) => channel.slice(side.length + 1))
    .join();
}

function routeTargets(typed: string, channels: NamedChannel[]): SettingTarget[] | undefined {
  const [, from = "", to = "", field = ""] = /^route\.([^.]+)\.([^.]+)(\..*)?$/i.exec(typed) ?? [];
  const [inputs, outputs] = [routeSide(from, "input", channels), routeSide(to, "output", channels)];
  return inputs && outputs ? findTargets(`route.${inputs}.${outputs}${field}`) : undefined;
}

/** Whether only the device can tell what this means, because it may be a channel's name. */
export const mayNameChannel = (typed: string) =>
  !findTargets(typed) && !/^(input|output|band|route\.[\d,-]+\.[\d,-]+)(\.|$)/i.test(typed);

/** Such as `Left Woofer.gain`: anything, and then one of a channel's settings. */
export const isSettingOfNamedChannel = (typed: string) =>
  mayNameChannel(typed) &&
  (/^route\./i.test(typed) ||
    splits(typed).some(
      ([, rest]) => rest && (findTargets(`input.1.${rest}`) ?? findTargets(`output.1.${rest}`)),
    ));

/** What a typed name stands for. `channels` matter only where it has no built-in meaning. */
export function targetsWithNames(typed: string, channels: NamedChannel[]): SettingTarget[] {
  const builtIn = findTargets(typed) ?? routeTargets(typed, channels);
  if (builtIn) return builtIn;
  for (const [start, rest] of splits(typed)) {
    const targets = channelsCalled(start, channels)?.flatMap((channel) => {
      const found = findTargets(rest ? `${channel}.${rest}` : channel);
      if (found) return found;
      throw new Failure("invalid", `${start} is ${channel}, which has no setting called "${rest}".`, {
        hint: `'dspi get ${channel}' shows what it has.`,
      });
    });
    if (targets) return targets;
  }
  const failure = unknownSetting(typed);
  if (channels.length === 0) throw failure;
  throw new Failure("invalid", `There is no setting or channel called "${typed}".`, {
    hint: `${failure.hint} The channels are called: ${channels
      .map(({ name }) => name)
      .filter(Boolean)
      .join(", ")}.`,
  });
}
