const timesX = (value: number) => ((value << 1) & 0xffff) ^ (value & 0x8000 ? 0x1021 : 0);

const TABLE = Uint16Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 8;
  for (let bit = 0; bit < 8; bit++) crc = timesX(crc);
  return crc;
});

const next = (crc: number, byte: number) => ((crc << 8) & 0xffff) ^ (TABLE[(crc >> 8) ^ byte] as number);

/** CRC-16/CCITT-FALSE over a range, so that the parser need not slice its input. */
export function crc16(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let crc = 0xffff;
  for (let i = start; i < end; i++) crc = next(crc, bytes[i] as number);
  return crc;
}

/** By count: what that many zero bytes multiply a CRC by. */
const factors = [1];

function afterZeros(crc: number, count: number): number {
  while (factors.length <= count) factors.push(next(factors.at(-1) as number, 0));
  const factor = factors[count] as number;
  let product = 0;
  for (let bit = 15; bit >= 0; bit--) product = timesX(product) ^ (-((factor >> bit) & 1) & crc);
  return product;
}

export type RangeCrc = (start: number, end: number) => number;

/**
 * As `crc16`, for many long ranges of the same bytes. A CRC is linear, so that of a range follows from the
 * running values at its two ends, however long it is.
 */
export function rangeCrcs(bytes: Uint8Array): RangeCrc {
  const running = new Uint16Array(bytes.length + 1);
  for (let i = 0; i < bytes.length; i++) running[i + 1] = next(running[i] as number, bytes[i] as number);
  return (start, end) =>
    (running[end] as number) ^ afterZeros((running[start] as number) ^ 0xffff, end - start);
}
