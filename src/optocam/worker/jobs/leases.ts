import { randomBytes } from "node:crypto";
import { type Camera, isGone } from "../../local/camera.ts";
import { heartbeat } from "../../queue/claim.ts";
import { lock, unlock } from "../../queue/locks.ts";
import { list, type Queue } from "../../queue/script.ts";
import { isFinished, type Job, type Upload } from "./job.ts";
import type { JobTable } from "./job-table.ts";

/** Keeps other workers off our jobs: takes the lock on each image, and renews the locks and the entries. */
export class Leases {
  private readonly token: string;
  /** Our jobs for each image. The first has the lock or has asked for it, and the others wait for its commit. */
  private readonly byImage = new Map<string, Upload[]>();

  constructor(
    private readonly queue: Queue,
    private readonly consumer: string,
    private readonly camera: Camera,
    private readonly jobs: JobTable,
  ) {
    this.token = `${randomBytes(8).toString("hex")}:${consumer}`;
  }

  /** Gives the uploads that are now `locked`. */
  async lock(uploads: Upload[]): Promise<Upload[]> {
    const first = uploads.filter((job) => {
      const others = this.byImage.get(job.entry.imageId);
      if (others) others.push(job);
      else this.byImage.set(job.entry.imageId, [job]);
      return !others;
    });
    await this.acquire(first);
    return first.filter((job) => this.jobs.moveTo(job, { name: "locked" }));
  }

  async renew(): Promise<void> {
    const { queue, consumer, jobs } = this;
    const holders = [...this.byImage.values()].flatMap(([first]) => first ?? []);
    const [lost] = await Promise.all([
      heartbeat(queue, { consumer, ids: jobs.all().map(({ entry }) => entry.id) }),
      this.acquire(holders.filter((job) => job.state.name !== "claimed" && !isFinished(job))),
    ]);
    for (const job of list(lost).flatMap((id) => jobs.get(id) ?? []))
      this.giveUp(job, "another consumer took it");
  }

  /** Frees the locks of a batch that is being committed. Gives the uploads that were waiting for them. */
  async release(batch: Job[]): Promise<Upload[]> {
    const images = batch.flatMap((job) => {
      const image = job.entry.fields.image_id ?? "";
      return this.byImage.get(image)?.[0] === job ? image : [];
    });
    await unlock(this.queue, images, this.token);
    const waiting = images.flatMap((image) => this.byImage.get(image) ?? []);
    for (const image of images) this.byImage.delete(image);
    return waiting.filter((job) => !isFinished(job));
  }

  private async acquire(uploads: Upload[]): Promise<void> {
    const images = uploads.map(({ entry }) => entry.imageId);
    const holders = await lock(this.queue, images, this.token, (name) => isGone(this.camera, name));
    for (const [index, job] of uploads.entries()) {
      if (holders[index]) this.giveUp(job, `lock:${images[index]} is held by someone else`);
    }
  }

  /** A transfer under way may as well finish: the store is write-once, and the commit checks who owns the entry. */
  private giveUp(job: Job, reason: string): void {
    if (job.state.name !== "sending") this.jobs.finish(job, { kind: "waiting", reason });
  }
}
