// The folder of a store that holds one camera name's manifest.
import { posix } from "node:path";
import { StallGuard } from "../stores/stall.ts";
import { contentOf, MANIFEST_FOLDER, PhotoRefused, type Store, StoreFault } from "../stores/store.ts";
import { decodePiece, encodePiece, type Piece, type PieceContent, pieceNamed } from "./piece.ts";

export class ManifestFolder {
  private path: string | undefined;

  /** `store` must have been opened for `camera`, which is a name. */
  constructor(
    readonly store: Store,
    readonly camera: string,
    private readonly guard = new StallGuard(store.label),
  ) {}

  async keyOf(name: string): Promise<string> {
    this.path ??= await this.guard.run((transfer) => this.store.ownFolder(MANIFEST_FOLDER, transfer));
    return posix.join(this.path, name);
  }

  /** The newest first. */
  async list(): Promise<Piece[]> {
    const pieces: Piece[] = [];
    const folder = await this.keyOf("");
    const take = ({ key }: { key: string }) => {
      const piece = pieceNamed(key.slice(folder.length + 1));
      if (piece) pieces.push(piece);
    };
    await this.guard.run((transfer) => this.store.list(take, transfer, folder));
    return pieces.sort((a, b) => b.sequence - a.sequence);
  }

  /** A piece is `gone` if it has been merged into another since it was listed. */
  async read(piece: Piece): Promise<PieceContent | "gone" | "damaged"> {
    const key = await this.keyOf(piece.name);
    const chunks: Buffer[] = [];
    const take = (chunk: Buffer) => chunks.push(Buffer.from(chunk));
    try {
      if (!(await this.guard.run((transfer) => this.store.read(key, take, transfer)))) return "gone";
    } catch (error) {
      if (error instanceof PhotoRefused) return "damaged";
      throw error;
    }
    return decodePiece(piece, Buffer.concat(chunks), this.camera) ?? "damaged";
  }

  /** The piece is durable when this returns. Its name holds its hash, so a repeat finds the same bytes there. */
  async write(about: Pick<Piece, "sequence" | "kind" | "writer">, content: PieceContent): Promise<Piece> {
    const { store, guard } = this;
    const { piece, bytes } = encodePiece(about, content);
    const key = await this.keyOf(piece.name);
    const result = await guard.run((transfer) => store.put(key, contentOf(bytes), transfer));
    if (result === "different") throw this.notKept(key);
    await guard.run((transfer) => store.flush(transfer));
    return piece;
  }

  /** For a piece that is about to take the place of other records. */
  async writeAndReadBack(...args: Parameters<ManifestFolder["write"]>): Promise<Piece> {
    const piece = await this.write(...args);
    if (typeof (await this.read(piece)) === "string") throw this.notKept(await this.keyOf(piece.name));
    return piece;
  }

  async remove(piece: Piece): Promise<void> {
    const key = await this.keyOf(piece.name);
    await this.guard.run((transfer) => this.store.remove(key, transfer));
  }

  private notKept(key: string): StoreFault {
    return new StoreFault(`${this.store.label} does not hold ${key} as it was sent.`, {
      hint: "Run: optocam doctor",
    });
  }
}
