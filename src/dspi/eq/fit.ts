// The nearest bands that the device can hold, for a bank that it cannot.

import { clamp } from "../../core/clamp.ts";
import type { SettingRequest } from "../device/settings/requests.ts";
import {
  type Bank,
  badFile,
  bandsIn,
  bankProblems,
  type PlacedBand,
  type Preset,
  roomIn,
} from "../presets/preset.ts";
import { type Chip, RP2350 } from "../protocol/chips.ts";
import {
  FILTER_TYPES,
  LINKWITZ_TRANSFORM,
  MAX_Q,
  MIN_FREQUENCY,
  MIN_Q,
  maxFrequency,
} from "../protocol/filters/filter-types.ts";
import { isFixedPoint, saturates, withPlayableGain } from "../protocol/filters/fixed-point.ts";
import {
  type Band,
  bandResponse,
  clampedBand,
  FLAT_BAND,
  response,
  sweep,
} from "../protocol/filters/response.ts";
import { hasGain, hasQ, MAX_GAIN_DB, MIN_GAIN_DB } from "../protocol/settings/limits.ts";
import { isOutput, levelOf } from "../settings/channels.ts";
import { type Curve, gainsOf, HIGH_HZ, LOW_HZ } from "./curves.ts";
import { fitCurve } from "./fit-curve.ts";

const MAX_BANDS_TO_FIT = 64;
/** Differences further down than this are inaudible, and in a notch or a stop band they have no bound. */
const FLOOR_DB = -40;
const PEAK = FILTER_TYPES.indexOf("peak");
const NOTCH = FILTER_TYPES.indexOf("notch");
const ROUNDS = { betweenDrops: 4, perTurn: 25 };
const TURNS = 3;

export interface FitError {
  channel: string;
  /** The largest difference from the file's response between 20 Hz and 20 kHz, and where it lies. */
  error_db: number;
  at_hz: number;
}

interface FittedBank {
  bands: PlacedBand[];
  /** The part of a curve that is the same at all frequencies, which goes into the preamp. */
  level?: number;
  error: Omit<FitError, "channel">;
}

function nearestAllowed(band: PlacedBand, sampleRate: number, chip: Chip): PlacedBand {
  if (band.bypass) return band;
  const near = { ...band, ...clampedBand(band, sampleRate) };
  if (hasGain(band.type)) {
    const inRange = { ...near, gain: clamp(band.gain, MIN_GAIN_DB, MAX_GAIN_DB) };
    return isFixedPoint(chip) ? withPlayableGain(inRange) : inRange;
  }
  if (band.type !== LINKWITZ_TRANSFORM) return near;
  const gain = clamp(band.gain, MIN_FREQUENCY, maxFrequency(band.type, sampleRate));
  return { ...near, gain, qp: band.qp && clamp(band.qp, MIN_Q, MAX_Q) };
}

/** A boost that is too large for an RP2040 to compute becomes several smaller ones. */
function split(band: PlacedBand, chip: Chip): PlacedBand[] {
  if (!isFixedPoint(chip) || !hasGain(band.type) || !saturates(band)) return [band];
  const half = split({ ...band, gain: band.gain / 2 }, chip);
  return [...half, ...half];
}

/** An even sweep, and more points around each band, where a narrow one could slip between the others. */
const gridFor = (bands: Band[], count: number) => [
  ...sweep(count),
  ...bands
    .flatMap(({ freq, q }) => [-0.5, 0, 0.5].map((widths) => freq * (1 + widths / Math.max(q, 1))))
    .filter((hz) => hz >= 20 && hz <= 20_000),
];

const rounded = (numbers: Partial<Band>): Partial<Band> =>
  Object.fromEntries(
    Object.entries(numbers).map(([key, value]) => [key, Number(Number(value).toPrecision(4))]),
  );

const gap = (wanted: number, got: number) => Math.max(wanted, FLOOR_DB) - Math.max(got, FLOOR_DB);

/** A pattern search: each number of each band takes a step while that helps, and a shorter one when it does not. */
class Search {
  private readonly grid: number[];
  private readonly target: number[];
  private total: number[];
  private readonly parts: { band: PlacedBand; curve: number[] }[];

