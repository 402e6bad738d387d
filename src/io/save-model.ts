import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { encodeBinary } from "../model/binary-format.ts";
import { type SavedModel, serializeWithTypedArrays } from "../model/serialization.ts";

/** A model or a fitted step as compact bytes with a checksum, for `loadModel` or its family's loader. */
export function saveModel(model: { toJSON(): SavedModel }): Uint8Array<ArrayBuffer> {
  const savedModel = typeof model?.toJSON === "function" ? serializeWithTypedArrays(model) : undefined;
  if (typeof savedModel?.kind === "string") return encodeBinary(savedModel);
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `saveModel: model must be a fitted model or step, whose toJSON returns { kind, version }; got ${formatValue(model)}.`,
  );
}
