// What the pcapng writer and reader agree on. docs/dspi-captures.md describes our use of the format.
export const Block = { INTERFACE: 1, SIMPLE_PACKET: 3, PACKET: 6 } as const;
export const BlockOption = { COMMENT: 1, NAME: 2, FLAGS: 2, TIME_RESOLUTION: 9, TIME_OFFSET: 14 } as const;
export const BYTE_ORDER_MAGIC = 0x1a2b3c4d;

/** USER0, the first of the link types that are set aside for private protocols. */
export const LINK_TYPE = 147;
/** The direction in a packet's flags, as the host sees it. */
export const DIRECTION_FLAGS = { rx: 1, tx: 2 } as const;
/** The second is for traffic that was recorded as one stream, whose directions come from the frames' types. */
export const INTERFACES = ["dspi", "dspi-one-stream"] as const;

/** A packet's comments are `KEY: VALUE`. */
export type CommentKey = "finding" | "answers" | "arguments" | "request_id" | "duration_ms" | "gap";
/** A frame that took longer than this to arrive has its duration noted, or it would read back as a silence. */
export const SLOW_FRAME_MS = 50;

export const padded = (size: number) => (size + 3) & ~3;