  constructor(
    wanted: PlacedBand[],
    private readonly sampleRate: number,
    private readonly chip: Chip,
  ) {
    // The points past both ends keep the search from hiding a boost where only the speakers would notice.
    this.grid = [...gridFor(wanted, 160), ...sweep(6, 5, 18), ...sweep(8, 20_300, 0.49 * sampleRate)];
    this.target = response(wanted, this.grid, sampleRate);
    this.parts = wanted.flatMap((band) => split(band, chip)).map((band) => this.part(band));
    this.total = response(this.bands, this.grid, sampleRate);
  }

  get bands(): PlacedBand[] {
    return this.parts.map(({ band }) => band);
  }

  /** Low-passes and high-passes may be guarding a speaker, so they are never dropped or moved. */
  dropLeastMissed(): boolean {
    const costs = this.parts.map(({ band, curve }) =>
      band.bypass || hasGain(band.type) || band.type === NOTCH || curve.every((gain) => gain === 0)
        ? this.cost(curve)
        : Number.POSITIVE_INFINITY,
    );
    const least = Math.min(...costs);
    if (least === Number.POSITIVE_INFINITY) return false;
    this.parts.splice(costs.indexOf(least), 1);
    this.total = response(this.bands, this.grid, this.sampleRate);
    return true;
  }

  /** Puts a new peak where the error is largest. */
  addWhereWorst(where: string): void {
    const gaps = this.target.map((gain, point) => gap(gain, this.total[point] as number));
    const worst = gaps.reduce((most, next) => (Math.abs(next) > Math.abs(most) ? next : most));
    const peak = {
      ...FLAT_BAND,
      type: PEAK,
      freq: this.grid[gaps.indexOf(worst)] as number,
      gain: worst,
      q: 5,
    };
    this.parts.push(this.part({ ...peak, ...rounded({ freq: peak.freq, gain: worst }), where }));
    this.total = response(this.bands, this.grid, this.sampleRate);
  }

  refine(rounds: number): void {
    const moves = [...this.parts.entries()]
      .filter(([, { band }]) => hasGain(band.type) && !band.bypass)
      .flatMap(([at, { band }]) => [
        { at, step: 0.5, move: (from: Band, step: number) => ({ gain: from.gain + step }) },
        { at, step: 0.02, move: (from: Band, step: number) => ({ freq: from.freq * 2 ** step }) },
        ...(hasQ(band.type)
          ? [{ at, step: 0.2, move: (from: Band, step: number) => ({ q: from.q * 2 ** step }) }]
          : []),
      ]);
    for (let round = 0; round < rounds; round++) {
      for (const entry of moves) {
        const tryStep = (step: number) => this.tryChange(entry.at, (band) => entry.move(band, step));
        entry.step *= tryStep(entry.step) ? 1.5 : tryStep(-entry.step) ? -1.5 : 0.5;
      }
    }
  }

  private part(wanted: PlacedBand) {
    const band = nearestAllowed(wanted, this.sampleRate, this.chip);
    return { band, curve: bandResponse(band, this.grid, this.sampleRate) };
  }

  private tryChange(at: number, change: (band: Band) => Partial<Band>): boolean {
    const old = this.parts[at] as Search["parts"][number];
    const next = this.part({ ...old.band, ...rounded(change(old.band)) });
    if (!(this.cost(old.curve, next.curve) < this.cost() - 1e-9)) return false;
    this.parts[at] = next;
    this.total = this.total.map(
      (gain, point) => gain - (old.curve[point] as number) + (next.curve[point] as number),
    );
    return true;
  }

  /** The error with one curve taken out and another put in. The fourth power makes the worst places count most. */
  private cost(without?: number[], added?: number[]): number {
    let sum = 0;
    for (let point = 0; point < this.grid.length; point++) {
      const got = (this.total[point] as number) - (without?.[point] ?? 0) + (added?.[point] ?? 0);
      const square = gap(this.target[point] as number, got) ** 2;
      sum += square * square;
    }
    return sum;
  }
}

/** In level, from 20 Hz to 20 kHz. */
export function largestDifference(wanted: Curve, got: Curve, sampleRate: number) {
  const corners = (wanted.points ?? []).map(({ hz }) => hz).filter((hz) => hz >= LOW_HZ && hz <= HIGH_HZ);
  const grid = [...gridFor([...wanted.bands, ...got.bands], 2000), ...corners];
  const [target, actual] = [gainsOf(wanted, grid, sampleRate), gainsOf(got, grid, sampleRate)];
  const errors = target.map((gain, point) => Math.abs(gap(gain, actual[point] as number)));
  const worst = Math.max(...errors);
  return { error_db: Math.ceil(worst * 100) / 100, at_hz: Math.round(grid[errors.indexOf(worst)] as number) };
}

