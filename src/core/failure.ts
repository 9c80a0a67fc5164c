export const OUTCOMES = {
  ok: { exit: 0, meaning: "Done, and checked." },
  invalid: { exit: 1, meaning: "Bad usage, a bad file, or an unknown or empty preset. Nothing was changed." },
  unreachable: { exit: 2, meaning: "No such port, no Redis or no store. Nothing is lost; try again later." },
  failed: {
    exit: 3,
    meaning: "The device refused or read back differently, some photos failed, or a check found faults.",
  },
  timeout: { exit: 4, meaning: "No answer, and the device is known to be unchanged." },
  disconnected: { exit: 4, meaning: "The link dropped, and the device is known to be unchanged." },
  uncertain: { exit: 5, meaning: "A change was written and its effect could not be read back." },
  busy: {
    exit: 6,
    meaning: "Another program holds the port, the queue is full, or the folder is already syncing.",
  },
  cancelled: { exit: 130, meaning: "Withdrawn before it started." },
} as const;

export type Outcome = keyof typeof OUTCOMES;
export type BadOutcome = Exclude<Outcome, "ok">;

/** Causes finer than an outcome, for callers that need to tell them apart. They appear in JSON as `reason`. */
const REASONS = [
  "ambiguous",
  "bad_request",
  "camera_away",
  "changed_since",
  "key_reused",
  "missing",
  "needs_consent",
  "not_found",
  "not_loaded",
  "nothing_to_undo",
  "notifications_off",
  "owner_frozen",
  "owner_lost",
  "owner_stopped",
  "permission",
  "pin_refused",
  "queue_full",
  "removes_high_pass",
  "serial_module",
  "state_lost",
  "too_large",
  "unplayable",
  "waited_too_long",
] as const;

export type FailureReason = (typeof REASONS)[number];

export interface FailureFields {
  reason?: FailureReason | undefined;
  // biome-ignore lint/suspicious/noExplicitAny: with `unknown`, values of an interface type would be refused.
  [key: string]: any;
}

export interface FailureDetails {
  /** The next step for the person who reads the message. */
  hint?: string | undefined;
  /** More keys for the JSON result. */
  fields?: FailureFields | undefined;
  cause?: unknown;
}

/** Any expected way of not succeeding. Callers branch on `outcome`, never on the wording. */
export class Failure extends Error {
  readonly hint: string | undefined;
  readonly fields: object;

  constructor(
    readonly outcome: BadOutcome,
    message: string,
    { hint, fields = {}, cause }: FailureDetails = {},
  ) {
    super(message, { cause });
    this.hint = hint;
    this.fields = fields;
  }

  /** Undefined too where the `reason` field is free text for people, which `with()` can add. */
  get reason(): FailureReason | undefined {
    return REASONS.find((reason) => reason === (this.fields as FailureFields).reason);
  }

  static from(error: unknown): Failure {
    if (error instanceof Failure) return error;
    const hint = "This was not expected. Run it again with --trace, and report what that prints.";
    return new Failure("failed", messageOf(error), { hint, cause: error });
  }

  /** The same failure with more keys in its JSON result. */
  with(fields: object): Failure {
    const { hint, cause } = this;
    return new Failure(this.outcome, this.message, { hint, cause, fields: { ...fields, ...this.fields } });
  }

  toJSON() {
    return { outcome: this.outcome, ...this.fields, message: this.message, hint: this.hint };
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** A system error's code and meaning, without the call and the path that Node puts after them. */
export const briefMessageOf = (error: unknown) => messageOf(error).split(",")[0];
