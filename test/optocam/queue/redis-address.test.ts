import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseAddress } from "../../../src/optocam/queue/redis/address.ts";

const SEEDED = { seed: 6, numRuns: 200 };
const anyText = fc.string({ unit: "grapheme", minLength: 1 });

describe("--redis", () => {
  it("reads Sentinels, a cluster and IPv6", () => {
    expect(parseAddress("redis+sentinel://a,b:1/photos/2", { OPTOCAM_REDIS_PASSWORD: "p" })).toMatchObject({
      hosts: [
        { host: "a", port: 26379 },
        { host: "b", port: 1 },
      ],
      ...{ kind: "sentinel", name: "photos", db: 2, login: { password: "p" }, tls: undefined },
    });
    expect(parseAddress("REDISS+Cluster://[::1], b", {})).toMatchObject({
      ...{ kind: "cluster", tls: {} },
      hosts: [{ host: "::1", port: 6379 }, { host: "b" }],
    });
  });

  it("takes any password, and keeps it out of the label", () => {
    const check = (password: string) => {
      expect(parseAddress(`redis://me:${encodeURIComponent(password)}@nas/1`, {})).toMatchObject({
        label: "redis://nas/1",
        login: { username: "me", password },
      });
    };
    fc.assert(fc.property(anyText, check), SEEDED);
    expect(parseAddress("redis://:a#b/c@d:e@nas", {})).toMatchObject({ login: { password: "a#b/c@d:e" } });
  });

  it.each([
    "nas",
    "redis://",
    "redis://a,b",
    "redis://a:0",
    "redis://a/x",
    "redis://a?db=1",
    "redis+sentinel://a",
    "redis+cluster://a/1",
  ])("refuses %s", (text) => expect(() => parseAddress(text, {})).toThrow(/not an address/));
});
