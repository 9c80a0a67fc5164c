// A `.peace` file of the Peace equalizer. Its sliders come in groups, each for some speakers: `[Gains]` belongs to
// group 0 and `[Gains1]` to group 1. A value that was left at zero is not written.
import { parse } from "ini";
import type { Band } from "../../protocol/filters/response.ts";
import { apoChannel } from "../../settings/channels.ts";
import { BadText, parseNumber, plainText } from "../../settings/numbers.ts";
import { badFile, quoted } from "../preset.ts";
import { APO_SHELF_SLOPE, bandOf, butterworth, fromCorner, linkwitzRiley, qOfSlope } from "./bands.ts";
import { LONGEST_LINE, linesOf } from "./lines.ts";
import { looksLikeSetting } from "./looks-like-setting.ts";
import { curveEffect, located, Statements } from "./statements.ts";

/** The sections that hold one value for each slider, and the word that their keys begin with. */
const SLIDER_KEYS = new Map([
  ["frequencies", "frequency"],
  ["gains", "gain"],
  ["qualities", "quality"],
  ["filters", "filter"],
  ["disabled", "disabled"],
]);

/** Names, window settings, and the details of effects that have a switch or a gain of their own. */
const HAS_NO_SOUND =
  /^(configuration|sliders)\d*\.|^speakers\.speaker(id|name|targets)\d+$|^surround\.(?!surround on)|^general\.(description|configuration icon|device.*|.* frequency|.+ delay)$/;

const USE_PEACE_TXT =
  "Switch that off in Peace and save again, or apply the peace.txt that Peace keeps in Equalizer APO's config folder.";

interface Slider {
  freq: number;
  gain: number;
  /** A Q, a slope or an order, by the type. */
  quality(): number;
}

const withQ = (type: string) => (slider: Slider) =>
  bandOf(type, { freq: slider.freq, gain: slider.gain, q: slider.quality() });
const withoutGain = (type: string) => (slider: Slider) => withQ(type)({ ...slider, gain: 0 });
const withSlope = (type: string, slope?: number) => (slider: Slider) =>
  withQ(type)({ ...slider, quality: () => qOfSlope(slope ?? slider.quality(), slider.gain) });

/** By Peace's number for each type. 3 is a band-pass, which the device lacks. */
const TYPES: Record<number, (slider: Slider) => Band | Band[]> = {
  0: withQ("peak"),
  1: withoutGain("low-pass"),
  2: withoutGain("high-pass"),
  4: withSlope("low-shelf", APO_SHELF_SLOPE),
  5: withSlope("high-shelf", APO_SHELF_SLOPE),
  6: withoutGain("notch"),
  7: withoutGain("all-pass"),
  8: withSlope("low-shelf"),
  9: withSlope("high-shelf"),
  10: ({ freq, quality }) => butterworth("low-pass", freq, quality()),
  11: ({ freq, quality }) => butterworth("high-pass", freq, quality()),
  12: ({ freq, quality }) => linkwitzRiley("low-pass", freq, quality()),
  13: ({ freq, quality }) => linkwitzRiley("high-pass", freq, quality()),
  14: withQ("low-shelf"),
  15: withQ("high-shelf"),
  16: (slider) => fromCorner(withQ("low-shelf")(slider)),
  17: (slider) => fromCorner(withQ("high-shelf")(slider)),
};
const NEEDS_GAIN = [0, 4, 5, 8, 9, 14, 15, 16, 17];

/** Each value by `section.key`, in lower case. A line with no `=` has the value "true". */
function valuesIn(name: string, text: string): Map<string, string> {
  const lines = linesOf(name, text).map(({ raw }) => plainText(raw).toLowerCase());
  const sections: Record<string, unknown> = parse(lines.join("\n"), { bracketedArray: false });
  const values = new Map<string, string>();
  for (const [section, keys] of Object.entries(sections)) {
    if (typeof keys !== "object" || Array.isArray(keys)) {
      // What stands above the first section may be a title, and nothing more.
      if (keys === true && !looksLikeSetting(section.slice(0, LONGEST_LINE), "before-settings")) continue;
      throw badFile(name, `${quoted(section)} belongs to no section`);
    }
    for (const [key, value] of Object.entries(keys ?? {})) {
      const [first, ...others] = [value].flat();
      if (others.length > 0) throw badFile(name, `${quoted(`[${section}] ${key}`)} is given twice`);
      values.set(`${section}.${key}`, typeof first === "object" ? "true" : String(first));
    }
  }
  return values;
}

