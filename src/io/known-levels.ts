// The `levels` option of the exporters: a loaded model has its rare levels only as hashes.
import { isList, type OptionRule } from "../core/options.ts";
import { restoreHashedLevels } from "../table/rare-levels.ts";
import type { Schema } from "../table/schema.ts";

/** The option that both exporters take. */
export interface KnownLevelsOption {
  /** For a loaded model with hashed levels: each such column's training values, in any order. */
  readonly levels?: Readonly<Record<string, ArrayLike<unknown>>>;
}

/** The rule of `levels`. */
export function createKnownLevelsRule(): OptionRule {
  return {
    description: "an object with an array of values for each column name",
    accepts: (value) =>
      typeof value === "object" && value !== null && !isList(value) && Object.values(value).every(isList),
  };
}

/** `schema` with the text of each hashed level. Throws if `knownLevels` lacks one. */
export function restoreSchema(caller: string, schema: Schema, knownLevels: KnownLevelsOption["levels"] = {}): Schema {
  const levels = schema.names.map((name, column) => {
    const savedLevels = schema.levels[column];
    return (
      savedLevels &&
      restoreHashedLevels(caller, name, savedLevels, Object.hasOwn(knownLevels, name) ? knownLevels[name] : [])
    );
  });
  return { ...schema, levels };
}
