// Loaded into optocam in place of a failing card, which only root could make. The JSON file that CARD_DAMAGE
// names says, for each fs function, which names fail just now and with which error.
const fs = require("node:fs");
const { basename } = require("node:path");

for (const name of ["lstatSync", "openSync", "readdirSync"]) {
  fs[name] = new Proxy(fs[name], {
    apply(operation, _, [path, ...rest]) {
      const code = JSON.parse(fs.readFileSync(process.env.CARD_DAMAGE, "utf8"))[name]?.[
        basename(String(path))
      ];
      if (!code) return operation(path, ...rest);
      if (code === "ENOENT" && rest[0]?.throwIfNoEntry === false) return undefined;
      throw Object.assign(new Error(`${code}: i/o error, ${name} '${path}'`), { code });
    },
  });
}