class PeaceFile {
  readonly statements = new Statements("peace");
  /** The numbers of the sliders in each group. Group 0 has the suffix "". */
  private readonly groups = new Map<string, Set<number>>([["", new Set()]]);

  constructor(
    private readonly name: string,
    private readonly values: Map<string, string>,
  ) {
    for (const [key, value] of values) this.register(key, value);
    for (const [group, sliders] of this.groups) this.readGroup(group, sliders);
  }

  private register(key: string, value: string): void {
    const [, section = "", group = "", word, slider] = /^([a-z]+)(\d*)\.([a-z]+)(\d*)$/.exec(key) ?? [];
    const slidersOf = (suffix: string) =>
      this.groups.get(suffix) ?? this.groups.set(suffix, new Set()).get(suffix);
    if (slider && word === SLIDER_KEYS.get(section) && !slider.startsWith("0"))
      slidersOf(group)?.add(Number(slider));
    else if (/^general\.(preamp|off|graphiceq)\d*$/.test(key)) slidersOf(slider ?? "");
    else if (!HAS_NO_SOUND.test(key) && !/^(0|false|)$/.test(value))
      throw badFile(
        this.name,
        `the device has nothing like Peace's ${quoted(`[${key.replace(".", "] ")}`)}`,
        USE_PEACE_TXT,
      );
  }

  private number(key: string): number | undefined {
    const text = this.values.get(key);
    return text ? parseNumber(text) : undefined;
  }

  private isOn = (key: string) => !/^(0|false|)$/.test(this.values.get(key) ?? "");

  private channelsOf(group: string): string[] | undefined {
    const targets = this.values.get(`speakers.speakertargets${group || 0}`) ?? (group ? "" : "all");
    const words = targets.split(/[ ,]+/);
    if (words.includes("all")) return undefined;
    const channels = words.flatMap((word) => apoChannel(word) ?? []);
    if (channels.length === words.length) return [...new Set(channels)];
    throw badFile(this.name, `SpeakerTargets${group || 0} must name channels among L R C SUB RL RR SL SR`);
  }

  private readGroup(group: string, sliders: Set<number>): void {
    const { statements, name } = this;
    if (!group) statements.addChannels(name, undefined);
    if (this.isOn(`general.off${group}`)) return;
    const preampAt = `${name}, PreAmp${group}`;
    const amount = located(preampAt, () => this.number(`general.preamp${group}`));
    if (amount || (amount === 0 && !group))
      statements.add({ kind: "preamp", amount }, preampAt, this.channelsOf(group));
    const isGraphic = this.isOn("general.graphiceq") || this.isOn(`general.graphiceq${group}`);
    const points = [];
    for (const slider of [...sliders].sort((one, other) => one - other)) {
      if (this.isOn(`disabled${group}.disabled${slider}`)) continue;
      const where = `${name}, slider ${slider}${group && ` of speaker group ${group}`}`;
      const required = (section: string, word: string) => {
        const value = this.number(`${section}${group}.${word}${slider}`);
        if (value === undefined) throw new BadText(`it has no ${word}`);
        return value;
      };
      const point = located(where, () => {
        const gain = this.number(`gains${group}.gain${slider}`) ?? 0;
        if (isGraphic) return { hz: required("frequencies", "frequency"), db: gain };
        const code = this.number(`filters${group}.filter${slider}`) ?? 0;
        if (gain === 0 && NEEDS_GAIN.includes(code)) return undefined;
        const quality = () => required("qualities", "quality");
        const bands = TYPES[code]?.({ freq: required("frequencies", "frequency"), gain, quality });
        if (!bands)
          throw new BadText(`the device has no ${code === 3 ? "band-pass" : `filter like type ${code}`}`);
        statements.addBands([bands].flat(), where, this.channelsOf(group));
        return undefined;
      });
      if (point) points.push(point);
    }
    if (points.some(({ db }) => db !== 0))
      statements.add(curveEffect(points), `${name}, GraphicEQ${group}`, this.channelsOf(group));
  }
}

export const readPeace = (name: string, text: string) => new PeaceFile(name, valuesIn(name, text)).statements;
