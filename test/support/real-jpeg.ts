import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";

/**
 * A JPEG that decodes: dark on the left and light on the right. `noise` levels differ from pixel to pixel.
 * `detail` levels differ between patches of five pixels, so they remain in a preview, as a real scene's do.
 */
export function realJpeg(width: number, height: number, { noise = 8, detail = 1 } = {}): Buffer {
  const patches = randomBytes(width * height);
  const pixels = randomBytes(width * height * 3).map((random, at) => {
    const [x, y] = [Math.floor(at / 3) % width, Math.floor(at / 3 / width)];
    const patch = patches[(y - (y % 5)) * width + x - (x % 5)];
    return (x / width) * (255 - noise - detail) + (random % noise) + (patch % detail);
  });
  const input = Buffer.concat([Buffer.from(`P6 ${width} ${height} 255\n`), pixels]);
  return execFileSync("cjpeg", ["-quality", "90"], { input, maxBuffer: 1e8 });
}
