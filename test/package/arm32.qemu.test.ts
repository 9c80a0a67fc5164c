import { it } from "vitest";
import { INSTALL_TIMEOUT_MS } from "./install.ts";
import { runMainJobsOn } from "./main-jobs.ts";

it("runs both main jobs on 32-bit ARM Node, as the camera has", { timeout: INSTALL_TIMEOUT_MS }, () =>
  runMainJobsOn("node-arm32", /^arm v/, ["--cpu=arm", "--os=linux", "--libc=glibc"]),
);
