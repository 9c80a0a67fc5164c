// What luacheck cannot see: whether each script's header is true of the script and the modules that it requires.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { LONGEST_FIELD } from "../../../src/optocam/queue/entries.ts";
import { KEY_NAMES, keyOf, PER_STORE, SHARED_KEYS, storedName } from "../../../src/optocam/queue/keys.ts";
import { MODULES } from "../../../src/optocam/queue/lua/shared/index.ts";
import { assemble, withoutComments } from "../../../src/optocam/queue/script.ts";
import { ROOT } from "../../support/sandbox.ts";

const LUA = join(ROOT, "src/optocam/queue/lua");
const READ_COMMANDS =
  "EXISTS HEXISTS HGET HGETALL HLEN HMGET HSCAN HVALS INFO PTTL TIME XINFO XLEN XPENDING XRANGE ZREVRANGEBYSCORE ZSCORE".split(
    " ",
  );

const filesIn = (folder: string) =>
  readdirSync(join(LUA, folder))
    .filter((name) => name.endsWith(".lua") && name !== "prelude.lua")
    .map((name) => ({ name, source: readFileSync(join(LUA, folder, name), "utf8") }));

/** What the pattern's group matches in the text, sorted and without repeats. */
const namesIn = (text: string, pattern: RegExp) =>
  [...new Set([...text.matchAll(pattern)].map(([, name]) => name))].sort();

const scripts = filesIn(".").map((file) => ({ ...file, ...assemble(file.source) }));
const standalone = filesIn("standalone").map((file) => ({ ...file, lua: withoutComments(file.source) }));

describe.each(scripts)("$name", ({ source, keys, lua }) => {
  it("declares the keys and arguments that it uses, and no others", () => {
    expect(keys.toSorted()).toEqual(namesIn(lua, /\bK\.(\w+)/g));
    expect(KEY_NAMES).toEqual(expect.arrayContaining(keys));
    const section = /^-- Arguments:(.*?)^-- Result:/ms.exec(source)?.[1] ?? "";
    const declared = namesIn(section, /^-- {3}(\w+(?:, \w+)*)/gm).flatMap((names) => names.split(", "));
    expect(declared.sort()).toEqual(namesIn(lua, /\bargs\.(?!group\b|epoch\b)(\w+)/g));
  });

  it("uses only modules and functions that exist", () => {
    expect(Object.keys(MODULES)).toEqual(expect.arrayContaining(namesIn(lua, /require\('(.+?)'\)/g)));
    const used = namesIn(lua, new RegExp(`(?<![.\\w])((?:${Object.keys(MODULES).join("|")})\\.\\w+)`, "g"));
    expect(used).toEqual(namesIn(lua, /^function (\w+\.\w+)/gm));
    if (lua.includes("queued.add(")) expect(source).toContain("queued.trackNewEntries()");
  });
});

it.each([...scripts, ...standalone])("$name has a header that tells whether it writes", ({ source, lua }) => {
  expect(source).toMatch(/^-- .*^-- Keys: .*^-- Arguments:.*^-- Result: /ms);
  const writes = namesIn(lua, /call\('?(?!cjson)(\w+)/g).filter(
    (command) => !READ_COMMANDS.includes(command),
  );
  expect(source.startsWith("-- Read-only."), `It calls: ${writes}`).toBe(writes.length === 0);
});

it("lists the same keys and limits in Lua as in TypeScript", () => {
  const luacheckKeys = /local keys = \{(.*?)\}/s.exec(readFileSync(join(ROOT, ".luacheckrc"), "utf8"))?.[1];
  expect(luacheckKeys?.match(/\w+/g)).toEqual(KEY_NAMES);
  expect(MODULES.entries).toContain(`local LONGEST_FIELD = ${LONGEST_FIELD}\n`);
});

it("keeps every field of an entry's state that a script uses", () => {
  const shape = /local STATE = (.*?)\n\}\}/s.exec(MODULES.entries)?.[1] ?? "";
  const used = namesIn(scripts.map(({ lua }) => lua).join("\n"), /\bstate\.(\w+)/g);
  expect(namesIn(shape, /(\w+) =/g)).toEqual(expect.arrayContaining(used));
});

it("documents each key, and deletes each of a camera's when it is forgotten", () => {
  const docs = readFileSync(join(ROOT, "docs/optocam-internals.md"), "utf8");
  const documented = namesIn(docs.replace(/^(?!\| `).*/gm, ""), /`\{(?:S|optocam:queue)\}:(\w+)/g);
  // No other client ever sees the scratch key.
  const lasting = KEY_NAMES.filter((name) => name !== "scratch");
  expect(documented).toEqual(
    lasting
      .filter((name) => name !== "stream")
      .map(storedName)
      .sort(),
  );
  const { keys } = scripts.find(({ name }) => name === "delete-camera-keys.lua")!;
  // Cached photos are deleted by their prefix, and those on their way in expire.
  const covered = [...keys, ...PER_STORE, ...SHARED_KEYS, "cache", "staging"];
  expect(lasting.filter((name) => !covered.includes(name))).toEqual([]);
});

it("keeps the released name of the key that the code calls excluded", () => {
  expect(keyOf({ stream: "optocam:queue", group: "pi-zero" }, "excluded")).toBe("{optocam:queue}:shunned");
});
