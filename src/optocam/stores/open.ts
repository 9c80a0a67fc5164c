import { Failure } from "../../core/failure.ts";
import { shellWord } from "../../core/text.ts";
import { urlForScpPath } from "../ssh/address.ts";
import { STORE_KINDS, STORE_USAGE } from "./kinds.ts";
import type { Store, StoreOptions } from "./store.ts";

/** Opens the store that `--to` names. A remote store is sent no request until it is used. */
export async function openStore(to: string, options: StoreOptions): Promise<Store> {
  // Spaces around an address come from pasting it. Those around a directory's name may be part of it.
  const address = to.trim();
  const scheme = /^([a-z][a-z0-9+.-]*):\/\//i.exec(address)?.[1]?.toLowerCase() ?? "";
  if (!scheme && /^[^/]+:/.test(to)) {
    const url = urlForScpPath(address, "sftp");
    // Anything else is not shown, since it may be a mistyped address with a password.
    throw new Failure("invalid", `--to looks like ${url ? "scp's host:path" : "a mistyped address"}.`, {
      hint: `Give --to ${url ? `${shellWord(url)} for SFTP` : STORE_USAGE}. For a directory of that name, put ./ before it.`,
    });
  }
  const kind = STORE_KINDS.find(({ schemes }) => schemes.includes(scheme));
  if (!kind) {
    throw new Failure("invalid", `There is no kind of store for ${scheme}:// addresses.`, {
      hint: `Give --to ${STORE_USAGE}.`,
    });
  }
  return (await kind.load()).open(scheme ? address : to, options);
}
