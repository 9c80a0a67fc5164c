// Writing a plan's stages and reading them back. A device can restart between any two frames, and gives no sign
// of it, so each write that may be loud is preceded by a look at the settings that protect against it.
import { setTimeout as delay } from "node:timers/promises";
import { Failure } from "../../../core/failure.ts";
import { poll } from "../../../core/wait.ts";
import { FLASH_TIMEOUT_MS, isLostReply, MAX_ATTEMPTS, Refused } from "../../link/session.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { channelOf, setCall, settingName } from "../../protocol/settings/settings.ts";
import { isWiring } from "../../protocol/settings/wiring.ts";
import { isFactoryDefault, isSame, type LiveState, offsetOf, type SettingValue } from "./live-state.ts";
import { isProtective, mayBeLouder } from "./loudness.ts";
import type { WritePlan } from "./plan.ts";

const BACKOFF_MS = 10;
/** The input source, the wiring and what is in flash change only once the audio has faded and the outputs have restarted. */
const DEFERRED_MS = 1000;
const POLL_MS = 25;

const isDeferred = ({ parameter: { role } }: SettingValue) =>
  role === "source" || role === "wiring" || role === "device-wide";

/** A setting no longer has the value that this job read or wrote. */
export class StateLost extends Failure {
  constructor(what: string) {
    super(
      "failed",
      `The device restarted in mid-change, or another controller changed it: ${what} did not stay.`,
      {
        hint: "A restart loses all that was not saved. Check with 'dspi get' that the speakers are still protected, then repeat the command.",
        fields: { reason: "state_lost" },
      },
    );
  }
}

export class Writer {
  /** The most tries that a write has needed. */
  attempts = 1;
  /** The last value sent for each setting, and whether it has been read back. */
  readonly sent = new Map<number, { entry: SettingValue; isConfirmed: boolean }>();
  /** The values that each setting of the plan may have by now. The first is the one that we know of. */
  private readonly expected = new Map<number, [SettingValue, ...SettingValue[]]>();
  private lostRepliesSeen = 0;

  constructor(
    private readonly live: LiveState,
    private readonly plan: WritePlan,
    /** Throws `StateLost` if the device has lost what earlier commands set and nobody saved. */
    private readonly checkEarlierChanges?: () => Promise<void>,
  ) {
    // The firmware ties some settings together, so one may reach its final value before it is written.
    for (const entry of plan.result) this.expected.set(offsetOf(entry), [live.get(entry), entry]);
  }

  /** When this returns, the whole of the plan's result has been read from the device. */
  async run(): Promise<void> {
    const stages = this.plan.stages.filter((stage) => stage.length > 0);
    for (const stage of stages) {
      for (let [left, attempt] = [stage, 1]; left.length > 0; attempt++) {
        if (attempt > 1) await this.checkAllBut(left);
        if (attempt > MAX_ATTEMPTS || (attempt > 1 && left.some(({ parameter }) => parameter.writesFlash)))
          throw this.notTaken(left);
        if (attempt > 1) await delay(BACKOFF_MS * attempt);
        this.attempts = Math.max(this.attempts, attempt);
        await this.writeInOrder(left);
        left = await this.readBack(left, stage === stages.at(-1) ? this.plan.result : []);
      }
    }
    await this.checkOnceMore();
  }

  /** Throws `StateLost` unless every other setting of the plan is as expected. */
  async checkAllBut(excepted: SettingValue[]): Promise<void> {
    const offsets = new Set(excepted.map(offsetOf));
    await this.check(this.known().filter((entry) => !offsets.has(offsetOf(entry))));
    const { live, plan } = this;
    const { session } = live.device;
    const mayHaveRestarted = session.lostReplies > this.lostRepliesSeen;
    if (mayHaveRestarted && plan.changes.some((change) => mayBeLouder(live.get(change), change)))
      await this.checkEarlierChanges?.();
    this.lostRepliesSeen = session.lostReplies;
  }

  /** A restart usually costs a reply, so after a lost one everything is checked. */
  async checkAfterLostReply(): Promise<void> {
    if (this.live.device.session.lostReplies > this.lostRepliesSeen) await this.checkAllBut([]);
  }

  private known(): SettingValue[] {
    return [...this.expected.values()].map(([entry]) => entry);
  }

  private async check(entries: SettingValue[]): Promise<void> {
    const now = await this.live.afresh().read(entries);
    const lost = now.find((held) => !this.expected.get(offsetOf(held))?.some((entry) => isSame(entry, held)));
    if (lost) throw new StateLost(settingName(lost, this.live.chip));
  }

