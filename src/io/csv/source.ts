// Reads a file, URL, Blob or stream as a sequence of text chunks.
import { getBOMEncoding } from "@exodus/bytes/encoding-browser.js";
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import { getNodeModule } from "../../runtime/platform.ts";
import { createInvalidFileError } from "./options.ts";

/** A path or URL; a `Blob`, `File` or `Response`; bytes; or a web or Node stream of bytes or text. */
export type CsvSource =
  | string
  | URL
  | Blob
  | Response
  | Uint8Array
  | ArrayBuffer
  | ReadableStream<Uint8Array | string>
  | AsyncIterable<Uint8Array | string>;

type SourceChunks = AsyncIterable<Uint8Array | string> | Iterable<Uint8Array>;

/** Chunks of this size stay in cache, and their strings are collected in the young generation. */
export const TEXT_CHUNK_LENGTH = 2 ** 16;
const FILE_READ_BYTES = 2 ** 22;

/** Safari's ReadableStream is not async iterable. */
async function* readStream(stream: ReadableStream<Uint8Array | string>): AsyncGenerator<Uint8Array | string> {
  const reader = stream.getReader();
  try {
    for (let readResult = await reader.read(); !readResult.done; readResult = await reader.read())
      yield readResult.value;
  } finally {
    await reader.cancel();
  }
}

/** What is known of a source besides its text. */
export interface SourceInfo {
  readonly byteCount?: number;
  readonly encoding?: string;
}

/** Unlike `instanceof`, also recognizes an object from another realm, as under Jest. */
function hasClassName(value: unknown, className: string): boolean {
  return Object.prototype.toString.call(value) === `[object ${className}]`;
}

async function openSource(source: CsvSource): Promise<{ chunks: SourceChunks; byteCount?: number }> {
  if (typeof source === "string" || hasClassName(source, "URL")) {
    const fileSystem = getNodeModule("node:fs");
    const location = String(source);
    if (/[\r\n]/.test(location))
      throw new ShrinkfitError(
        "INVALID_INPUT",
        `source must be a path or URL; got ${formatValue(location)}. For CSV text, use parseCsv.`,
      );
    if (!fileSystem || /^(?:https?|data|blob):/i.test(location)) return openSource(await fetch(location));
    const path = /^file:/i.test(location) ? new URL(location) : location;
    const { size } = await fileSystem.promises.stat(path);
    return { chunks: fileSystem.createReadStream(path, { highWaterMark: FILE_READ_BYTES }), byteCount: size };
  }
  if (typeof source === "object" && source !== null) {
    if (ArrayBuffer.isView(source)) return { chunks: [source], byteCount: source.byteLength };
    if (hasClassName(source, "ArrayBuffer")) return openSource(new Uint8Array(source as ArrayBuffer));
    if ("getReader" in source) return { chunks: readStream(source) };
    if (Symbol.asyncIterator in source) return { chunks: source };
    if ("stream" in source) return { chunks: readStream(source.stream()), byteCount: source.size };
    if ("ok" in source) {
      if (!source.ok)
        throw createInvalidFileError(
          `The server responded with HTTP ${source.status} ${source.statusText}. Check the URL.`,
        );
      return { chunks: source.body ? readStream(source.body) : [] };
    }
    // jsdom's Blob has no `stream`.
    if ("arrayBuffer" in source) return openSource(await (source as unknown as Blob).arrayBuffer());
  }
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `source must be a path, URL, Blob, Response, stream or bytes; got ${formatValue(source)}.`,
  );
}

function createDecoder(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  } catch (cause) {
    const message = `encoding must be a TextDecoder label, such as "windows-1252"; got ${formatValue(encoding)}.`;
    throw new ShrinkfitError("INVALID_OPTION", message, { cause });
  }
}

/** Decodes `source`, throwing on invalid bytes and keeping any byte order mark. An early return closes the source. */
export async function* readTextChunks(
  source: CsvSource,
  encoding: string | undefined,
  onOpen: (info: SourceInfo) => void,
): AsyncGenerator<string> {
  let decoder = createDecoder(encoding ?? "utf-8");
  /** The bytes so far, until they are enough for a byte order mark. */
  let firstBytes: Uint8Array | undefined = new Uint8Array(0);
  function decodeBytes(bytes?: Uint8Array): string {
    // UTF-8 that ends in ASCII has no partial character, and Node decodes several times faster with `stream: false`.
    const isAtCharacterBoundary = !bytes || (decoder.encoding === "utf-8" && bytes[bytes.length - 1] < 0x80);
    try {
      return decoder.decode(bytes, { stream: !isAtCharacterBoundary });
    } catch (cause) {
      const remedy = 'Pass its { encoding }, such as "windows-1252" or "shift_jis", or save it as CSV UTF-8.';
      throw createInvalidFileError(
        `The file is not ${decoder.encoding} text. ${remedy} A workbook or archive must be unpacked to CSV first.`,
        cause,
      );
    }
  }
  try {
    const { chunks, byteCount } = await openSource(source);
    for await (const chunk of chunks) {
      if (typeof chunk === "string") {
        yield chunk;
        continue;
      }
      if (!ArrayBuffer.isView(chunk))
        throw createInvalidFileError(`The source stream must yield bytes or text; got ${formatValue(chunk)}.`);
      const bytes: Uint8Array = firstBytes?.length ? Uint8Array.from([...firstBytes, ...chunk]) : chunk;
      if (firstBytes) {
        firstBytes = bytes.length < 2 ? bytes : undefined;
        if (firstBytes) continue;
        decoder = createDecoder(encoding ?? getBOMEncoding(bytes) ?? "utf-8");
        onOpen({ byteCount, encoding: decoder.encoding });
      }
      for (let start = 0; start < bytes.length; start += TEXT_CHUNK_LENGTH)
        yield decodeBytes(bytes.subarray(start, start + TEXT_CHUNK_LENGTH));
    }
  } catch (cause) {
    if (cause instanceof ShrinkfitError) throw cause;
    throw createInvalidFileError(
      `The file cannot be read: ${(cause as Error)?.message ?? cause}. Check its path or URL.`,
      cause,
    );
  }
  yield decodeBytes(firstBytes) + decodeBytes();
}
