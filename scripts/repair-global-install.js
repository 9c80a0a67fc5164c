// `npm install --global <git URL>` builds the package in a temporary clone, and passes --global on to the
// `npm install` that it runs there. That moves the real installation aside and links the clone in its place,
// and the clone is then deleted. This runs during that build, and puts the installation back.
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const {
  _PACOTE_NO_PREPARE_: isGitBuild,
  npm_config_global_prefix: prefix = "",
  npm_package_name: name = "",
} = process.env;
const modules = join(prefix, "lib/node_modules");
const installation = join(modules, name);

if (isGitBuild && existsSync(installation) && realpathSync(installation) === realpathSync(".")) {
  unlinkSync(installation);
  const movedAside = readdirSync(modules).find((entry) => entry.startsWith(`.${name}-`));
  if (movedAside) renameSync(join(modules, movedAside), installation);
  else mkdirSync(installation);
}
