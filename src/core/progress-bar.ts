import { formatNumber } from "./display.ts";
import { ShrinkfitError } from "./errors.ts";
import { checkOptions, stringRule } from "./options.ts";
import type { Progress, ProgressCallback } from "./progress.ts";

/** Options of {@link progressBar}. */
export interface ProgressBarOptions {
  /** Shown before the bar, such as the model's name. */
  readonly label?: string;
}

/** An output target for the progress bar. */
interface ProgressRenderer {
  /** Whether a line can overwrite the previous one. A log is append-only, so its updates are throttled more. */
  readonly canRedraw: boolean;
  draw(line: string, isNewBar: boolean): void;
}

interface DenoJupyter {
  broadcast(type: string, content: object): unknown;
}

const BAR_WIDTH = 24;
const REDRAW_INTERVAL_MS = 200;
const LOG_INTERVAL_MS = 5000;

function createNotebookRenderer(): ProgressRenderer | undefined {
  let jupyter: DenoJupyter | undefined;
  try {
    jupyter = (globalThis as { Deno?: { jupyter: DenoJupyter } }).Deno?.jupyter;
  } catch {
    // Outside a kernel, Deno throws on reading the property.
  }
  if (!jupyter) return undefined;
  let displayId = "";
  return {
    canRedraw: true,
    draw(line, isNewBar) {
      if (isNewBar) displayId = crypto.randomUUID();
      const content = { data: { "text/plain": line }, metadata: {}, transient: { display_id: displayId } };
      jupyter.broadcast(isNewBar ? "display_data" : "update_display_data", content);
    },
  };
}

function createTerminalRenderer(): ProgressRenderer | undefined {
  const stream = globalThis.process?.stderr;
  if (!stream?.isTTY) return undefined;
  return {
    canRedraw: true,
    // A fit may stop early with no final event, so each line ends in a newline and the next moves the cursor up.
    draw: (line, isNewBar) =>
      stream.write(`${isNewBar ? "" : "\x1b[A"}\r${line.slice(0, (stream.columns || 80) - 1)}\x1b[K\n`),
  };
}

function formatProgress({ stage, completed, total, loss }: Progress): string {
  const filledCellCount = Math.floor(BAR_WIDTH * Math.min(1, completed / total || 0));
  const bar = "█".repeat(filledCellCount).padEnd(BAR_WIDTH, "░");
  return `${bar} ${completed}/${total} ${stage}${loss === undefined ? "" : `, loss ${formatNumber(loss)}`}`;
}

/**
 * Creates an `onProgress` callback. It redraws a bar in a terminal or a Deno notebook; elsewhere it logs a line to
 * standard error every few seconds.
 */
export function progressBar(options?: ProgressBarOptions): ProgressCallback {
  if ("completed" in Object(options)) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      "onProgress is the progressBar function itself. Call it: onProgress: progressBar().",
    );
  }
  const { label } = checkOptions("progressBar()", options, { label: stringRule });
  const renderer: ProgressRenderer = createNotebookRenderer() ??
    createTerminalRenderer() ?? { canRedraw: false, draw: (line) => console.error(line) };
  const getPercent = ({ completed, total }: Progress): number => Math.floor((100 * completed) / total);
  let previousProgress: Progress | undefined;
  let startTime = 0;
  let lastDrawTime = 0;

  return (progress) => {
    const now = performance.now();
    const isNewBar =
      !previousProgress || progress.stage !== previousProgress.stage || progress.completed < previousProgress.completed;
    const hasPercentChanged = previousProgress !== undefined && getPercent(progress) !== getPercent(previousProgress);
    const shouldDraw = renderer.canRedraw
      ? hasPercentChanged || now - lastDrawTime >= REDRAW_INTERVAL_MS
      : (hasPercentChanged && progress.completed >= progress.total) || now - lastDrawTime >= LOG_INTERVAL_MS;
    previousProgress = { ...progress };
    if (isNewBar) startTime = now;
    else if (!shouldDraw) return;
    lastDrawTime = now;
    const seconds = ((now - startTime) / 1000).toFixed(1);
    renderer.draw(`${label ? `${label} ` : ""}${formatProgress(progress)}, ${seconds} s`, isNewBar);
  };
}
