// Writes photos as the Optocam Zero does, and keeps its own record of them.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { seededRandom } from "../../support/campaign.ts";
import { jpeg, sha256 } from "../rig.ts";

export interface Shot {
  name: string;
  sha256: string;
  /** Kept only if the clock jumped while it was written: its date may then pass a part of it as finished. */
  caughtByJump?: Buffer;
  /** Deleted on the camera, so it need not arrive. */
  isDeleted?: boolean;
}

const DAY_S = 24 * 3600;
const numberOf = (name: string) => Number(/^Optocamzero_(\d+)\.jpg$/.exec(name)?.[1] ?? 0);

export class Camera {
  /** In the order in which they were begun. */
  readonly shots: Shot[] = [];
  private readonly random: ReturnType<typeof seededRandom>;
  private number = 0;

  constructor(
    private readonly folder: string,
    seed: number,
    private readonly clockOffsetMs: () => number,
  ) {
    this.random = seededRandom(seed);
  }

  nextName(): string {
    return `Optocamzero_${++this.number}.jpg`;
  }

  /** Goes on from the highest number on the card, which reuses the names of what has been removed. */
  restart(): void {
    this.number = Math.max(0, ...fs.readdirSync(this.folder).map(numberOf));
  }

  /** A few shots at a time, of which some are cut short by the power switch and some are deleted at once. */
  async burst(count: number): Promise<void> {
    const { chance, between } = this.random;
    const writing: Promise<unknown>[] = [];
    for (let left = count; left > 0; left--) {
      const size = chance(0.002) ? 9e6 : chance(0.02) ? between(6e5, 3e6) : between(2000, 30_000);
      const isDeleted = chance(0.03);
      const shooting = this.shoot(this.nextName(), { size, isCut: chance(0.02) });
      writing.push(shooting.then((shot) => isDeleted && this.delete(shot)));
      await delay(between(0, 30));
    }
    await Promise.all(writing);
  }

  /** Writes in place, piece by piece. With `frames`, it is a recording, and each piece is a whole JPEG. */
  async shoot(name: string, { size = 4000, isCut = false, frames = 0 } = {}): Promise<Shot> {
    const pictures = Array.from({ length: frames || 1 }, () => jpeg(size));
    const bytes = Buffer.concat(pictures).subarray(0, isCut ? size / 2 : undefined);
    const shot: Shot = { name, sha256: sha256(bytes) };
    this.shots.push(shot);
    const pauses = Array.from({ length: frames || this.random.between(1, 4) }, () =>
      this.random.between(0, 60),
    );
    const piece = Math.ceil(bytes.length / pauses.length);
    const offsetAtStart = this.clockOffsetMs();
    fs.mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    const fd = fs.openSync(join(this.folder, name), "wx");
    const stamp = (agoSeconds = 0) => {
      const now = (Date.now() + this.clockOffsetMs()) / 1000 - agoSeconds;
      fs.futimesSync(fd, now, now);
    };
    stamp();
    for (const [index, pause] of pauses.entries()) {
      await delay(pause);
      if (this.clockOffsetMs() !== offsetAtStart) shot.caughtByJump = bytes;
      fs.writeFileSync(fd, bytes.subarray(index * piece, (index + 1) * piece));
      stamp();
    }
    // These show no end, so they are aged to spare the campaign a minute's wait.
    if (isCut || frames) stamp(DAY_S);
    fs.closeSync(fd);
    return shot;
  }

  delete(shot: Shot): void {
    shot.isDeleted = true;
    fs.rmSync(join(this.folder, shot.name), { force: true });
  }
}
