// Long lists are read a page at a time, so that no script holds Redis up for long.
import { list } from "./script.ts";

export interface Cursor {
  cursor: string | undefined;
}

export interface Page<T> {
  items: T[];
  /** Unset on the last page. */
  next?: string;
}

export async function* pages<T>(read: (cursor: string | undefined) => Promise<Page<T>>) {
  let cursor: string | undefined;
  do {
    const page = await read(cursor);
    yield list(page.items);
    cursor = page.next;
  } while (cursor);
}
