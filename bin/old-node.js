// Runs in place of a command on a Node that is too old for it, so it keeps to syntax that any Node can read.
module.exports = function refuse(tool) {
  const message = `This needs Node 20.19 or a later 20, or 22.3 or later. ${process.execPath} is ${process.version}.`;
  const hint = "Install a current Node from https://nodejs.org, then install dspi-optocam again.";
  if (process.argv.includes("--json")) console.log(JSON.stringify({ outcome: "invalid", message, hint }));
  else console.error(`${tool}: invalid: ${message}\n  ${hint}`);
  process.exitCode = 1;
};
