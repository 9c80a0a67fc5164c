import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { storeContract } from "../contract.ts";

storeContract({
  prepare() {},
  tamper: ({ store }, key, text) => (text ? writeFileSync(join(store, key), text) : rmSync(join(store, key))),
});
