export const REQUEST_ID_RULE = "An ID is 1 to 128 letters, digits and marks from . _ : / + @ = -";

export const isRequestId = (text: string) => /^[\w.:/+@=-]{1,128}$/.test(text);

/** Not a secret, so it need not pay for loading node:crypto. */
export const newRequestId = () => Math.random().toString(16).slice(2, 10).padEnd(8, "0");
