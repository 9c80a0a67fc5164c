// V8 sizes its heap for a server: under a steady flow of short-lived objects it takes 50 MB more than it needs,
// which a Pi Zero cannot spare. This is the only file that sets V8's flags. The library never does.
//
// V8 accepts cached code (see launch.ts) only under its default flags. So the defaults are put back afterwards,
// and for the moment in which a module is first imported.

/** Each flag as we set it, and its default. */
type Flags = Record<string, string>;

const SMALL_HEAP: Flags = {
  "--semi-space-growth-factor=1": "--semi-space-growth-factor=2",
  "--heap-growing-percent=30": "--heap-growing-percent=0",
  // Collecting so small a heap takes less time than waking a helper thread.
  "--no-parallel-scavenge": "--parallel-scavenge",
};

/** The filter `~` matches no function. */
const NO_OPTIMISER: Flags = { "--turbo-filter=~": "--turbo-filter=*" };

/** ssh2 copies each byte three times, and those buffers wait for a collection that their size does not hasten. */
const EARLY_COLLECTION: Flags = { "--minor-gc-task-trigger=5": "--minor-gc-task-trigger=80" };

let current: Flags = {};

/** Sets exactly these flags, and gives a function that goes back to the earlier ones. */
function setFlags(flags: Flags): () => void {
  const earlier = current;
  const changes = [...Object.values(earlier), ...Object.keys(flags)];
  if (changes.length > 0) process.getBuiltinModule("node:v8").setFlagsFromString(changes.join(" "));
  current = flags;
  return () => void setFlags(earlier);
}

/** launch.ts compiles each chunk inside this. A rejected cache would be written again at every exit. */
export function withDefaultFlags<T>(compile: () => T): T {
  const restore = setFlags({});
  try {
    return compile();
  } finally {
    restore();
  }
}

/** Work that mostly waits for a disk or a network can also do without the optimising compiler and its memory. */
export function withSmallHeap<T>(
  work: () => Promise<T>,
  { mayOptimise = true, usesSsh = false } = {},
): Promise<T> {
  const restore = setFlags({
    ...SMALL_HEAP,
    ...(mayOptimise ? {} : NO_OPTIMISER),
    ...(usesSsh && EARLY_COLLECTION),
  });
  return work().finally(restore);
}

/** The same for as long as `items` is being read. */
export async function* inSmallHeap<T>(items: AsyncIterable<T>): AsyncGenerator<T> {
  const restore = setFlags(SMALL_HEAP);
  try {
    yield* items;
  } finally {
    restore();
  }
}
