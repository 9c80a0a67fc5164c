import { join } from "node:path";
import { inPages, type Photo, photoAt } from "../../photos/scan.ts";

const PAGE = 256;

/** The names and dates of a scan, known by number. At about 35 bytes each, 300,000 fit in a camera's memory. */
export class CardListing {
  readonly count: number = 0;
  private readonly pages: { names: string; ends: Uint32Array; dates: Float64Array }[] = [];

  constructor(
    readonly folder: string,
    photos: Iterable<Pick<Photo, "relative" | "mtimeMs">>,
  ) {
    for (const page of inPages(photos, PAGE)) {
      let end = 0;
      this.pages.push({
        names: page.map(({ relative }) => relative).join(""),
        ends: Uint32Array.from(page, ({ relative }) => {
          end += relative.length;
          return end;
        }),
        dates: Float64Array.from(page, ({ mtimeMs }) => mtimeMs),
      });
      this.count += page.length;
    }
  }

  all(): Uint32Array {
    return new Uint32Array(this.count).map((_, at) => at);
  }

  /** The path below the folder. */
  relative(at: number): string {
    const page = this.pages[Math.floor(at / PAGE)];
    return page?.names.slice(page.ends[(at % PAGE) - 1] ?? 0, page.ends[at % PAGE]) ?? "";
  }

  path(at: number): string {
    return join(this.folder, this.relative(at));
  }

  date(at: number): number {
    return this.pages[Math.floor(at / PAGE)]?.dates[at % PAGE] ?? 0;
  }

  /** The files as they are now, without those that have gone or have been written to since the scan. */
  photos(numbers: number[]): { at: number; photo: Photo }[] {
    return numbers.flatMap((at) => {
      const photo = photoAt(this.path(at), this.relative(at));
      return photo?.mtimeMs === this.date(at) ? { at, photo } : [];
    });
  }
}
