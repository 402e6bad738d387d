// The category lists that XGBoost stores from release 3.1, in `cats.enc`: one entry per feature.
import type { CategoryList } from "../category-lists.ts";
import type { JsonField } from "./json-field.ts";

/** The `type` of a list of unsigned 64-bit integers, which the file stores as signed. */
const UINT64_TYPE = 16;

function readIntegerList(entry: JsonField): CategoryList {
  return entry
    .getField("values")
    .readItems()
    .map((item) => {
      // `parseModel` quotes an integer of 16 or more digits.
      const isExact =
        Number.isSafeInteger(item.value) || (typeof item.value === "string" && /^-?\d+$/.test(item.value));
      item.assertValue(isExact, "an exact integer, so pass the file's text rather than parsed JSON");
      const signedValue = BigInt(item.value as number | string);
      const value = entry.getField("type").value === UINT64_TYPE ? BigInt.asUintN(64, signedValue) : signedValue;
      return Number.isSafeInteger(Number(value)) ? Number(value) : value;
    });
}

/** Strings are concatenated UTF-8 bytes, with the start offset of each and then the end. */
function readStringList(entry: JsonField): CategoryList {
  const bytes = new Uint8Array(entry.getField("values").readIntegers());
  const offsets = entry.getField("offsets").readIntegers();
  const areOffsetsValid =
    (offsets.at(-1) ?? 0) === bytes.length && offsets.every((offset, index) => offset >= (offsets[index - 1] ?? 0));
  entry.getField("offsets").assertValue(areOffsetsValid, "ascending byte offsets that end at the length of values");
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  return Array.from(offsets.subarray(1), (end, index) => decoder.decode(bytes.subarray(offsets[index], end)));
}

/** The categories of each column that has some. Empty for an older file, or a model trained on codes. */
export function readCategoryLists(model: JsonField): Map<number, CategoryList> {
  const encodings = model.getField("cats").getField("enc");
  const lists = (encodings.value === undefined ? [] : encodings.readItems()).map((entry) =>
    entry.getField("offsets").value === undefined ? readIntegerList(entry) : readStringList(entry),
  );
  return new Map([...lists.entries()].filter(([, list]) => list.length > 0));
}
