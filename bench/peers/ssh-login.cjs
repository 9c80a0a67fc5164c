// Logs in to the bench's own camera, opens a session channel, and ends.
const { Client } = require("ssh2");

const { hostname: host, port, username } = new URL(process.env.OPTOCAM_FROM);
const client = new Client();
client.on("ready", () => client._protocol.session(0, 32_768, 32_768));
client.connect({
  ...{ host, port: Number(port), username, password: process.env.OPTOCAM_FROM_PASSWORD },
  debug: (line) => line.includes("CHANNEL_OPEN_CONFIRMATION") && process.exit(0),
});
client.setNoDelay(true);
