import { CHIPS } from "./chips.ts";

/** The reply to a platform read. Its short form packs the minor version and the patch into one byte. */
export const decodePlatform = ([
  id,
  major,
  packed = 0,
  ,
  minor = packed >> 4,
  patch = packed & 0xf,
  beta,
]: Buffer) => ({
  id,
  chip: CHIPS.find(({ platformId }) => platformId === id),
  firmware: `${major}.${minor}.${patch}${beta ? `-beta${beta}` : ""}`,
});
