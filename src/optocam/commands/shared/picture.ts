// Draws a preview with characters, each of which shows two pixels, one above the other.

import { Chalk } from "chalk";
import { decode } from "jpeg-js";
import type { Size } from "../../../cli/screen.ts";
import { clamp } from "../../../core/clamp.ts";
import { Failure, messageOf } from "../../../core/failure.ts";

/** From dark to light, for a terminal without colours. */
const SHADES = " .:-=+*#%@";

type Colour = [red: number, green: number, blue: number];

export interface Picture {
  width: number;
  height: number;
  /** Red, green and blue for each pixel. */
  data: Uint8Array;
}

export function decodePreview(jpeg: Buffer): Picture {
  try {
    return decode(jpeg, { useTArray: true, formatAsRGBA: false, maxResolutionInMP: 5 });
  } catch (error) {
    throw new Failure("failed", `The preview cannot be drawn: ${messageOf(error)}`, {
      hint: "Fetch the photo with 'optocam get'.",
    });
  }
}

/** The mean colour of the square of pixels at (x, y), counted in squares of side `step`. */
function colourAt({ width, height, data }: Picture, x: number, y: number, step: number): Colour {
  const span = (at: number, limit: number) => {
    const first = Math.min(Math.floor(at * step), limit - 1);
    return [first, clamp(Math.floor((at + 1) * step), first + 1, limit)] as const;
  };
  const [[left, right], [top, bottom]] = [span(x, width), span(y, height)];
  return [0, 1, 2].map((channel) => {
    let sum = 0;
    for (let row = top; row < bottom; row++)
      for (let column = left; column < right; column++)
        sum += data[(row * width + column) * 3 + channel] ?? 0;
    return Math.round(sum / ((right - left) * (bottom - top)));
  }) as Colour;
}

/** Lines that fit in `size` and keep the picture's shape. */
export function drawPicture(picture: Picture, { columns, rows }: Size, inColour: boolean): string[] {
  // SSH does not pass COLORTERM on, and nearly every terminal has 256 colours.
  const chalk = new Chalk({ level: /truecolor|24bit/.test(process.env.COLORTERM ?? "") ? 3 : 2 });
  const step = Math.max(picture.width / Math.max(columns, 1), picture.height / (2 * Math.max(rows, 1)));
  const cell = (x: number, y: number) => {
    const [upper, lower] = [colourAt(picture, x, 2 * y, step), colourAt(picture, x, 2 * y + 1, step)];
    if (inColour) return chalk.rgb(...upper).bgRgb(...lower)("▀");
    const light = [...upper, ...lower].reduce((sum, value) => sum + value) / 6;
    return SHADES[Math.floor((light / 256) * SHADES.length)];
  };
  return Array.from({ length: Math.max(Math.round(picture.height / step / 2), 1) }, (_, y) =>
    Array.from({ length: Math.max(Math.round(picture.width / step), 1) }, (_, x) => cell(x, y)).join(""),
  );
}
