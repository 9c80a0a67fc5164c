// `npm run bench [WORD…]` runs the benchmarks whose names contain a word, and prints a Markdown table.
import { cpus } from "node:os";
import { dspiSuite } from "./dspi.ts";
import { capturesSuite } from "./dspi-captures.ts";
import { dspiFilesSuite } from "./dspi-files.ts";
import { dspiHttpSuite } from "./dspi-http.ts";
import { dspiInterfacesSuite } from "./dspi-interfaces.ts";
import { monitorSuite } from "./dspi-monitor.ts";
import { dspiOtherCommandsSuite } from "./dspi-other-commands.ts";
import { Bench, type Row } from "./harness.ts";
import { optocamSuite } from "./optocam.ts";
import { boundedSuite } from "./optocam-bounded.ts";
import { fetchingSuite } from "./optocam-fetching.ts";
import { fleetSuite } from "./optocam-fleet.ts";
import { optocamOtherCommandsSuite } from "./optocam-other-commands.ts";
import { poorLinkSuite } from "./optocam-poor-link.ts";
import { previewsSuite } from "./optocam-previews.ts";
import { remoteSuite } from "./optocam-remote.ts";
import { sftpSuite } from "./optocam-sftp.ts";

const words = process.argv.slice(2);
const all = Object.entries({
  ...dspiSuite,
  ...dspiHttpSuite,
  ...dspiOtherCommandsSuite,
  ...capturesSuite,
  ...monitorSuite,
  ...dspiFilesSuite,
  ...dspiInterfacesSuite,
  ...optocamSuite,
  ...remoteSuite,
  ...sftpSuite,
  ...poorLinkSuite,
  ...fetchingSuite,
  ...previewsSuite,
  ...optocamOtherCommandsSuite,
  ...boundedSuite,
  ...fleetSuite,
});
const chosen = all.filter(([name]) => words.length === 0 || words.some((word) => name.includes(word)));
if (chosen.length === 0)
  throw new Error(`No such benchmark. There are: ${all.map(([name]) => name).join(", ")}`);

const print = ({ work, measured, target, met }: Row) =>
  console.log(`| ${work} | ${measured} | ${target ? `${target}: ${met ? "met" : "**missed**"}` : ""} |`);

console.log(`Node ${process.version} on ${cpus().length} ${process.arch} cores\n`);
console.log("| Work | Measured | Target |\n| --- | --- | --- |");
for (const [, run] of chosen) {
  const bench = new Bench(print);
  await run(bench).finally(() => bench.stop());
}
