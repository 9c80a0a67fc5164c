/** Random access to a file, for the code that reads its structure. */
export interface Bytes {
  size: number;
  /** The bytes from `position`: at least `length` of them, unless the file ends first. */
  from(position: number, length: number): Buffer;
}
