// `--include` and `--exclude`, whose patterns are those of .gitignore, in any letter case.

export interface FilterOptions {
  include?: string[];
  exclude?: string[];
}

/** Both take a path below the photo folder. A folder's ends in a slash. */
export interface PhotoFilter {
  includes(relative: string): boolean;
  excludes(relative: string): boolean;
}

export const NO_FILTER: PhotoFilter = { includes: () => false, excludes: () => false };

export async function loadFilter({ include = [], exclude = [] }: FilterOptions): Promise<PhotoFilter> {
  if (include.length + exclude.length === 0) return NO_FILTER;
  const { default: ignore } = await import("ignore");
  const matcher = (patterns: string[]) => {
    // In a .gitignore, a leading # would make a comment and a leading ./ would match nothing.
    const rules = patterns.map((pattern) => pattern.replace(/^#/, "\\#").replace(/^\.\//, "/"));
    const compiled = ignore({ allowRelativePaths: true }).add(rules);
    return (relative: string) => compiled.ignores(relative);
  };
  return { includes: matcher(include), excludes: matcher(exclude) };
}
