import type { Define } from "../../cli/program.ts";
import { printable } from "../../core/text.ts";
import {
  hasPrivateRedis,
  noPrivateRedis,
  privatePid,
  privateSocket,
  stopPrivate,
} from "../queue/redis/private-server.ts";

export const define: Define = (command, io) => {
  command
    .description(
      "Without --redis, optocam runs a redis-server of its own, on a Unix socket only. Any command restarts it.",
    )
    .example("optocam redis status", "See whether it runs, and where");
  command
    .command("status")
    .summary("show whether the private Redis runs, without starting it")
    .example("optocam redis status --json", "Get its socket, as for redis-cli -s")
    .action(() => {
      if (!hasPrivateRedis()) throw noPrivateRedis();
      const pid = privatePid();
      const socket = privateSocket();
      return io.result({ running: pid !== undefined, pid: pid ?? null, socket }, () =>
        pid
          ? `The private Redis runs as process ${pid} on ${printable(socket)}.`
          : "The private Redis is stopped. The next command restarts it.",
      );
    });
  command
    .command("stop")
    .summary("stop the private Redis; its data stays")
    .example("optocam redis stop", "Stop it until the next command")
    .action(async () => {
      const stopped = await stopPrivate();
      await io.result({ stopped }, () =>
        stopped ? "Stopped the private Redis." : "The private Redis was not running.",
      );
    });
};
