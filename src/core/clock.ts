/** A steady clock. `performance` would add a millisecond to the start of a command, and of an owner. */
export const uptimeMs = () => process.uptime() * 1000;
