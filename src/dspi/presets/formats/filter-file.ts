// The text formats: Console filter exports, REW, AutoEq and Equalizer APO. One grammar covers them all.

import type { Failure } from "../../../core/failure.ts";
import { FIRST_CROSSOVER_TYPE } from "../../protocol/filters/filter-types.ts";
import { FLAT_BAND } from "../../protocol/filters/response.ts";
import { bandRangeProblem, bandShapeProblem, FASTEST_SAMPLE_RATE } from "../../protocol/settings/limits.ts";
import { apoChannel, consoleSection } from "../../settings/channels.ts";
import { BadText, FrequencyReader, NUMBER, parseNumber } from "../../settings/numbers.ts";
import { badFile, quoted } from "../preset.ts";
import { type LineStyle, parseFilter } from "./filter-line.ts";
import { parseGraphicEq } from "./graphic-eq.ts";
import { LONGEST_LINE, linesOf, type TextLine } from "./lines.ts";
import { looksLikeSetting, type Place } from "./looks-like-setting.ts";
import { curveEffect, type Effect, isZeroGain, located, Statements } from "./statements.ts";

/** A file's text, and the way to the files that it includes. */
export interface SourceFile {
  name: string;
  text: string;
  include(path: string, where: string): SourceFile;
}

const FILTER = /^(filter|xover|crossover) ?\d* ?(?::|(?=o(?:n|ff)\b)) ?(on\b|off\b)? ?(.*)$/;
const AMOUNT = new RegExp(`^(?:preamp|delay) ?[:=]? ?(${NUMBER})[.,]? ?([a-z]*)$`);
/** A header that is missed would send its bands to the channel before it, so a damaged one counts too. */
const SECTION = /^\[(.*(?=\])|.*)/;
const UNSUPPORTED = /^(stage|if|elseif|else|endif|eval|copy|convolution|vstplugin|loudnesscorrection) ?:/;
/** Lines that REW writes once in each export, above its filters. */
const REW_HEADER = /^(filter settings file|room eq v\d|equali[sz]er ?:|number\W+enabled)/;
/** One such line is a title, as REW names its measurement. Two that differ were meant to part the channels. */
const CHANNEL_TITLE =
  /^\W*(?:(?:cha?n+[ae]*l+ )?(l|r)(?:eft|ight)?(?: channel| speaker| ear)?|cha?n+[ae]*l+ (\d|c|lfe|sub|[rs][lr]|all))\W*$/;
const BIQUADS = /^biquad ?\d|^[ab][012] ?=/;

class Reader {
  private readonly lines: TextLine[];
  private readonly style: LineStyle;
  private readonly hasSections: boolean;
  private readonly namesChannels: boolean;
  private firstTitle: string | undefined;
  /** The refusal for a title that seems to select a channel. It is dropped if a real selection follows. */
  private strayTitle: Failure | undefined;
  private hasRewHeader = false;
  /** The number and the line of the last active filter on the channels that are selected. */
  private lastFilter: { number: number; line: number } | undefined;
  private device: string | undefined;
  private place: Place = "before-settings";
  /** Whether the channels that are selected have been given a band. */
  private hasBands = false;
  private isInCompoundFilters = false;

