// What each key of `top` does.
import { messageOf } from "../../../core/failure.ts";
import { plural } from "../../../core/text.ts";
import { DEFAULTS } from "../../library/defaults.ts";
import { selectDeadLetters } from "../../maintenance/dead-letters.ts";
import { reclaim } from "../../maintenance/reclaim.ts";
import type { CameraQueue } from "../../queue/fleet.ts";
import { cameraPage, previewPage, tracePage } from "./pages.ts";
import { PANES, type Page, type TopState } from "./state.ts";

/** As `optocam reclaim`: an entry that is named goes back however briefly it has been idle. */
async function reclaimEntries(cameras: CameraQueue[], ids: string[]): Promise<string> {
  const { minIdle } = DEFAULTS;
  const request = {
    ids,
    consumer: undefined,
    minIdleMs: ids.length > 0 ? 0 : minIdle,
    consumerIdleMs: minIdle,
  };
  const totals = { cleared: 0, consumersRemoved: 0 };
  let count = 0;
  for await (const page of reclaim(cameras, { ...request, dryRun: false, breakLocks: false }, totals))
    count += page.length;
  const cleared = totals.cleared > 0 ? ` Cleared ${totals.cleared} that had been deleted.` : "";
  return `Put ${plural(count, "entry", "entries")} back in the queue.${cleared}`;
}

async function retryDeadLetters(cameras: CameraQueue[], images: string[]): Promise<string> {
  let count = 0;
  for await (const { page } of selectDeadLetters(cameras, images, "retried")) count += page.length;
  return `Put ${plural(count, "photo")} back in the queue, for the next sync.`;
}

function scroll(page: Page, key: string, rows: number): void {
  const steps = { up: -1, k: -1, down: 1, j: 1, pageup: 2 - rows, pagedown: rows - 2 };
  const ends = { home: -page.top, end: Number.MAX_SAFE_INTEGER };
  page.top += new Map(Object.entries({ ...steps, ...ends })).get(key) ?? 0;
}

export class TopKeys {
  /** The action under way. There is one at a time, so that a key that is held down acts once. */
  running: Promise<void> | undefined;

  /** `onDone` is called when an action has ended, or other photos are to be shown. */
  constructor(
    private readonly state: TopState,
    private readonly onDone: () => void,
  ) {}

  press(key: string): void {
    const { state } = this;
    const { page, question } = state;
    state.message = "";
    state.question = undefined;
    if (question) {
      if (key === "y") this.run(question.action);
    } else if (page) {
      if (["escape", "return", "left", "backspace"].includes(key)) state.page = undefined;
      else scroll(page, key, state.size.rows);
    } else if (key === "tab" || key === "shift-tab") {
      state.pane =
        PANES.at((PANES.indexOf(state.pane) + (key === "tab" ? 1 : -1)) % PANES.length) ?? "cameras";
    } else if (key === "escape") this.showOnly(undefined);
    else if (state[state.pane].move(key)) return;
    else if (state.pane === "cameras") this.pressOnCamera(key);
    else this.pressOnPhoto(key);
  }

  private pressOnCamera(key: string): void {
    const { state } = this;
    const camera = state.cameras.selected;
    if (!camera) return;
    const { queue } = camera;
    if (key === "return") this.showOnly(state.only?.stream === queue.stream ? undefined : queue);
    if (key === "i") state.page = cameraPage(camera, state.incidents.status);
    if (key === "r") this.run(() => reclaimEntries([queue], []));
  }

  private pressOnPhoto(key: string): void {
    const { state } = this;
    const photo = state.selectedPhoto;
    if (!photo) return;
    const isDead = state.pane === "dead";
    const mend = isDead ? retryDeadLetters : reclaimEntries;
    if (key === "t" || key === "return") this.open(() => tracePage(photo));
    if (key === "p") this.open(() => previewPage(photo));
    if (key === "r") this.run(() => mend([photo.queue], [isDead ? photo.imageId : photo.entryId]));
    if (key !== "R") return;
    const queues = new Map(
      (isDead ? state.dead : state.pending).rows.map(({ queue }) => [queue.stream, queue]),
    );
    state.question = {
      text: `${isDead ? "Retry every dead letter" : "Reclaim every stuck entry"} of ${plural(queues.size, "camera")}?`,
      action: () => mend([...queues.values()], []),
    };
  }

  private showOnly(queue: CameraQueue | undefined): void {
    this.state.showOnly(queue);
    this.onDone();
  }

  private open(read: () => Promise<Page>): void {
    this.run(async () => {
      this.state.page = await read();
      return "";
    });
  }

  private run(action: () => Promise<string>): void {
    const { state } = this;
    state.message = "Working…";
    this.running ??= action()
      .catch(messageOf)
      .then((message) => {
        state.message = message;
        this.running = undefined;
        this.onDone();
      });
  }
}
