// Runs the kernel on segments of the input buffer, in parallel. A segment starts after a line feed, which may be inside
// a quoted cell, so the caller uses a segment only if its own position reaches the segment's start.
import { ShrinkfitError } from "../../core/errors.ts";
import { openWorkspace, type Workspace } from "../../runtime/workspace.ts";
import type { ParsedCells } from "./cell-dictionary.ts";
import { kernel, SegmentJob } from "./kernel.generated.ts";
import type { CsvOptions } from "./options.ts";
import type { InputBuffer } from "./tokenizer.ts";

/** A smaller file does not repay compiling the kernel. */
const MIN_FILE_BYTES = 2 ** 22;
const BATCH_BYTES = 2 ** 22;
const MIN_SEGMENT_BYTES = 2 ** 17;
const MIN_SEGMENT_ROWS = 32;
const SEGMENTS_PER_THREAD = 2;
const OPERATIONS_PER_BYTE = 4;
const TEXT_PADDING_BYTES = 64;
const LINE_FEED = 10;
const CARRIAGE_RETURN = 13;

/** The regular rows from byte `start` on. `bounds` and `lineOffsets` also have the start of the following row. */
export interface Segment extends ParsedCells {
  readonly start: number;
  readonly rowCount: number;
  readonly bounds: Int32Array;
  readonly lineOffsets: Int32Array;
}

/** What {@link tokenizeSegments} reads. */
export interface SegmentOptions {
  readonly start: number;
  readonly delimiter: string;
  readonly quotes: boolean;
  /** Each column's decimal separator, or 0 if the column is only tokenized. */
  readonly separators: Uint8Array;
  readonly threads?: number;
}

function estimateFileBytes({ byteCount, discardedByteCount, length }: InputBuffer): number {
  return Math.max(byteCount, discardedByteCount + length);
}

/** The input bytes to buffer for each call of {@link tokenizeSegments}, or 0 if the kernel is not used. */
export function getKernelBatchBytes(inputBuffer: InputBuffer, { sample, maxRows }: CsvOptions): number {
  return sample === undefined && maxRows === undefined && estimateFileBytes(inputBuffer) >= MIN_FILE_BYTES
    ? BATCH_BYTES
    : 0;
}

function findNextLineStart({ bytes, length }: InputBuffer, start: number): number {
  let position = Math.min(start, length);
  while (bytes[position] !== LINE_FEED && (bytes[position] !== CARRIAGE_RETURN || bytes[position + 1] === LINE_FEED))
    position++;
  return Math.min(position + 1, length);
}

/** The memory of one parallel job. Two alternate, so that the caller reads one while the kernel fills the other. */
function createJob(
  workspace: Workspace,
  fields: Partial<SegmentJob> & { columnCount: number; rowCapacity: number },
  taskCount: number,
) {
  const { columnCount, rowCapacity } = fields;
  const allocateInt32 = (length: number) =>
    workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, taskCount * length);
  const arrays = {
    starts: allocateInt32(2),
    rowCounts: allocateInt32(1),
    bounds: allocateInt32(rowCapacity * (columnCount + 1)),
    lineOffsets: allocateInt32(rowCapacity),
    numbers: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, taskCount * rowCapacity * columnCount),
    codes: workspace.allocateUninitialized(Int8Array<SharedArrayBuffer>, taskCount * rowCapacity * columnCount),
    unparsedCounts: allocateInt32(columnCount),
  };
  const getSegment = (task: number): Segment => ({
    start: arrays.starts[task],
    rowCount: arrays.rowCounts[task],
    rowCapacity,
    bounds: arrays.bounds.subarray(task * rowCapacity * (columnCount + 1)),
    lineOffsets: arrays.lineOffsets.subarray(task * rowCapacity),
    numbers: arrays.numbers.subarray(task * rowCapacity * columnCount),
    codes: arrays.codes.subarray(task * rowCapacity * columnCount),
    unparsedCounts: arrays.unparsedCounts.subarray(task * columnCount),
  });
  return { struct: workspace.createStruct(SegmentJob, { ...fields, ...arrays }), starts: arrays.starts, getSegment };
}

function runKernel(inputBuffer: InputBuffer, options: SegmentOptions, onSegment: (segment: Segment) => boolean): void {
  const { length } = inputBuffer;
  const columnCount = options.separators.length;
  const operationCount = OPERATIONS_PER_BYTE * estimateFileBytes(inputBuffer);
  using workspace = openWorkspace({ threads: options.threads, operationCount });
  const { parseSegment } = workspace.loadKernel(kernel);
  const text = workspace
    .allocateUninitialized(Uint8Array<SharedArrayBuffer>, length + 2 * TEXT_PADDING_BYTES)
    .subarray(TEXT_PADDING_BYTES);
  text.set(inputBuffer.bytes.subarray(0, length + 1));
  const separators = workspace.allocateUninitialized(Uint8Array<SharedArrayBuffer>, columnCount);
  separators.set(options.separators);

  let sampleEnd = options.start;
  for (let line = 0; line < 4; line++) sampleEnd = findNextLineStart(inputBuffer, sampleEnd);
  const rowBytes = Math.max(columnCount, (sampleEnd - options.start) / 4);
  const segmentBytes = Math.ceil(Math.min(length, Math.max(MIN_SEGMENT_BYTES, MIN_SEGMENT_ROWS * rowBytes)));
  const rowCapacity = Math.ceil((2 * segmentBytes) / rowBytes) | 1;
  const maxTaskCount = Math.min(SEGMENTS_PER_THREAD * workspace.threadCount, Math.ceil(length / segmentBytes));
  const fields = {
    text,
    textLength: length,
    delimiter: options.delimiter.charCodeAt(0),
    hasQuotes: options.quotes,
    columnCount,
    separators,
    rowCapacity,
  };
  const jobs = [createJob(workspace, fields, maxTaskCount), createJob(workspace, fields, maxTaskCount)];

  let segments: Segment[] = [];
  let [shouldContinue, failure] = [true, undefined as { error: unknown } | undefined];
  // An exception in the caller's task would close the thread pool, so it is rethrown after the job.
  const consumeSegments = (): void => {
    try {
      shouldContinue &&= segments.every(onSegment);
    } catch (error) {
      [shouldContinue, failure] = [false, { error }];
    }
  };
  for (let position = options.start; position < length && shouldContinue; jobs.reverse()) {
    const [{ struct, starts, getSegment }] = jobs;
    let taskCount = 0;
    for (starts[0] = position; taskCount < maxTaskCount && position < length; starts[++taskCount] = position)
      position = findNextLineStart(inputBuffer, position + segmentBytes);
    workspace.runParallel(parseSegment, struct, taskCount, consumeSegments);
    segments = Array.from({ length: taskCount }, (_, task) => getSegment(task));
  }
  consumeSegments();
  if (failure) throw failure.error;
}

/** Set once the runtime has blocked WebAssembly, so that a page reports only one Content Security Policy violation. */
let isKernelUnavailable = false;

/** Passes the segments in order to `onSegment`, until it returns false. Passes none if WebAssembly is unavailable. */
export function tokenizeSegments(
  inputBuffer: InputBuffer,
  options: SegmentOptions,
  onSegment: (segment: Segment) => boolean,
): void {
  try {
    if (!isKernelUnavailable) runKernel(inputBuffer, options, onSegment);
  } catch (error) {
    if (!(error instanceof ShrinkfitError && error.code === "UNSUPPORTED")) throw error;
    isKernelUnavailable = true;
  }
}
