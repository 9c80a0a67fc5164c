/**
 * V8 sizes its heap for a server, and under a steady flow of short-lived objects takes 50 MB more than
 * a worker needs. The flags are put back afterwards, since cached code is valid only under the defaults.
 */
export async function withSmallHeap<T>(work: () => Promise<T>): Promise<T> {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=30");
  try {
    return await work();
  } finally {
    setFlagsFromString("--semi-space-growth-factor=2 --heap-growing-percent=0");
  }
}
