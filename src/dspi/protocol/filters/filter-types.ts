const crossovers = (family: string, orders: number[]) =>
  orders.flatMap((order) => [`${family}${order}-lp`, `${family}${order}-hp`]);

export const FIRST_CROSSOVER_TYPE = 32;
export const LINKWITZ_TRANSFORM = 11;

/** Names by wire number. 14 to 31 are undefined and must never be sent: they can silence a channel. */
export const FILTER_TYPES: readonly string[] = [
  ..."flat peak low-shelf high-shelf low-pass high-pass notch all-pass all-pass1 low-shelf1 high-shelf1".split(
    " ",
  ),
  ..."linkwitz low-pass1 high-pass1".split(" "),
  ...Array<string>(18).fill(""),
  ...crossovers("lr", [2, 4, 6, 8]),
  ...crossovers("bw", [1, 2, 3, 4, 5, 6, 7, 8]),
  ...crossovers("bessel", [2, 4, 6, 8]),
];

export const MIN_Q = 0.1;
export const MAX_Q = 20;
export const MIN_FREQUENCY = 10;

/** The firmware holds a band's frequency below this, without saying so. */
export const maxFrequency = (type: number, sampleRate: number) =>
  sampleRate * (type === LINKWITZ_TRANSFORM ? 0.15 : 0.45);
