// What optocam reads from other programs and from its own files: any sound input reads back, and damage does no harm.
import { createHash, createHmac } from "node:crypto";
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { encode } from "jpeg-js";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Failure } from "../../src/core/failure.ts";
import { decodePreview, drawPicture } from "../../src/optocam/commands/shared/picture.ts";
import { shortHash } from "../../src/optocam/local/state.ts";
import { decodePiece, type Piece } from "../../src/optocam/manifest/piece.ts";
import { filesOnPage } from "../../src/optocam/sources/gallery.ts";
import { FetchRecord } from "../../src/optocam/sources/record.ts";
import { parseListing } from "../../src/optocam/sources/ssh/listing.ts";
import { BY_DATE } from "../../src/optocam/sources/ssh/script.ts";
import { parseSshAddress } from "../../src/optocam/ssh/address.ts";
import { KnownHostKeys } from "../../src/optocam/ssh/known-hosts.ts";
import { rememberedWindow } from "../../src/optocam/worker/link-memory.ts";
import { FIRST_WINDOW_BYTES } from "../../src/optocam/worker/window.ts";
import { Sandbox } from "../support/sandbox.ts";

const RUNS = { seed: 20 };

const junk = fc.oneof(
  fc.string({ unit: "binary", maxLength: 4 }),
  fc.constantFrom("", "e999", "-", "9", "\n", "\0", "[", "(", "\\", "null", "*", "|"),
);

/** `text` with a few characters replaced. */
const damaged = (text: string) =>
  fc
    .tuple(fc.nat(text.length), fc.oneof(fc.tuple(fc.nat(6), junk), fc.constant([1, "9"] as const)))
    .map(([at, [length, other]]) => text.slice(0, at) + other + text.slice(at + length));

const fileName = fc.string({ unit: "binary", minLength: 1 }).map((text) => text.replace(/[/\0]/g, "\n"));
const remoteFiles = fc.uniqueArray(
  fc.record({ name: fileName, size: fc.nat(), mtime: fc.nat(), ctime: fc.nat() }, { noNullPrototype: true }),
  { selector: ({ name }) => name },
);

