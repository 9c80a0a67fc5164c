// What is on the screen of `top`.
import type { Size } from "../../../cli/screen.ts";
import type { Incident, Incidents } from "../../maintenance/incidents.ts";
import type { CameraQueue } from "../../queue/fleet.ts";
import { worstFirst } from "../status/cells.ts";
import { List } from "./list.ts";

export type CameraRow = Incidents["cameras"][number];

export const PANES = ["cameras", "pending", "dead"] as const;
export type Pane = (typeof PANES)[number];

/** Fills the screen in place of the panes. */
export interface Page {
  title: string;
  /** `size` is the room between the title and the keys. More lines than fit can be scrolled. */
  draw(size: Size, inColour: boolean): string[];
  top: number;
}

const photoId = ({ queue, entryId }: Incident) => `${queue.stream} ${entryId}`;

export class TopState {
  readonly cameras = new List<CameraRow>(({ queue }) => queue.stream);
  readonly pending = new List<Incident>(photoId);
  readonly dead = new List<Incident>(photoId);
  pane: Pane = "cameras";
  /** The lower panes show only this camera's photos. */
  only: CameraQueue | undefined;
  page: Page | undefined;
  /** Runs if the next key is `y`. */
  question: { text: string; action(): Promise<string> } | undefined;
  /** The result of the last key. */
  message = "";
  /** Why the figures are out of date. */
  outage: string | undefined;
  size = { columns: 80, rows: 24 };

  constructor(public incidents: Incidents) {
    this.update(incidents);
  }

  get selectedPhoto(): Incident | undefined {
    return this.pane === "cameras" ? undefined : this[this.pane].selected;
  }

  update(incidents: Incidents): void {
    this.incidents = incidents;
    this.outage = undefined;
    this.cameras.replace(worstFirst(incidents.cameras));
    this.showOnly(this.only);
  }

  showOnly(only: CameraQueue | undefined): void {
    this.only = only;
    for (const pane of ["pending", "dead"] as const)
      this[pane].replace(
        this.incidents[pane].incidents.filter(({ queue }) => !only || queue.stream === only.stream),
      );
  }
}
