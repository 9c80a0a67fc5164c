// Reads a whole manifest, and gives the last word on each file.
import { crc32, deflateRawSync, inflateRawSync } from "node:zlib";
import pMap from "p-map";
import type { ManifestFolder } from "./folder.ts";
import { highestSequence, type ManifestRecord, type Piece } from "./piece.ts";
import { identityOf, pathOf } from "./records.ts";

const RECORDS_PER_GROUP = 4000;
const COMPRESS_AT_BYTES = 32 * 1024;

/** Records that wait to be compared with each other. Compressed, 300,000 photos fit in a camera's memory. */
class Group {
  private readonly compressed: Buffer[] = [];
  private text = "";

  add(record: ManifestRecord): void {
    this.text += `,${JSON.stringify(record)}`;
    if (this.text.length < COMPRESS_AT_BYTES) return;
    // The copy lets go of zlib's larger buffer.
    this.compressed.push(Buffer.from(deflateRawSync(this.text, { level: 1 })));
    this.text = "";
  }

  records(): ManifestRecord[] {
    const text = this.compressed.map((bytes) => inflateRawSync(bytes).toString()).join("") + this.text;
    return JSON.parse(`[${text.slice(1)}]`);
  }
}

/** Two writers can pick one number. Giving a photo up is then taken to have come last. */
const rank = ({ sequence, forgotten, replaced }: ManifestRecord) =>
  sequence * 2 + (forgotten || replaced ? 1 : 0);

/** Version 0 was found in the store by a repair, and never displaces a photo from the folder. */
const claimToBeCurrent = ({ current, version, sequence }: ManifestRecord) =>
  current && version !== 0 ? sequence + 1 : 0;

/** Sorts the photos of one image so that its current version comes first. */
export const currentFirst = (a: ManifestRecord, b: ManifestRecord) =>
  claimToBeCurrent(b) - claimToBeCurrent(a) || (b.version ?? 0) - (a.version ?? 0);

/** One record for each file, with `current` on one for each image. */
export function latestRecords(records: ManifestRecord[]): ManifestRecord[] {
  const latest = new Map<string, ManifestRecord>();
  for (const record of records.sort((a, b) => rank(a) - rank(b))) {
    const earlier = latest.get(identityOf(record))?.taken_at;
    // Copying a card can make every date on it later.
    if (earlier !== undefined) record.taken_at = Math.min(earlier, record.taken_at ?? earlier);
    latest.set(identityOf(record), record);
  }
  const images = new Set<string>();
  const sorted = [...latest.values()].sort(currentFirst);
  for (const record of sorted) {
    record.current = !record.replaced && !images.has(record.image_id);
    if (record.current) images.add(record.image_id);
  }
  return sorted;
}

export class Manifest {
  /** Every piece that was listed. */
  readonly pieces: Piece[] = [];
  private readonly unreadable: Piece[] = [];
  private readonly replaced = new Set<string>();
  private groups: Group[] = [];
  private hasForgotten = false;

  private constructor(readonly folder: ManifestFolder) {}

  /** `listed` spares the first listing. */
  static async read(folder: ManifestFolder, listed?: Piece[]): Promise<Manifest> {
    const manifest = new Manifest(folder);
    let pieces = listed ?? (await folder.list());
    const count = pieces.reduce((sum, piece) => sum + piece.count, 0);
    manifest.groups = Array.from({ length: Math.ceil((count + 1) / RECORDS_PER_GROUP) }, () => new Group());
    // A camera may merge pieces meanwhile. It writes the new one before it removes any, so another listing shows it.
    while (pieces.length > 0) {
      await pMap(pieces, (piece) => manifest.add(piece), { concurrency: 8 });
      const seen = new Set(manifest.pieces.map(({ name }) => name));
      pieces = (await folder.list()).filter(({ name }) => !seen.has(name));
    }
    return manifest;
  }

  get sequence(): number {
    return highestSequence(this.pieces);
  }

  /** The pieces that could not be read, unless another has taken their place. */
  get damaged(): Piece[] {
    return this.unreadable.filter(({ name }) => !this.replaced.has(name));
  }

  /** Pages in no particular order. The photos of one name are on one page. */
  *pages(): Generator<ManifestRecord[]> {
    for (const group of this.groups) yield latestRecords(group.records());
  }

  forgotten(): ManifestRecord[] {
    const found: ManifestRecord[] = [];
    if (this.hasForgotten)
      for (const page of this.pages()) found.push(...page.filter(({ forgotten }) => forgotten));
    return found;
  }

  private async add(piece: Piece): Promise<void> {
    this.pieces.push(piece);
    if (this.replaced.has(piece.name)) return;
    const content = await this.folder.read(piece);
    if (content === "damaged") this.unreadable.push(piece);
    if (typeof content === "string") return;
    for (const name of content.replaces) this.replaced.add(name);
    for (const record of content.records) {
      this.hasForgotten ||= record.forgotten === true;
      this.groups[crc32(pathOf(record)) % this.groups.length]?.add(record);
    }
  }
}
