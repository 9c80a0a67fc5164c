import { it } from "vitest";
import { INSTALL_TIMEOUT_MS } from "./install.ts";
import { runMainJobsOn } from "./main-jobs.ts";

it("runs both main jobs on a newer Node", { timeout: INSTALL_TIMEOUT_MS }, () =>
  runMainJobsOn("node-newer", / v(2[4-9]|[3-9]\d)\./),
);
