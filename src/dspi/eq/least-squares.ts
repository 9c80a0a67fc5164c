// The linear algebra of one Levenberg-Marquardt step. The libraries for it would compute every band again for
// each number that they vary, which takes ten times as long.

export function dot(one: Float64Array, other: Float64Array): number {
  let sum = 0;
  for (let at = 0; at < one.length; at++) sum += (one[at] as number) * (other[at] as number);
  return sum;
}

/** Solves `matrix` times x = `right` by Cholesky's method. Only the matrix's lower triangle is given. */
function solve(matrix: number[][], right: number[], damping: number): number[] {
  const lower: number[][] = [];
  const x = [...right];
  for (const [row, cells] of matrix.entries()) {
    const made: number[] = [];
    lower.push(made);
    for (let column = 0; column <= row; column++) {
      const earlier = lower[column] as number[];
      let rest = (cells[column] as number) + (column === row ? damping : 0);
      for (let at = 0; at < column; at++) rest -= (made[at] as number) * (earlier[at] as number);
      made.push(column === row ? Math.sqrt(rest) : rest / (earlier[column] as number));
    }
    for (let at = 0; at < row; at++) x[row] = (x[row] as number) - (made[at] as number) * (x[at] as number);
    x[row] = (x[row] as number) / (made[row] as number);
  }
  for (let row = x.length - 1; row >= 0; row--) {
    const cells = lower[row] as number[];
    x[row] = (x[row] as number) / (cells[row] as number);
    for (let at = 0; at < row; at++) x[at] = (x[at] as number) - (cells[at] as number) * (x[row] as number);
  }
  return x;
}

/** How much of each of `slopes` makes up `missing` most nearly. More damping gives a shorter, safer step. */
export function stepTowards(missing: Float64Array, slopes: Float64Array[]): (damping: number) => number[] {
  const matrix = slopes.map((one, row) => slopes.slice(0, row + 1).map((other) => dot(one, other)));
  const right = slopes.map((slope) => dot(slope, missing));
  return (damping) => solve(matrix, right, damping);
}
