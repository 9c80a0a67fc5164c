import { join } from "node:path";
import { storeContract, tamperOnDisk } from "../contract.ts";
import { resumeContract, zeroSomeBytes } from "../resume-contract.ts";

storeContract({
  prepare() {},
  tamper: tamperOnDisk,
});

resumeContract({ prepare() {}, damagePart: ({ store }, part) => zeroSomeBytes(join(store, part)) });
