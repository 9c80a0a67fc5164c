// The settings file, read as the shell reads it. Node's own reader and dotenv cut a password at a `#`,
// and Node 20's also loses the setting after a title or a line of spaces.

const ASSIGNMENT =
  /^\s*(?:export\s+)?([a-z_]\w*)\s*=\s*?(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^"'\s].*?)??)(?:\s+#.*)?\s*$/i;
const ABOUT_A_SETTING = /^\s*(?:export\s+)?(?:DSPI|OPTOCAM|AWS)_/i;

/**
 * Lines that are not NAME=value are ignored, unless they begin like one of our settings.
 * The error does not quote the line, since it may hold a secret.
 */
export function parseEnvFile(text: string): Record<string, string> {
  const settings: Record<string, string> = {};
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const [, name, doubleQuoted, singleQuoted, bare = ""] = ASSIGNMENT.exec(line) ?? [];
    if (name)
      settings[name.toUpperCase()] = singleQuoted ?? doubleQuoted?.replace(/\\(["\\$`])/g, "$1") ?? bare;
    else if (ABOUT_A_SETTING.test(line)) throw new Error(`line ${index + 1} is not NAME=value`);
  }
  return settings;
}
