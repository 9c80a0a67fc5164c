// Files from AutoEq's server, kept on disk so that they can be used with no network.
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../../core/atomic-write.ts";
import { errorCode, unless } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { readUpTo } from "../../../core/read-start.ts";
import { stateFolder } from "../../../core/settings.ts";
import { inheritOwner, makeFolder } from "../../../core/state-files.ts";

const AUTOEQ_URL = "https://raw.githubusercontent.com/jaakkopasanen/AutoEq/master/results";

const FRESH_MS = 7 * 24 * 3600 * 1000;
/** With a copy to fall back on, a dead link is not worth a long wait. */
const TIMEOUT_MS = { withCopy: 5000, without: 60_000 };
/** The index is about 1 MB. */
const MAX_BYTES = 10_000_000;

export interface DownloadOptions {
  /** The address of the folder that holds AutoEq's INDEX.md. */
  url?: string | undefined;
  /** Fetch again, however new the copy is. */
  refresh?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

function addressOf(path: string, base = AUTOEQ_URL): URL {
  const url = URL.canParse(base) ? new URL(path, base.replace(/\/?$/, "/")) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new Failure(
    "invalid",
    "AutoEq's address must begin with http:// or https://, and hold no password.",
    {
      hint: `Give the folder that has INDEX.md, such as ${AUTOEQ_URL}.`,
    },
  );
}

async function fetchText(url: URL, signal: AbortSignal): Promise<string> {
  const { ok, status, body } = await fetch(url, { signal });
  if (!ok) {
    await body?.cancel();
    throw new Error(`HTTP ${status}`);
  }
  const bytes = body ? await readUpTo(body, MAX_BYTES) : Buffer.alloc(0);
  if (bytes.length > MAX_BYTES) throw new Error("it is over 10 MB");
  return new TextDecoder().decode(bytes);
}

function keep(folder: string, file: string, text: string): void {
  try {
    makeFolder(folder);
    writeFileAtomic(file, text);
    inheritOwner(file);
  } catch (error) {
    throw new Failure(
      "invalid",
      `Cannot keep a copy in ${folder} (${errorCode(error) ?? messageOf(error)}).`,
      {
        hint: "Make room there, or set XDG_STATE_HOME to a folder that you may write in.",
      },
    );
  }
}

/**
 * The copy if it is fresh, else the server's file, else the copy with a note. `parse` must throw for a text that
 * is not what was asked for, such as a hotel's login page, which then does not replace a good copy.
 */
export async function download<Value>(
  path: string,
  parse: (text: string) => Value | Promise<Value>,
  { url: base, refresh, signal }: DownloadOptions,
): Promise<{ file: string; text: string; value: Value; notes: string[] }> {
  const url = addressOf(path, base);
  const folder = join(stateFolder("dspi"), "autoeq");
  const file = join(folder, createHash("sha256").update(url.href).digest("hex").slice(0, 32));
  const parsed = async (text: string) => ({ file, text, value: await parse(text), notes: [] });
  const saved = unless(["ENOENT", "ENOTDIR"], () => statSync(file))?.mtime;
  const copy = saved && (await parsed(readFileSync(file, "utf8")).catch(() => undefined));
  if (copy && !refresh && Math.abs(Date.now() - saved.getTime()) < FRESH_MS) return copy;
  const timeout = AbortSignal.timeout(copy && !refresh ? TIMEOUT_MS.withCopy : TIMEOUT_MS.without);
  let fetched: Awaited<ReturnType<typeof parsed>>;
  try {
    fetched = await parsed(await fetchText(url, AbortSignal.any(signal ? [timeout, signal] : [timeout])));
  } catch (error) {
    if (signal?.aborted) throw new Failure("cancelled", "Stopped before any change had begun.");
    const cause = (error as Error).cause ?? error;
    const reason = timeout.aborted ? "no answer in time" : (errorCode(cause) ?? messageOf(cause));
    const problem = `Cannot get ${url.href} (${reason}).`;
    if (copy && !refresh)
      return { ...copy, notes: [`${problem} This is the copy of ${saved.toISOString().slice(0, 10)}.`] };
    throw new Failure("unreachable", problem, {
      hint: "Check the network, and --autoeq-url if you have set it. What has been fetched once works offline.",
    });
  }
  keep(folder, file, fetched.text);
  return fetched;
}
