import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { storeContract } from "../contract.ts";
import { resumeContract, zeroSomeBytes } from "../resume-contract.ts";

storeContract({
  prepare() {},
  tamper: ({ store }, key, text) => (text ? writeFileSync(join(store, key), text) : rmSync(join(store, key))),
});

resumeContract({ prepare() {}, damagePart: ({ store }, part) => zeroSomeBytes(join(store, part)) });
