import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Option } from "commander";
import type { Define } from "../../../cli/program.ts";
import { stopSignal } from "../../../cli/signals.ts";
import { type ListenAddress, listenAddress, timerDuration, wholeNumber } from "../../../cli/values.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { jsonLine, plural, printable, shellWord } from "../../../core/text.ts";
import { aborted } from "../../../core/wait.ts";
import { CaptureWriter } from "../../capture/capture-file.ts";
import { RP2040, RP2350 } from "../../protocol/chips.ts";
import type { Dialect } from "../../protocol/frames.ts";
import { Cable } from "../../sim/cable.ts";
import { CONTROLS, runControl } from "../../sim/controls.ts";
import { FAULT_KINDS, parseFault } from "../../sim/faults.ts";
import { Simulator } from "../../sim/simulator.ts";
import { TcpPort } from "../../sim/tcp-port.ts";
import { baudRate } from "../shared/device-options.ts";
import { captureUart } from "./capture.ts";
import { HostCheck } from "./check.ts";

interface Options {
  link?: string;
  listen?: ListenAddress;
  slots?: string[];
  check?: boolean;
  dropouts?: number;
  dialect: Dialect;
  chip: string;
  baud: number;
  checkBaud?: boolean;
  unpaced?: boolean;
  audio: boolean;
  uart: boolean;
  notify?: boolean;
  new?: boolean;
  usbResetsVolume?: boolean;
  fault?: string[];
  seed: number;
  record?: string;
  save?: string;
}

function appendTo(path: string, text: string): void {
  try {
    appendFileSync(path, text);
  } catch (error) {
    throw new Failure("invalid", `Cannot write the record: ${messageOf(error)}`, {
      hint: "Choose another --record.",
    });
  }
}

const listed = (meanings: Record<string, string>) =>
  Object.entries(meanings)
    .map(([name, meaning]) => `${name} (${meaning})`)
    .join("; ");

export const define: Define = (command, io) =>
  command
    .description(
      [
        "Put a simulated DSPi on a pseudo-terminal, which needs socat, or on a TCP port, for tests and for other programs.",
        `A fault is KIND[,on=COMMAND][,after=N][,count=N][,rate=P][,ms=N]. It strikes once unless count or rate says otherwise. The kinds: ${listed(FAULT_KINDS)}.`,
        `While it runs, it takes these lines on stdin: ${listed(CONTROLS)}.`,
      ].join("\n\n"),
    )
    .option("--link <path>", "where the pseudo-terminal appears")
    .addOption(
      new Option(
        "--listen <[host:]port>",
        "listen on TCP instead: on loopback if there is no host, and on any free port for 0",
      )
        .argParser((text) =>
          listenAddress(/^:?\d+$/.test(text) ? `127.0.0.1:${text.replace(":", "")}` : text),
        )
        .conflicts(["link", "checkBaud"]),
    )
    .addOption(
      new Option(
        "--slots <file...>",
        "start with these preset files in slots 1, 2 and so on, or from a backup folder",
      ).conflicts("new"),
    )
    .option("--check", "when stopped, exit with status 3 if it saw an overlap, a damaged frame or a hazard")
    .setting("--dialect <name>", "firmware 1.1.6 or 1.1.7", { choices: ["flat", "paged"], fallback: "paged" })
    .setting("--chip <name>", "the board's chip", { choices: ["rp2040", "rp2350"], fallback: "rp2350" })
    .setting("-b, --baud <rate>", "the speed that sets the wire time", {
      parse: baudRate,
      fallback: "115200",
    })
    .option("--check-baud", "stay silent to a host that has set another speed")
    .option("--unpaced", "let bytes take no time")
    .option("--no-audio", "play no audio, so that loads need no fade")
    .option("--no-uart", "leave the UART off, as the firmware ships")
    .option("--notify", "send notifications")
    .option("--new", "start with no presets, as a new device does")
    .option("--usb-resets-volume", "set the volume to -20 dB on each switch to USB, as one fork does")
    .setting("--dropouts <interval>", "let the audio drop out this often", { parse: timerDuration() })
    .option("--fault <fault...>", "misbehave in these ways")
    .setting("--seed <number>", "make random faults repeatable", {
      parse: wholeNumber(0, 2 ** 31),
      fallback: "1",
    })
    .option("--record <file>", "append the device's own account of events, as JSON lines")
    .option("--save <file>", "record a capture of the bytes as the device sees them")
    .example("dspi sim --link /tmp/dspi", "Then, elsewhere: dspi apply vocal --port /tmp/dspi")
    .example("dspi sim --link /tmp/dspi --fault lost,on=PRESET_LOAD", "Lose the reply to the first load")
    .example(
      "dspi sim --link /tmp/dspi --dialect flat --fault corrupt,rate=0.05",
      "Older firmware on a poor line",
    )
    .example(
      "dspi sim --listen 5000 --slots backup --check",
      "In CI: your own slots on tcp://127.0.0.1:5000, and a verdict",
    )
    .action(async (options: Options) => {
      const stop = stopSignal();
      const { listen, record, slots, dropouts, fault = [] } = options;
      const link = listen ? new TcpPort(listen.host, listen.port) : options.link;
      if (link === undefined)
        throw new Failure("invalid", "Say where the device appears.", {
          hint: "Give --link PATH or --listen PORT.",
        });
      const model = { dialect: options.dialect, chip: options.chip === "rp2040" ? RP2040 : RP2350 };
      const simulator = new Simulator({
        ...options,
        ...model,
        memory: slots && (await (await import("./slots.ts")).memoryWithSlots(model, slots)),
        paced: !options.unpaced,
        isNew: options.new,
        uartEnabled: options.uart,
        faults: fault.map(parseFault),
      });
      if (record) {
        appendTo(record, "");
        simulator.core.on("record", (event) =>
          appendTo(record, `${jsonLine({ time: Date.now(), ...event })}\n`),
        );
      }
      const endCapture = options.save
        ? captureUart(simulator.uart, new CaptureWriter(options.save, "sim"))
        : undefined;
      const check = options.check ? new HostCheck(simulator.core) : undefined;
      if (dropouts) setInterval(() => void runControl("dropout", simulator), dropouts);
      const cable = new Cable(simulator, link, options.checkBaud);
      await cable.plug();
      const port = typeof link === "string" ? link : link.url;
      await io.result(
        { link: options.link, port },
        () => `A simulated DSPi is ready. Try: dspi status --port ${printable(shellWord(port))}`,
      );
      // Reading a terminal from the background would suspend the process.
      if (!process.stdin.isTTY || isInForeground()) {
        createInterface(process.stdin).on("line", (line) => {
          runControl(line, simulator, cable).catch((error) => io.warn(messageOf(error)));
        });
      }
      await aborted(stop);
      await cable.unplug();
      endCapture?.();
      if (check?.failure) throw check.failure;
      if (check)
        await io.result(
          check.totals,
          () => `${plural(check.totals.requests, "request")}, with no overlap, damaged frame or hazard.`,
        );
    });

function isInForeground(): boolean {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  return `${spawnSync("ps", ["-o", "stat=", "-p", String(process.pid)]).stdout}`.includes("+");
}
