import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { requireTerminal, type Size, withScreen } from "../../cli/screen.ts";
import { Failure } from "../../core/failure.ts";
import { PLAIN } from "../../core/paint.ts";
import { printable } from "../../core/text.ts";
import { aborted, pause } from "../../core/wait.ts";
import { bytesOf, type FoundPreview, newestPreview, pickPreview } from "../maintenance/find-preview.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { type FleetOptions, openFleet, withFleet } from "./shared/cameras.ts";
import { fleetReader } from "./shared/fleet-reader.ts";
import { isoTime, span } from "./shared/format.ts";
import { decodePreview, drawPicture, type Picture } from "./shared/picture.ts";

const POLL_MS = 100;
const RETRY_MS = 1000;
/** A camera that first appears after the start is found this often. */
const RELIST_MS = 5000;

type Options = FleetOptions & { follow?: boolean };

const caption = ({ imageId, takenAt }: FoundPreview) =>
  `${printable(imageId)}, taken ${span(Math.max(Math.round((Date.now() - takenAt) / 1000), 0) * 1000)} ago`;

async function viewOne(text: string | undefined, options: Options, io: Output): Promise<void> {
  const preview = await pickPreview((await openFleet(options, io)).cameras, text);
  const picture = decodePreview(await bytesOf(preview));
  const { imageId: image_id, version, takenAt } = preview;
  const { columns, rows } = io.stdout.isTerminal ? io.stdout.node() : { columns: 0, rows: 0 };
  // The caption and the next prompt take a row each.
  const size = { columns: columns || 80, rows: (rows || 32) - 2 };
  await io.result(
    { image_id, version, taken_at: isoTime(takenAt), width: picture.width, height: picture.height },
    (paint) => [...drawPicture(picture, size, paint !== PLAIN), caption(preview)].join("\n"),
  );
}

async function follow(options: Options, io: Output): Promise<void> {
  requireTerminal(io, "A script can call 'optocam get --latest --preview'.");
  const inColour = (await io.paint()) !== PLAIN;
  const readFleet = fleetReader(options, RELIST_MS);
  // A wrong address or camera is an error, and not an outage to wait out.
  await readFleet(async () => {});
  let shown: { preview: FoundPreview; picture: Picture; size?: string; lines?: string[] } | undefined;
  let trouble = "";

  async function look(cameras: CameraQueue[]): Promise<void> {
    // A camera with bad records must not hide the others, and a warning would be written across the screen.
    const readable = cameras.length > 1 ? cameras.map((queue) => ({ ...queue, onBadRecords() {} })) : cameras;
    const preview = await newestPreview(readable);
    if (!preview || (preview.key === shown?.preview.key && preview.version === shown.preview.version)) return;
    shown = { preview, picture: decodePreview(await bytesOf(preview)) };
  }

  function draw({ columns, rows }: Size): string[] {
    const status =
      trouble || (shown ? caption(shown.preview) : "Waiting for a worker that runs with --previews");
    if (shown && shown.size !== `${columns}x${rows}`) {
      shown.size = `${columns}x${rows}`;
      shown.lines = drawPicture(shown.picture, { columns, rows: rows - 1 }, inColour);
    }
    return [`q quits.  ${status}`, ...(shown?.lines ?? [])];
  }

  await withScreen(io, { draw }, ({ signal, redraw }) => {
    async function poll(): Promise<void> {
      for (; !signal.aborted; await pause(trouble ? RETRY_MS : POLL_MS, signal)) {
        try {
          await readFleet(look);
          trouble = "";
        } catch (error) {
          if (!(error instanceof Failure)) throw error;
          trouble = printable(error.message);
        }
        redraw();
      }
    }
    // Quitting does not wait for a Redis that has gone silent.
    return Promise.race([poll(), aborted(signal)]);
  });
}

export const define: Define = (command, io) => {
  withFleet(command)
    .description(
      "Draw a photo's preview in the terminal. A worker that runs with --previews sends one before each photo. A smaller font gives a sharper picture.",
    )
    .argument("[image]", "an image ID or a path below the photo folder (default: the newest)")
    .option("--follow", "keep showing the newest, as when aiming a camera")
    .example("optocam view", "See the newest photo")
    .example(
      "optocam view --follow --camera garden --redis redis://nas",
      "Aim a camera, from another machine",
    )
    .action((text: string | undefined, options: Options) => {
      if (options.follow && (text !== undefined || io.options.json))
        throw new Failure("invalid", "--follow takes neither an image nor --json.", {
          hint: "Leave one out.",
        });
      return options.follow ? follow(options, io) : viewOne(text, options, io);
    });
};