function stateFolder(): Sandbox {
  const sandbox = new Sandbox();
  vi.stubEnv("XDG_STATE_HOME", sandbox.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  return sandbox;
}

describe("known_hosts", () => {
  const KEY = Buffer.from("the server's key");
  const OTHER_KEY = Buffer.from("another key");
  const hashed = (name: string) =>
    `|1|${btoa("salt")}|${createHmac("sha1", "salt").update(name).digest("base64")}`;

  function judge() {
    const file = new Sandbox().path("known_hosts");
    return (text: string, key = KEY) => {
      writeFileSync(file, text);
      const objection = new KnownHostKeys({ host: "nas.lan", port: 22 }, [file]).objection(key);
      return objection?.message.match(/unknown|changed|revoked/)?.[0] ?? "trusted";
    };
  }

  it("judges a key by the lines that name the server, in any order and spelling", () => {
    const verdict = judge();
    const ours = ["nas.lan", "NAS.lan", "a,nas.lan,b", "*.lan", "n?s.*", "*,!b", hashed("nas.lan")];
    const others = ["nas", "nasxlan", "nas.lan.org", "[nas.lan]:2222", "*,!nas.*", hashed("nas")];
    const line = fc.record({
      marker: fc.constantFrom("", "", "", "@revoked", "@cert-authority", "#"),
      names: fc.constantFrom(...ours, ...others),
      key: fc.constantFrom(KEY, OTHER_KEY),
      gap: fc.constantFrom(" ", "\t", "  "),
      end: fc.constantFrom("\n", "\r\n", " a comment\n\n"),
    });
    const property = fc.property(fc.array(line), (lines) => {
      const text = lines.map(
        ({ marker, names, key, gap, end }) =>
          [marker, names, "ssh-ed25519", key.toString("base64")].join(gap) + end,
      );
      const keys = (marker: string) =>
        lines.filter((one) => one.marker === marker && ours.includes(one.names)).map(({ key }) => key);
      const unrevoked = keys("").includes(KEY) ? "trusted" : keys("").length > 0 ? "changed" : "unknown";
      expect(verdict(text.join(""))).toBe(keys("@revoked").includes(KEY) ? "revoked" : unrevoked);
    });
    fc.assert(property, { ...RUNS, numRuns: 300 });
  });

  it("never trusts another key, however the file is damaged", () => {
    const verdict = judge();
    const text = ["*.lan,!b", hashed("nas.lan")].map((names) => `${names} ssh-rsa ${KEY.toString("base64")}`);
    fc.assert(
      fc.property(damaged(text.join("\n")), (file) => verdict(file, OTHER_KEY) !== "trusted"),
      { ...RUNS, numRuns: 300 },
    );
  });
});

it("reads any user, password and path from an SSH address, and the same place from its label", () => {
  const word = fc.string({ unit: "grapheme", minLength: 1 });
  const folder = word.map((text) => `x${text.replaceAll("/", "")}`);
  const port = fc.integer({ min: 1, max: 65_535 });
  const property = fc.property(word, word, port, fc.array(folder), (user, password, port, folders) => {
    const pathOf = (escaped: (text: string) => string) => folders.map((name) => `/${escaped(name)}`).join("");
    const login = [user, password].map(encodeURIComponent).join(":");
    const address = parseSshAddress(`sftp://${login}@nas:${port}${pathOf(encodeURIComponent)}`);
    expect(address).toMatchObject({ user, password, host: "nas", port, path: pathOf(String) });
    expect(parseSshAddress(address!.label)).toEqual({ ...address, password: undefined });
  });
  fc.assert(property, RUNS);
});

describe("a camera's listing", () => {
  type File = { name: string; size: number; mtime: number; ctime: number };

  function listingOf(files: File[]): string {
    const line = ({ name, size }: File, seconds: number) => {
      const time = new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");
      const hex = name.includes("\n") ? `x${Buffer.from(`./${name}`).toString("hex")} ` : "";
      return `${hex}-rw-r--r--    1 0   0   ${size} ${time} +0000 ./${name.replaceAll("\n", "?")}`;
    };
    const [byChange, byDate] = (["ctime", "mtime"] as const).map((time) =>
      files.map((file) => line(file, file[time])),
    );
    return [...byChange, BY_DATE, ...byDate].join("\n");
  }

  it("gives back any files", () => {
    const property = fc.property(remoteFiles, (files) => {
      expect(parseListing(listingOf(files))).toEqual({ files, problems: [] });
    });
    fc.assert(property, RUNS);
  });

  it("gives only real sizes and dates when it is damaged", () => {
    const text = listingOf(
      ["a.jpg", "b\n.jpg"].map((name) => ({ name, size: 5, mtime: 1.7e9, ctime: 1.8e9 })),
    );
    const property = fc.property(damaged(text), (listing) =>
      parseListing(listing).files.every(({ size, mtime, ctime }) =>
        [size, mtime, ctime].every(Number.isInteger),
      ),
    );
    fc.assert(property, { ...RUNS, numRuns: 500 });
  });
});

describe("a gallery's page", () => {
  /** Flask escapes all that is not ASCII. */
  const pageOf = (table: object) => {
    const asEscape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return `<script>\n  const VERS = ${JSON.stringify(table).replace(/[^ -~]/g, asEscape)};  // note\n</script>`;
  };

  it("gives back any files", () => {
    const property = fc.property(remoteFiles, (files) => {
      const table = Object.fromEntries(files.map(({ name, size, mtime }) => [name, `${size}-${mtime}`]));
      const listed = new Set(filesOnPage(pageOf(table)));
      expect(listed).toEqual(new Set(files.map(({ ctime: _, ...file }) => file)));
    });
    fc.assert(property, RUNS);
  });

  it("gives only real sizes and dates when it is damaged", () => {
    const property = fc.property(damaged(pageOf({ "a.jpg": "5-1700000000", "b.jpg": "0" })), (page) =>
      (filesOnPage(page) ?? []).every(({ size, mtime }) => [size, mtime].every(Number.isSafeInteger)),
    );
    fc.assert(property, { ...RUNS, numRuns: 500 });
  });
});

it("keeps the whole lines of a record of fetched photos, whatever lies between them", () => {
  const sandbox = stateFolder();
  const noise = fc.oneof(fc.string({ unit: "binary" }), fc.json({ maxDepth: 1 }));
  const property = fc.property(remoteFiles, noise, (files, between) => {
    const lines = files.map((file) => `${JSON.stringify({ ...file, sha256: "aa" })}\n${between}`);
    sandbox.write(`optocam/fetched/${shortHash("/photos")}/photos.jsonl`, lines.join("\n"));
    const record = new FetchRecord("/photos");
    return files.every((file) => record.has(file) && !record.has({ ...file, size: file.size + 1 }));
  });
  fc.assert(property, RUNS);
});

it("starts with a window that lets a photo through, whatever is remembered of the link", () => {
  const sandbox = stateFolder();
  const saved = (windowBytes: unknown) => JSON.stringify({ format: 1, windowBytes });
  const file = fc.oneof(damaged(saved(50_000)), fc.jsonValue({ maxDepth: 1 }).map(saved));
  const property = fc.property(file, (text) => {
    sandbox.write("optocam/links/store.json", text);
    const { size } = rememberedWindow("store");
    return size >= 1 && size <= FIRST_WINDOW_BYTES;
  });
  fc.assert(property, { ...RUNS, numRuns: 200 });
});

describe("a manifest's piece that matches its hash", () => {
  const RECORD = {
    key: "cam/a.jpg",
    sha256: "a".repeat(64),
    size: 1,
    stored_at: 1,
    image_id: "a",
    sequence: 1,
  };
  const HEADER = '{"format":1,"replaces":[]}\n';

  function decoded(text: string) {
    const bytes = gzipSync(text, { level: 1 });
    const hash = createHash("sha256").update(bytes).digest("hex").slice(0, 16);
    return decodePiece({ hash } as Piece, bytes, "cam");
  }

  it("gives only sound records below the camera's folder, with any value anywhere", () => {
    const field = fc.constantFrom(...Object.keys(RECORD), "taken_at", "version");
    const path = fc.array(fc.constantFrom("", ".", "..", "cam", "a.jpg")).map((parts) => parts.join("/"));
    const value = fc.oneof(path, fc.jsonValue({ maxDepth: 1 }), fc.constant([RECORD.sha256]));
    const property = fc.property(field, value, (name, replacement) => {
      for (const record of decoded(HEADER + JSON.stringify({ ...RECORD, [name]: replacement }))?.records ??
        []) {
        expect(record.key.split("/").filter((part) => ["", ".", ".."].includes(part))).toEqual([]);
        expect(record).toMatchObject({ key: expect.stringMatching(/^cam\//), sha256: RECORD.sha256 });
        expect([record.size, record.stored_at, record.sequence].every(Number.isFinite)).toBe(true);
      }
    });
    fc.assert(property, { ...RUNS, numRuns: 400 });
  });

  it("is damaged if it unpacks to over 64 MiB", () => {
    const text = HEADER + JSON.stringify(RECORD);
    expect(decoded(text.padEnd(1024 ** 2))?.records).toHaveLength(1);
    expect(decoded(text.padEnd(64 * 1024 ** 2 + 1))).toBeUndefined();
  });
});

describe("a preview", () => {
  const PIXELS = Buffer.from(Array.from({ length: 24 * 16 * 4 }, (_, at) => at % 251));

  it("is drawn within the screen or refused, however it is damaged", () => {
    const { data } = encode({ width: 24, height: 16, data: PIXELS });
    const screen = fc.record({
      columns: fc.integer({ min: 1, max: 40 }),
      rows: fc.integer({ min: 1, max: 12 }),
    });
    const property = fc.property(fc.nat(data.length - 1), fc.nat(255), screen, (at, byte, size) => {
      try {
        const lines = drawPicture(decodePreview(Buffer.from(data).fill(byte, at, at + 1)), size, false);
        return lines.length <= size.rows && lines.every((line) => line.length <= size.columns);
      } catch (error) {
        return error instanceof Failure;
      }
    });
    fc.assert(property, RUNS);
  });

  it("is not drawn if it claims over 5 megapixels", () => {
    const { data } = encode({ width: 24, height: 16, data: PIXELS });
    // The height and the width follow the frame's marker, length and precision.
    const sizeAt = data.indexOf("ffc0", 0, "hex") + 5;
    data.writeUInt16BE(2001, sizeAt);
    data.writeUInt16BE(2500, sizeAt + 2);
    expect(() => decodePreview(data)).toThrow("maxResolutionInMP");
  });
});
