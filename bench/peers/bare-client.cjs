// The least that any Node client of a local server can do: connect, hear one line, and leave.
require("node:net")
  .connect(process.argv[2])
  .once("data", () => process.exit());
