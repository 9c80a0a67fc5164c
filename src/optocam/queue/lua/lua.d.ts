/** The bundler and vitest give a Lua file's text. */
declare module "*.lua" {
  const source: string;
  export default source;
}
