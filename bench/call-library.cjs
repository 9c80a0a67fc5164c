// Makes one call to a built library, many times or many at once, and prints its median time and last result.
// Usage: call-library.cjs TOOL '{"method": …, "turns": [arguments, …], "rounds": …, "atOnce": …}'
const [tool, json] = process.argv.slice(2);
const { method, turns, rounds = 1, atOnce = 1 } = JSON.parse(json);

async function main() {
  const library = require(`../dist/${tool}-library.cjs`);
  const target = tool === "dspi" ? await library.connect() : library;
  const times = [];
  let results;
  for (let round = 0; round < rounds; round++) {
    const start = performance.now();
    const call = () => target[method](...turns[round % turns.length]);
    results = await Promise.all(Array.from({ length: atOnce }, call));
    times.push(performance.now() - start);
  }
  await target.close?.();
  console.log(JSON.stringify({ ms: times.sort((a, b) => a - b)[rounds >> 1], result: results.at(-1) }));
}

void main();
