export const clamp = (value: number, min = -Infinity, max = Infinity) => Math.min(Math.max(value, min), max);
