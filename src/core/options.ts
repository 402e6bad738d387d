import { formatValue, ShrinkfitError } from "./errors.ts";
import { findClosestName, normalizeName } from "./suggest.ts";

/** The validation rule for one option. */
export interface OptionRule {
  /** Completes the sentence "The option must be ...". */
  readonly description: string;
  readonly accepts: (value: unknown) => boolean;
  /** The option's names in other libraries. Used only for suggestions, never accepted. */
  readonly foreignNames?: readonly string[];
}

/** A rule for each option of an options type. */
export type OptionRules<Options> = { readonly [Name in keyof Options]-?: OptionRule };

/** Whether a value is an array or a typed array. */
export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
}

/** Accepts true or false. */
export const booleanRule: OptionRule = { description: "true or false", accepts: (value) => typeof value === "boolean" };

/** Accepts any string. */
export const stringRule: OptionRule = { description: "a string", accepts: (value) => typeof value === "string" };

/** Accepts any function. */
export const functionRule: OptionRule = { description: "a function", accepts: (value) => typeof value === "function" };

/** Accepts any value: for an option that is validated later, when it is read. */
export const deferredRule: OptionRule = { description: "any value", accepts: () => true };

/** Accepts a finite number within `bounds`. */
export function createNumberRule(
  bounds: { min?: number; exclusiveMin?: number; max?: number; exclusiveMax?: number } = {},
): OptionRule {
  const { min = -Infinity, exclusiveMin = -Infinity, max = Infinity, exclusiveMax = Infinity } = bounds;
  const boundLabels = { min: "at least", exclusiveMin: "greater than", max: "at most", exclusiveMax: "less than" };
  const boundDescriptions = Object.entries(bounds).map(
    ([boundName, value]) => ` ${boundLabels[boundName as keyof typeof boundLabels]} ${value}`,
  );
  return {
    description: `a finite number${boundDescriptions.join(" and")}`,
    accepts: (value) =>
      typeof value === "number" && value >= min && value > exclusiveMin && value <= max && value < exclusiveMax,
  };
}

/** Accepts an integer from `min` to `max`, inclusive. */
export function createIntegerRule(min: number, max: number = 2 ** 31 - 1): OptionRule {
  return {
    description: `an integer from ${min} to ${max}`,
    accepts: (value) => Number.isInteger(value) && (value as number) >= min && (value as number) <= max,
  };
}

/** Accepts exactly the given values. */
export function createEnumRule(...choices: readonly unknown[]): OptionRule {
  return { description: `one of ${choices.map(formatValue).join(", ")}`, accepts: (value) => choices.includes(value) };
}

/** Accepts a non-empty array or typed array whose items all pass a rule. */
export function createArrayRule(itemRule: OptionRule): OptionRule {
  return {
    description: `a non-empty array, each item ${itemRule.description}`,
    accepts: (value) => isList(value) && value.length > 0 && Array.from(value).every(itemRule.accepts),
  };
}

/** Accepts what any of the rules accepts. */
export function createUnionRule(...rules: readonly OptionRule[]): OptionRule {
  return {
    description: rules.map((rule) => rule.description).join(", or "),
    accepts: (value) => rules.some((rule) => rule.accepts(value)),
  };
}

/** Adds the option's names in other libraries, so that the unknown-option error suggests the right name. */
export function withForeignNames(rule: OptionRule, ...foreignNames: readonly string[]): OptionRule {
  return { ...rule, foreignNames };
}

function createUnknownOptionError(
  functionName: string,
  name: string,
  rules: Record<string, OptionRule>,
): ShrinkfitError {
  const names = Object.keys(rules);
  const foreignMatch = names.find((optionName) =>
    rules[optionName].foreignNames?.map(normalizeName).includes(normalizeName(name)),
  );
  const suggestion = foreignMatch ?? findClosestName(name, names);
  const remedy = suggestion
    ? `Did you mean ${formatValue(suggestion)}?`
    : `Its options are: ${names.join(", ") || "none"}.`;
  return new ShrinkfitError("UNKNOWN_OPTION", `${functionName} has no option ${formatValue(name)}. ${remedy}`);
}

/**
 * Checks an options object against its rules. An option set to `undefined` counts as absent, and is left out of the
 * result so that the result can be spread over defaults.
 */
export function checkOptions<Options extends object>(
  functionName: string,
  options: Options | undefined,
  rules: OptionRules<Options>,
): Options {
  if (options === undefined) return {} as Options;
  if (typeof options !== "object" || options === null || isList(options)) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${functionName}: options must be an object; got ${formatValue(options)}.`,
    );
  }
  const definedEntries = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of definedEntries) {
    if (!Object.hasOwn(rules, name)) throw createUnknownOptionError(functionName, name, rules);
    const { accepts, description } = rules[name as keyof Options];
    if (!accepts(value)) {
      throw new ShrinkfitError(
        "INVALID_OPTION",
        `${functionName}: ${name} must be ${description}; got ${formatValue(value)}.`,
      );
    }
  }
  return Object.fromEntries(definedEntries) as Options;
}

/** Throws if any of `names` is set, since it would be ignored under `condition` ("when lambda is one number"). */
export function assertOptionsUnset<Options extends object>(
  functionName: string,
  options: Options,
  names: readonly (keyof Options & string)[],
  condition: string,
): void {
  const name = names.find((candidate) => options[candidate] !== undefined);
  if (name)
    throw new ShrinkfitError("INVALID_OPTION", `${functionName}: ${name} has no effect ${condition}. Remove it.`);
}
