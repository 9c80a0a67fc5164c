import { Option } from "commander";
import type { Define } from "../../../cli/program.ts";
import { timerDuration } from "../../../cli/values.ts";
import { CaptureWriter } from "../../capture/capture-file.ts";
import { LiveView } from "../../capture/render/live.ts";
import { Report, type ReportOptions } from "../../capture/render/report.ts";
import type { OwnerSettings } from "../../owner/client/spawn.ts";
import { withOwnerOptions } from "../shared/device-options.ts";
import { stopper } from "../shared/reconnect.ts";
import { withReportOptions } from "../shared/report-options.ts";
import type { SniffContext, TrafficSource } from "./source.ts";

interface Options extends ReportOptions, OwnerSettings {
  port?: string;
  proxy?: string;
  tap?: string[];
  save?: string;
  duration?: number;
}

async function listen({ proxy, tap }: Options, context: SniffContext): Promise<TrafficSource> {
  if (proxy) return (await import("./proxy.ts")).proxy(context, proxy);
  if (tap) return (await import("./tap.ts")).tapAdapters(context, tap);
  return (await import("./owner.ts")).tapOwner(context);
}

export const define: Define = (command, io) =>
  withReportOptions(withOwnerOptions(command))
    .description(
      "Show the frames on the link as they pass, point out what is wrong, and end with a summary. It sends nothing of its own. By default it shows the traffic of other dspi commands; --proxy and --tap show another program's.",
    )
    .option(
      "--proxy <path>",
      "offer a pseudo-terminal here, and pass its bytes to and from the port (needs socat)",
    )
    .addOption(new Option("--tap <ports...>", "listen on two adapters, one on each wire").conflicts("proxy"))
    .option("--save <file>", "record a capture of everything, whatever the filters")
    .setting("--duration <duration>", "stop after this long", { parse: timerDuration() })
    .example("dspi sniff", "Watch what dspi commands in other terminals send")
    .example(
      "dspi sniff --proxy /tmp/dspi-proxy --faults --save race.cap",
      "Catch another program's mistakes",
    )
    .example("dspi sniff --tap /dev/ttyUSB0 /dev/ttyUSB1", "Listen to a microcontroller that drives the DSPi")
    .action(async (options: Options) => {
      const { signal, stop, stopAfter } = stopper();
      const report = new Report(io, await io.paint(), options);
      const kind = options.proxy ? "proxy" : options.tap ? "tap" : "owner";
      const capture = options.save ? new CaptureWriter(options.save, kind) : undefined;
      const sink = new LiveView(io, report, capture, stop);
      const { readyMessage, finished } = await listen(options, {
        io,
        options: { ...options, wait: 0 },
        sink,
        signal,
      });
      if (capture?.isAppending)
        io.note(`${options.save} holds an earlier recording. This one is added to it.`);
      io.note(`${readyMessage} Ctrl-C ends it.`);
      stopAfter(options.duration);
      await finished;
      sink.end();
      await report.finish();
    });