  constructor(
    private readonly source: SourceFile,
    private readonly statements: Statements,
    private channels: string[] | undefined,
  ) {
    this.lines = linesOf(source.name, source.text);
    const texts = this.lines.map(({ text }) => text);
    const headers = texts.flatMap((text) => SECTION.exec(text)?.[1] ?? []);
    const isConsole = texts.some((text) => /^# ?dspi console/.test(text)) || headers.some(consoleSection);
    // One unknown name in brackets, in a file of another program, is just a title.
    this.hasSections = isConsole || headers.length > 1;
    this.namesChannels = this.hasSections || texts.some((text) => /^channel ?:/.test(text));
    this.style = {
      isConsole,
      frequencies: new FrequencyReader(texts.filter((text) => /^(filter|xover|crossover|preamp)/.test(text))),
    };
    if (isConsole) statements.format = "console";
  }

  read(): void {
    for (const [at, line] of this.lines.entries()) {
      const where = `${this.source.name}, line ${line.number}`;
      const effect = located(where, () => this.interpret(line, where));
      if (effect) this.add(effect, where);
      if (effect?.kind === "band" && effect.band.type !== 0)
        located(where, () => this.checkNumbering(line, at));
    }
  }

  private add(effect: Effect, where: string): void {
    this.statements.add(effect, where, this.channels);
    const selects = effect.kind === "select";
    if (selects) this.startChannel();
    else if (this.strayTitle) throw this.strayTitle;
    this.place = selects ? "before-settings" : "among-settings";
    this.hasBands ||= "band" in effect;
  }

  private startChannel(): void {
    this.hasBands = false;
    this.strayTitle = undefined;
    this.lastFilter = undefined;
  }

  /** Numbers mean nothing, but a second list from 1 is another EQ. REW itself numbers its last two slots anew. */
  private checkNumbering({ text }: TextLine, line: number): void {
    const number = Number(/^filter ?(\d+)/.exec(text)?.[1]);
    if (Number.isNaN(number) || this.hasRewHeader) return;
    const last = this.lastFilter;
    // Someone who copies a line to add a band often leaves its number.
    if (number === 1 && last && (last.number > 1 || last.line < line - 1))
      throw new BadText(
        'the filters start again from 1, and a second EQ would be added to the first; keep one, write "Channel: L" and "Channel: R" above them, or number on if they belong together',
      );
    this.lastFilter = { number, line };
  }

  private interpret({ text: whole, raw }: TextLine, where: string): Effect | undefined {
    if (REW_HEADER.test(whole)) return this.rewHeader();
    this.isInCompoundFilters = whole.startsWith("compound");
    if (/^(#|\/\/|notes ?:)/.test(whole) || raw.startsWith(";")) return undefined;
    const header = SECTION.exec(whole)?.[1];
    if (header !== undefined) return this.hasSections ? this.section(header) : undefined;
    const text = whole.replace(/ ?(#|\/\/).*/, "");
    const [, command, argument = ""] = /^(channel|include|device|graphiceq) ?: ?(.*)/.exec(text) ?? [];
    const effect = FILTER.test(text)
      ? this.filter(text, where)
      : /^(preamp|delay) ?([:=]|\W*\d)/.test(text) && this.amount(text);
    if (effect && text === whole && raw.length > LONGEST_LINE)
      throw new BadText(`the line is over ${LONGEST_LINE} characters long`);
    if (effect !== false) return effect;
    if (command === "channel") return this.select(argument);
    if (command === "graphiceq") return curveEffect(parseGraphicEq(raw));
    if (command === "device") this.selectDevice(argument);
    else if (command === "include") {
      const path = raw
        .slice(raw.indexOf(":") + 1)
        .trim()
        .replace(/^"|"$/g, "");
      new Reader(this.source.include(path, where), this.statements, this.channels).read();
    } else if (BIQUADS.test(text))
      throw new BadText("these are raw biquad coefficients; export the filter settings as text instead");
    else if (UNSUPPORTED.test(text))
      throw new BadText(
        `the device has nothing like Equalizer APO's ${quoted(raw.split(":")[0] ?? "")}; put # before the line to leave it out`,
      );
    else if (looksLikeSetting(text, this.place))
      throw new BadText(`cannot read ${quoted(raw)}; put # before the line if it is a note`);
    else this.checkTitle(text, raw, where);
    return undefined;
  }

  private rewHeader(): undefined {
    // REW's table repeats its column names above the compound filters.
    if (this.hasBands && !this.isInCompoundFilters)
      throw new BadText(
        'a second export begins here, and its filters would be added to the first\'s; keep one, or write "Channel: L" and "Channel: R" above them',
      );
    this.hasRewHeader = true;
    if (this.place === "before-settings") this.place = "rew-header";
  }

  /** Equalizer APO's sections for other sound cards. One is taken to mean the DSPi. */
  private selectDevice(name: string): void {
    if (name === "all") return;
    this.device ??= name;
    if (name !== this.device)
      throw new BadText(
        `the file has settings for both ${quoted(this.device)} and ${quoted(name)}; keep one device's section, and delete the other's`,
      );
  }

  private checkTitle(text: string, raw: string, where: string): void {
    const [, side, title = side] = CHANNEL_TITLE.exec(text) ?? [];
    if (!title) return;
    this.firstTitle ??= title;
    const isSecond = title !== this.firstTitle && !this.namesChannels;
    const lacksColon = this.namesChannels && /^\W*ch/.test(text) && this.place !== "rew-header";
    if (this.hasBands || isSecond || lacksColon)
      this.strayTitle = badFile(
        where,
        `${quoted(raw)} selects no channel, so its filters would go with the others; write "Channel: L" and "Channel: R"`,
      );
  }

  private section(header: string): Effect | undefined {
    const section = consoleSection(header);
    if (!section)
      throw new BadText(
        `${quoted(header)} is not a channel; write it as [Master L], [SPDIF 1 R], [PDM] or [Output 0: name]`,
      );
    this.channels = [section.channel];
    this.startChannel();
    this.statements.headers.set(section.channel, header);
    return section.enabled === undefined ? undefined : { kind: "enabled", isOn: section.enabled };
  }

  private select(argument: string): Effect {
    const words = argument.split(/[ ,;]+/);
    const channelOf = (word: string) => {
      const channel = apoChannel(word);
      if (!channel)
        throw new BadText(`${quoted(word)} is not one of the channels L R C LFE RL RR SL SR, 1 to 8, or all`);
      return channel;
    };
    this.channels = words.includes("all") ? undefined : [...new Set(words.map(channelOf))];
    return { kind: "select" };
  }

  private filter(text: string, where: string): Effect | undefined {
    const [, word, state, rest = ""] = FILTER.exec(text) ?? [];
    if (!state && rest !== "none") throw new BadText("a filter must be ON or OFF");
    const written = state === "on" ? parseFilter(rest, this.style) : FLAT_BAND;
    // Some programs pad a file with bands of 0 dB, at 0 Hz or with a Q of 0.
    const isPadding = isZeroGain(written) && bandRangeProblem(written, FASTEST_SAMPLE_RATE);
    const band = isPadding ? FLAT_BAND : written;
    // Only the Consoles give an unused band a place.
    if (band.type === 0 && !this.style.isConsole) return undefined;
    const isCrossover = word !== "filter" || band.type >= FIRST_CROSSOVER_TYPE;
    const problem = bandShapeProblem(band, isCrossover);
    if (problem) throw new BadText(problem);
    return { kind: isCrossover ? "crossover" : "band", band: { ...band, where } };
  }

  private amount(text: string): Effect {
    const [kind, unit] = text.startsWith("preamp") ? (["preamp", "dB"] as const) : (["delay", "ms"] as const);
    const [, number, given] = AMOUNT.exec(text) ?? [];
    if (number && kind === "delay" && given === "samples")
      return { kind: "delay-samples", amount: parseNumber(number) };
    if (!number || (given && given !== unit.toLowerCase()))
      throw new BadText(`the ${kind} must be one number, in ${unit}${kind === "delay" ? " or samples" : ""}`);
    return { kind, amount: parseNumber(number) };
  }
}

export function readFilterFile(source: SourceFile): Statements {
  const statements = new Statements("filters");
  new Reader(source, statements, undefined).read();
  return statements;
}
