// V8 sizes its heap for a server, and under a steady flow of short-lived objects takes 50 MB more than
// it needs. The flags are put back afterwards, since cached code is valid only under the defaults.

const setFlags = (flags: string) => process.getBuiltinModule("node:v8").setFlagsFromString(flags);

/** A shorter job never repays the optimising compiler, so until then a filter matches no function. */
const OPTIMISE_AFTER_MS = 150;

// So small a heap is swept before a helper thread has woken.
const restrain = () =>
  setFlags("--semi-space-growth-factor=1 --heap-growing-percent=30 --no-parallel-scavenge");
const release = () => setFlags("--semi-space-growth-factor=2 --heap-growing-percent=0 --parallel-scavenge");

export function withSmallHeap<T>(work: () => Promise<T>, { mayOptimise = true } = {}): Promise<T> {
  restrain();
  const optimise = () => setFlags("--turbo-filter=*");
  setFlags("--turbo-filter=~");
  const timer = mayOptimise ? setTimeout(optimise, OPTIMISE_AFTER_MS).unref() : undefined;
  return work().finally(() => {
    clearTimeout(timer);
    optimise();
    release();
  });
}

export async function* inSmallHeap<T>(items: AsyncIterable<T>): AsyncGenerator<T> {
  restrain();
  try {
    yield* items;
  } finally {
    release();
  }
}
