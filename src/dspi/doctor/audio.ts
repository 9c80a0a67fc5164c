import type { Health } from "../device/diagnostics/health-changes.ts";
import { type Finding, failed, passed, warned } from "./finding.ts";

/** An input with no lock is only a warning, since its source may just be switched off. */
export function checkAudio({ source, sample_rate, playing, rising, findings }: Health): Finding[] {
  const state = `${source} at ${sample_rate} Hz${playing ? "" : ", with no audio coming in"}`;
  if (findings.length === 0) return [passed("audio", `${state}. No fault is being counted.`)];
  const report = Object.keys(rising).length > 0 && playing ? failed : warned;
  return findings.map(({ cause, detail, advice }) =>
    report("audio", `${detail} That points to the ${cause}.`, advice),
  );
}
