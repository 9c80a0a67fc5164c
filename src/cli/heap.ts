// V8 sizes its heap for a server: under a steady flow of short-lived objects it takes 50 MB more than it needs,
// which a Pi Zero cannot spare. This is the only file that sets V8's flags. The library never does.
//
// V8 accepts cached code (see launch.ts) only under its default flags. So the defaults are put back afterwards,
// and a module that is first imported in between loads without the cache.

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

/** Sets the flags, and gives a function that puts the defaults back. */
function setFlags(flags: Flags): () => void {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString(Object.keys(flags).join(" "));
  return () => setFlagsFromString(Object.values(flags).join(" "));
}

/** Work that mostly waits for a disk or a network can also do without the optimising compiler and its memory. */
export function withSmallHeap<T>(work: () => Promise<T>, { mayOptimise = true } = {}): Promise<T> {
  const restore = setFlags({ ...SMALL_HEAP, ...(mayOptimise ? {} : NO_OPTIMISER) });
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
