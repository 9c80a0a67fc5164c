import type { Define } from "../../cli/program.ts";
import { facts } from "../../cli/table.ts";
import { wholeNumber } from "../../cli/values.ts";
import type { Paint } from "../../core/paint.ts";
import type { UartState } from "../device/uart-setup.ts";
import { BAUD } from "../owner/limits.ts";
import { MAX_BAUD, MIN_BAUD, type UartConfig } from "../protocol/settings/uart-config.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

const gpio = wholeNumber(0, 47);

const describe = (paint: Paint, { enabled, running, problem, tx, rx, baud, notify }: UartState) =>
  facts(paint, [
    ["UART", running ? paint.green("on") : enabled ? paint.red("enabled, but not running") : "off"],
    ["Last refusal", problem],
    ["Pins", `TX on GPIO ${tx}, RX on GPIO ${rx}`],
    ["Speed", `${baud} baud, 8N1`],
    ["Notifications", notify ? "on" : "off"],
  ]);

const wiring = ({ tx, rx, baud }: UartState) => `
Wire it to a 3.3 V adapter (5 V damages the board):
  GPIO ${tx} (TX)  ->  adapter RX
  GPIO ${rx} (RX)  <-  adapter TX
  GND${" ".repeat(String(tx).length + 7)}  --  adapter GND

Then, with the adapter's path from 'dspi ports':
  dspi status --port /dev/ttyUSB0 --baud ${baud}`;

export const define: Define = (command, io) => {
  const setUp = async (options: JobOptions, changes: Partial<UartConfig>) => {
    const state = await request(io, options, ({ run }) => run("setUpUart", changes));
    await io.result(state, (paint) => describe(paint, state) + (state.running ? `\n${wiring(state)}` : ""));
  };
  command
    .description(
      "The firmware ships with its UART off, and only USB can switch it on. The set-up is stored in flash.",
    )
    .example("dspi uart enable", "Switch it on at GPIO 16 and 17, and show the wiring");
  withJobOptions(command.command("status"))
    .summary("show the UART's pins, speed and state")
    .example("dspi uart status", "Ask over USB")
    .action(async (options: JobOptions) => {
      const state = await request(io, options, ({ run }) => run("uartStatus", undefined));
      await io.result(state, (paint) => describe(paint, state));
    });
  const enable = command
    .command("enable")
    .setting("-b, --baud <rate>", "the speed to set", { parse: wholeNumber(MIN_BAUD, MAX_BAUD) });
  withJobOptions(enable)
    .summary("switch the UART on; what is not given stays as the device has it")
    .setting("--tx <gpio>", "the device's transmit pin", { parse: gpio })
    .setting("--rx <gpio>", "its receive pin, by default the one after --tx", { parse: gpio })
    .option("--notify", "send notifications, which 'dspi watch' needs")
    .option("--no-notify", "send none")
    .example("dspi uart enable --notify", "Switch it on, with notifications")
    .example("dspi uart enable --tx 20 --baud 921600", "Use GPIO 20 and 21, eight times as fast")
    .action((options: JobOptions & Partial<UartConfig>) => {
      const { tx, rx = tx === undefined ? undefined : tx + 1, baud, notify } = options;
      return setUp(
        { ...options, baud: BAUD.default, anyBaud: true },
        { enabled: true, tx, rx, baud, notify },
      );
    });
  withJobOptions(command.command("disable"))
    .summary("switch the UART off, and free its pins")
    .example("dspi uart disable", "Go back to USB only")
    .action((options: JobOptions) => setUp(options, { enabled: false }));
};
