import { Failure, messageOf } from "../../../core/failure.ts";
import type { SshAddress } from "../../ssh/address.ts";
import { SshConnector } from "../../ssh/connect.ts";
import { SshFault } from "../../ssh/fault.ts";
import { CameraAway, SILENCE_MS, type Source, silentFor } from "../source.ts";
import { ShellConnection } from "./connection.ts";

const POLL_MS = 2000;

/** Says what to do if the key changes at every boot, as it may on a read-only system. A first key is just added. */
function withKeyAdvice(fault: SshFault, host: string): Failure {
  if (!/^The host key .* has changed/.test(fault.message)) return fault;
  return new Failure(fault.outcome, fault.message, {
    hint: `If the camera makes a new key at each boot, and you trust its network, add --any-host-key ${host}. ${fault.hint}`,
  });
}

export function sshSource(
  address: SshAddress,
  { anyHostKey, retriesLogin }: { anyHostKey?: string | undefined; retriesLogin?: boolean },
): Source {
  const { label, host } = address;
  const acceptsAnyHostKey = anyHostKey?.toLowerCase().replace(/^\[|\]$/g, "") === host;
  const connector = new SshConnector(address, { variable: "OPTOCAM_FROM", acceptsAnyHostKey });
  if (retriesLogin) connector.refusal.allowRetry();
  return {
    label,
    pollMs: POLL_MS,
    async connect(stop) {
      const attempt = new AbortController();
      const timer = setTimeout(() => attempt.abort(new CameraAway(label, silentFor(SILENCE_MS))), SILENCE_MS);
      const onStop = () => attempt.abort(stop.reason);
      stop.throwIfAborted();
      stop.addEventListener("abort", onStop);
      let connection: ShellConnection | undefined;
      try {
        const onData = () => (connection ? connection.noteProgress() : timer.refresh());
        connection = new ShellConnection(
          await connector.connect({ signal: attempt.signal, onData }),
          address,
        );
        return connection;
      } catch (error) {
        if (!(error instanceof SshFault)) throw error;
        if (error.isLasting) throw withKeyAdvice(error, host);
        throw new CameraAway(label, messageOf(error.cause) || "no address of it answers");
      } finally {
        clearTimeout(timer);
        stop.removeEventListener("abort", onStop);
      }
    },
  };
}
