export interface Finding {
  check: string;
  /** A warning is worth knowing and does not fail the check-up. */
  status: "ok" | "warning" | "failed";
  detail: string;
  /** What to do, the likeliest cure first. */
  advice: string[];
}

const finding =
  (status: Finding["status"]) =>
  (check: string, detail: string, ...advice: string[]): Finding => ({ check, status, detail, advice });

export const passed = finding("ok");
export const warned = finding("warning");
export const failed = finding("failed");
