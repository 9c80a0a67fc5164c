import { Failure } from "../../core/failure.ts";

/** The refusal of something that cannot be taken back. A command then asks, and tries again with consent. */
export const needsConsent = (consequence: string, fields: object = {}) =>
  new Failure("invalid", consequence, {
    hint: "Add --yes to go ahead.",
    fields: { reason: "needs_consent", ...fields },
  });
