// Saves and loads the schema of a model that was fitted with a formula.

import { ShrinkfitError } from "../core/errors.ts";
import { FittedFormula, type FormulaState } from "../formula/fitted-formula.ts";
import { isValidFixedEffect, listFixedEffectTerms } from "../formula/fixed-effects.ts";
import { parseFormula } from "../formula/parser.ts";
import { expandTerms } from "../formula/terms.ts";
import { isValidState } from "../formula/variables.ts";
import type { Coding } from "../table/coding.ts";
import type { Schema } from "../table/schema.ts";
import {
  assertValidModel,
  createArrayReader,
  createEnumReader,
  createObjectReader,
  createOptionalReader,
  type Reader,
  readBoolean,
  readFiniteArray,
  readFloat64Array,
  readInteger,
  readSchema,
  readString,
  toJsonValue,
} from "./serialization.ts";

/** The schema of the columns that `formula` expands to. It saves as the formula alone, from which the rest follows. */
export function createFormulaSchema(formula: FittedFormula): Schema {
  const schema = { ...formula.columns, formula, toJSON: (): unknown => toJsonValue({ formula: formula.state }) };
  return schema;
}

const readFormula: Reader<FittedFormula> = (value, path) => {
  const state = createObjectReader<FormulaState>({
    text: readString,
    dotNames: createArrayReader(readString),
    coding: createEnumReader<Coding>("all levels", "drop first"),
    hasIntercept: readBoolean,
    variables: createArrayReader(
      createObjectReader({
        levels: createOptionalReader(createArrayReader(readString)),
        knots: createOptionalReader(readFiniteArray),
        recurrence: createOptionalReader(
          createObjectReader({ centers: readFiniteArray, squaredNorms: readFiniteArray }),
        ),
      }),
    ),
    fixedEffects: createOptionalReader(
      createArrayReader(
        createObjectReader({
          levels: createArrayReader(createArrayReader(readString)),
          cells: createOptionalReader(readFloat64Array),
          effects: readFloat64Array,
        }),
      ),
    ),
    absorbedCount: createOptionalReader(readInteger),
  })(value, path);
  try {
    const formula = parseFormula(state.text);
    const { variables, terms } = expandTerms(state.text, formula.predictors, state.dotNames);
    const fixedEffectTerms = listFixedEffectTerms(formula);
    const { fixedEffects = [], absorbedCount = 0 } = state;
    const isValid =
      fixedEffects.length === fixedEffectTerms.length &&
      Math.sign(absorbedCount) === Math.sign(fixedEffects.length) &&
      fixedEffects.every((effects, index) => isValidFixedEffect(fixedEffectTerms[index], effects)) &&
      variables.length === state.variables.length &&
      terms.flat().every((index) => isValidState(state.text, variables[index], state.variables[index]));
    assertValidModel(isValid, `${path}.variables and fixedEffects must match ${path}.text`);
    return new FittedFormula(state);
  } catch (error) {
    if (error instanceof ShrinkfitError && error.code !== "INVALID_MODEL")
      assertValidModel(false, `${path}.text: ${error.message.slice(0, -1)}`);
    throw error;
  }
};

/** Reads a saved {@link Schema} that may be a formula's. */
export const readFormulaSchema: Reader<Schema> = (value, path) => {
  const { formula } = createObjectReader({ formula: createOptionalReader(readFormula) })(value, path);
  return formula ? createFormulaSchema(formula) : readSchema(value, path);
};
