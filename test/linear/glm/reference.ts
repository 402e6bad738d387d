// The table and results of fixtures/families.R.
import { fitGlm, type GlmModel, type GlmOptions } from "../../../src/index.ts";
import reference from "./fixtures/families.json" with { type: "json" };

export const { data, cases, linear, comparisons } = reference;
export const x = { a: data.a, b: data.b, g: data.g };

/** The columns that a case's model reads: its features, y, and the columns that its options name. */
export function selectCaseColumns(name: string) {
  const { y, options } = cases[name];
  const names = [y, options.weights, options.offset, options.trialCounts].filter(Boolean);
  return { ...x, ...Object.fromEntries(names.map((column) => [column, data[column]])) };
}

export function fitCase(name: string, options?: GlmOptions): GlmModel {
  return fitGlm(selectCaseColumns(name), cases[name].y, { ...cases[name].options, ...options });
}
