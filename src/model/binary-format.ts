// The binary model format: a 4-byte signature, the CRC-32 of the payload, and the saved data as MessagePack.
import { decode, ExtensionCodec, encode } from "@msgpack/msgpack";
import CRC32 from "crc-32";
import { decodeArray, encodeArray, isNumericArray } from "./array-codec.ts";

/** "SFM" and the container version. */
const SIGNATURE = 0x53464d01;
const HEADER_BYTE_COUNT = 8;
const NUMERIC_ARRAY_EXTENSION = 1;
/** Each of up to 100 nested models takes a few levels. */
const MAX_DEPTH = 1000;

function createExtensionCodec(): ExtensionCodec {
  const extensionCodec = new ExtensionCodec();
  extensionCodec.register({
    type: NUMERIC_ARRAY_EXTENSION,
    encode: (value) => (isNumericArray(value) ? encodeArray(value) : null),
    decode: decodeArray,
  });
  return extensionCodec;
}

/** Encodes JSON data that may also contain numeric arrays. */
export function encodeBinary(data: unknown): Uint8Array<ArrayBuffer> {
  const payload = encode(data, { extensionCodec: createExtensionCodec(), maxDepth: MAX_DEPTH });
  const bytes = new Uint8Array(HEADER_BYTE_COUNT + payload.length);
  const header = new DataView(bytes.buffer);
  header.setUint32(0, SIGNATURE);
  header.setInt32(4, CRC32.buf(payload));
  bytes.set(payload, HEADER_BYTE_COUNT);
  return bytes;
}

/** Decodes the result of {@link encodeBinary}. Throws an error whose message names the defect. */
export function decodeBinary(bytes: Uint8Array): unknown {
  const header = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  if (bytes.length < HEADER_BYTE_COUNT || header.getUint32(0) !== SIGNATURE)
    throw new Error(
      "they do not start with the signature of saveModel; read a JSON file as text, and use importLightGbm or importXgboost for those libraries' models",
    );
  const payload = bytes.subarray(HEADER_BYTE_COUNT);
  if (header.getInt32(4) !== CRC32.buf(payload)) throw new Error("checksum mismatch: they are truncated or altered");
  return decode(payload, { extensionCodec: createExtensionCodec() });
}