  /** The first loud write waits for all protections to be checked, and each further one for the nearest. */
  private async writeInOrder(entries: SettingValue[]): Promise<void> {
    let protections: SettingValue[] | undefined;
    for (const entry of entries) {
      const [before = entry] = this.expected.get(offsetOf(entry)) ?? [];
      if (this.plan.result.length > 1 && mayBeLouder(before, entry)) {
        const toCheck = protections && this.nearest(protections, entry);
        protections ??= this.known().filter(isProtective);
        await this.check(toCheck ?? protections);
      }
      await this.write(entry);
    }
  }

  /** The levels and mutes of the entry's channel and of the whole device, or failing those any one protection. */
  private nearest(protections: SettingValue[], entry: SettingValue): SettingValue[] {
    const { chip } = this.live;
    const near = protections.filter(
      (protection) =>
        protection.parameter.size <= 4 &&
        [undefined, channelOf(entry, chip)].includes(channelOf(protection, chip)),
    );
    return near.length > 0 ? near : protections.slice(-1);
  }

  /** Later writes may depend on this one, so after a lost reply it is read back before they go out. */
  private async write(entry: SettingValue): Promise<void> {
    const { dialect, session } = this.live.device;
    const { parameter, record } = entry;
    const calls = isWiring(parameter) ? parameter.calls(dialect, record) : [setCall(dialect, entry, record)];
    for (let attempt = 1; ; attempt++) {
      await this.checkAfterLostReply();
      this.attempts = Math.max(this.attempts, attempt);
      this.noteSent(entry);
      try {
        for (const call of calls)
          await session.send(call, parameter.writesFlash ? FLASH_TIMEOUT_MS : undefined);
        return;
      } catch (error) {
        // Flat firmware shows such a refusal only in the read-back, so both dialects are left to that.
        if (error instanceof Refused && isWiring(parameter)) return;
        if (!isLostReply(error)) throw error;
        if ((await this.readBack([entry])).length === 0) return;
        if (attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  private noteSent(entry: SettingValue): void {
    const offset = offsetOf(entry);
    this.sent.set(offset, { entry, isConfirmed: false });
    this.expected.set(offset, [...(this.expected.get(offset) ?? [entry]), entry]);
    // A change of source may reset the volume, which the plan therefore writes again.
    if (entry.parameter === PARAMETERS.source) this.expected.delete(PARAMETERS.volume.offset(0));
  }

  /** Gives those of `entries` that the device does not hold. `others` are read along, and must be there. */
  private async readBack(entries: SettingValue[], others: SettingValue[] = []): Promise<SettingValue[]> {
    const look = async (isLastLook: boolean) => {
      const now = this.live.afresh();
      await now.read([...others, ...entries]);
      const isMissing = (entry: SettingValue) => !isSame(entry, now.get(entry));
      for (const entry of entries.filter((entry) => !isMissing(entry))) {
        this.sent.set(offsetOf(entry), { entry, isConfirmed: true });
        this.expected.set(offsetOf(entry), [entry]);
      }
      const left = entries.filter(isMissing);
      const lost = left.length === 0 && others.find(isMissing);
      if (lost) throw new StateLost(settingName(lost, this.live.chip));
      return (isLastLook || !left.some(isDeferred)) && left;
    };
    return (await poll(look, { everyMs: POLL_MS, forMs: DEFERRED_MS })) ?? entries;
  }

  /**
   * A read-back of several requests may end on values that a restarted device has too. So the very last request
   * is for a value that this change made, if possible one that no new device has.
   */
  private async checkOnceMore(): Promise<void> {
    const { live, plan } = this;
    const changes = plan.changes
      .filter(({ parameter }) => !parameter.writesFlash)
      // Those that only a bulk read shows take longest.
      .sort((one, other) => Number(!one.parameter.flatGet) - Number(!other.parameter.flatGet));
    const toRead = changes.find((change) => !isFactoryDefault(change)) ?? changes[0];
    const wasOneRequest = plan.result.length === 1 && toRead?.parameter !== PARAMETERS.band;
    if (toRead && !wasOneRequest && !(await live.stillDiffers(toRead)))
      throw new StateLost(settingName(toRead, live.chip));
  }

  private notTaken(entries: SettingValue[]): Failure {
    const names = entries.map((entry) => settingName(entry, this.live.chip));
    const more = names.length > 3 ? ` and ${names.length - 3} more` : "";
    return new Failure("failed", `The device did not take ${names.slice(0, 3).join(", ")}${more}.`, {
      hint: entries.some(({ parameter }) => isWiring(parameter))
        ? "The I2C port or a control surface may have that pin: dspi does not see those."
        : "Its firmware may not allow that value, or another controller is changing it too.",
      fields: { not_taken: names },
    });
  }
}
