import { run } from "../cli/program.ts";
import { optocam } from "./commands/index.ts";

export const main = () => run(optocam);

export { withDefaultFlags } from "../cli/heap.ts";