const curveOf = (bands: Band[], level = 0): Curve => ({ channels: [], level, bands });

const noRoom = (bank: Bank) =>
  badFile(
    bank.where,
    `a channel has room for ${roomIn(bank)} of these filters, and none is safe to leave out`,
  );

/** The bank's peaks and shelves become part of the curve. Its other filters stay as they are. */
function fitCurveBank(
  bank: Bank,
  { points, where }: NonNullable<Bank["curve"]>,
  sampleRate: number,
  chip: Chip,
) {
  const heard = bank.bands.filter(({ type, bypass }) => type !== 0 && !bypass);
  const kept = heard
    .filter(({ type }) => !hasGain(type))
    .map((band) => nearestAllowed(band, sampleRate, chip));
  if (kept.length >= roomIn(bank)) throw noRoom(bank);
  const target = { ...curveOf(heard.filter(({ type }) => hasGain(type))), points };
  const fit = fitCurve(target, roomIn(bank) - kept.length, sampleRate, chip);
  const bands = [...kept, ...fit.bands.map((band) => ({ ...band, where }))];
  const error = largestDifference({ ...target, bands: heard }, curveOf(bands, fit.level), sampleRate);
  return { bands, level: fit.level, error };
}

function fitBank(bank: Bank, sampleRate: number, chip: Chip): FittedBank {
  const wanted = bandsIn(bank);
  const tooMany = wanted[MAX_BANDS_TO_FIT];
  if (tooMany) throw badFile(tooMany.where, `--fit takes at most ${MAX_BANDS_TO_FIT} bands for a channel`);
  if (bank.curve) return fitCurveBank(bank, bank.curve, sampleRate, chip);
  const search = new Search(wanted, sampleRate, chip);
  while (search.bands.length > roomIn(bank)) {
    if (!search.dropLeastMissed()) throw noRoom(bank);
    search.refine(ROUNDS.betweenDrops);
  }
  const candidates = [search.bands];
  // Each turn tries a new band in place of the least missed.
  for (let turn = 0; turn <= TURNS; turn++) {
    if (turn > 0 && search.bands.length === roomIn(bank) && bank.kind === "band") {
      search.addWhereWorst(bank.where);
      search.refine(ROUNDS.betweenDrops);
      search.dropLeastMissed();
    }
    search.refine(ROUNDS.perTurn);
    candidates.push(search.bands);
  }
  return candidates
    .map((bands) => ({ bands, error: largestDifference(curveOf(wanted), curveOf(bands), sampleRate) }))
    .reduce((best, other) => (other.error.error_db < best.error.error_db ? other : best));
}

function withLevel(
  settings: SettingRequest[],
  { channel, where, part }: Bank,
  level: number,
): SettingRequest[] {
  const setting = levelOf(channel);
  const given = settings.find((request) => request.setting === setting);
  const value = Number((Number(given?.values.value ?? 0) + level).toFixed(6));
  const request = { setting, values: { value }, where, part, onlyLower: isOutput(channel) };
  return [...settings.filter((other) => other !== given), request];
}

/** Banks that the device can hold stay exactly as they are. */
export function fitPreset(
  preset: Preset,
  sampleRate: number,
  chip = RP2350,
): { preset: Preset; errors: FitError[] } {
  const fitted = new Map<string, FittedBank>();
  const errors: FitError[] = [];
  let { settings } = preset;
  const banks = preset.banks.map((bank) => {
    const isComputable = !isFixedPoint(chip) || !bank.bands.some(saturates);
    if (isComputable && bankProblems(bank, sampleRate).length === 0) return bank;
    const key = JSON.stringify([bank.bands, bank.curve], (name, value) =>
      name === "where" ? undefined : value,
    );
    const fit = fitted.get(key) ?? fitBank(bank, sampleRate, chip);
    fitted.set(key, fit);
    errors.push({ channel: bank.channel, ...fit.error });
    if (fit.level !== undefined) settings = withLevel(settings, bank, fit.level);
    return { ...bank, bands: fit.bands, curve: undefined };
  });
  return { preset: { ...preset, banks, settings }, errors };
}
