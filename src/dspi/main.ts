import { run } from "../cli/program.ts";
import { dspi } from "./commands/index.ts";

export const main = () => run(dspi);
