// Translates a fitted model, through its saved form, to one SQL expression.
import { formatValue, formatValueList, ShrinkfitError } from "../../core/errors.ts";
import { assertOptionsUnset, checkOptions, createEnumRule, deferredRule, stringRule } from "../../core/options.ts";
import type { SqlDialect } from "../../core/sql-dialect.ts";
import { getDefaultLink, type LinkName } from "../../loss/link.ts";
import type { Family } from "../../loss/loss.ts";
import { readLinearPredictor } from "../../model/linear-predictor.ts";
import { readFloat64Array, readNumber } from "../../model/serialization.ts";
import type { Label, Model } from "../../model/types.ts";
import { serializeWithLevelText } from "../../table/rare-levels.ts";
import { type Ensemble, readEnsemble } from "../../trees/ensemble.ts";
import { createKnownLevelsRule, type KnownLevelsOption } from "../known-levels.ts";
import { formatOneMinusExp } from "./glm-families.ts";
import { formatLinearScore } from "./linear.ts";
import { applyStep } from "./steps.ts";
import { formatEnsembleScore } from "./trees.ts";
import { createUnsupportedSqlError, type SavedFields, type SqlRow, SqlWriter } from "./writer.ts";

/** Options of {@link exportSql}. */
export interface ExportSqlOptions extends KnownLevelsOption {
  readonly dialect: SqlDialect;
  /** For a classifier: the class whose probability is computed. Default: the second of two classes. */
  readonly label?: Label;
  /** The offset column of a model that was fitted with an offset. Default: the column named in the fit. */
  readonly offset?: string;
  /** Where `predict` throws on an unseen level, the expression is NULL; "mean" gives the levels' mean effect instead. */
  readonly unseen?: "mean";
}

interface ExportContext extends ExportSqlOptions {
  readonly writer: SqlWriter;
}

/** The raw score of an output. */
type ScoreFormatter = (output: number) => string;

const CALLER = "exportSql";

/** The kinds that reject an unseen level under either coding. */
const UNPENALIZED_KINDS = ["linearRegression", "bestSubsets", "pcr", "glm"];

/** Guards against a saved field that changes predictions and has no translation. */
function assertKnownFields(savedObject: unknown, knownFields: readonly string[]): void {
  const unknownField = Object.keys(savedObject as object).find((field) => !knownFields.includes(field));
  if (unknownField) throw createUnsupportedSqlError(`a model with ${formatValue(unknownField)}`);
}

function getClassIndex({ classes }: SavedFields, { label }: ExportContext): number {
  const labels = classes as readonly Label[];
  const classIndex = label === undefined && labels.length === 2 ? 1 : labels.indexOf(label as Label);
  if (classIndex >= 0) return classIndex;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `${CALLER}: label must be one of the classes ${formatValueList(labels)}; got ${formatValue(label)}.`,
  );
}

/** The inverse link. pₖ = 1 / Σⱼ exp(ηⱼ − ηₖ) stays finite where exp(ηₖ) overflows. */
function formatMean(link: LinkName, formatScore: ScoreFormatter, saved: SavedFields, context: ExportContext): string {
  const { writer } = context;
  if (link === "identity") return formatScore(0);
  if (link === "log") return writer.formatExp(formatScore(0));
  if (link === "cloglog") return writer.formatGroup(formatOneMinusExp(writer.formatExp(formatScore(0))));
  if (link !== "logit" && link !== "softmax") throw createUnsupportedSqlError(`the link ${formatValue(link)}`);
  const classIndex = saved.classes ? getClassIndex(saved, context) : 1;
  const scores =
    link === "logit"
      ? [writer.formatDouble(0), formatScore(0)]
      : (saved.classes as Label[]).map((_, output) => formatScore(output));
  const odds = scores.map((score, index) =>
    index === classIndex ? writer.formatDouble(1) : writer.formatExp(`${score} - ${scores[classIndex]}`),
  );
  return writer.formatGroup(`${writer.formatDouble(1)} / ${writer.formatSum(odds)}`);
}

/** Adds the offset column to each score. */
function withOffset(formatScore: ScoreFormatter, fittedOffset: unknown, context: ExportContext): ScoreFormatter {
  if (!fittedOffset) {
    assertOptionsUnset(CALLER, context, ["offset"], "on a model that was fitted without one");
    return formatScore;
  }
  const name = context.offset ?? fittedOffset;
  if (typeof name !== "string")
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${CALLER}: the model was fitted with an offset. Pass { offset } with its column name.`,
    );
  return (output) =>
    context.writer.formatGroup(`${formatScore(output)} + ${context.writer.createSourceColumn(name).formatNumber()}`);
}

function formatLinearModel(
  saved: SavedFields,
  link: LinkName | undefined,
  row: SqlRow,
  context: ExportContext,
): string {
  const { writer } = context;
  assertKnownFields(saved.predictor, ["schema", "coding", "coefficients", "intercepts", "offset"]);
  assertKnownFields((saved.predictor as SavedFields).schema, ["names", "levels"]);
  const savedPredictor = readLinearPredictor(saved.predictor, "model.predictor");
  const predictor = { ...savedPredictor, schema: writer.restoreLevels(savedPredictor.schema) };
  const rejectsUnseen = predictor.coding === "drop first" || UNPENALIZED_KINDS.includes(saved.kind);
  if (!rejectsUnseen) assertOptionsUnset(CALLER, context, ["unseen"], "on a model that gives unseen levels no effect");
  const unseenEffect = rejectsUnseen ? (context.unseen ?? "null") : "zero";
  const formatScore = withOffset(
    (output) => formatLinearScore(writer, row, predictor, output, unseenEffect),
    predictor.offset,
    context,
  );
  const scale = saved.scoreScale as number | undefined;
  const formatScaledScore = (output: number): string =>
    writer.formatGroup(`${writer.formatDouble(scale as number)} * ${formatScore(output)}`);
  const classLink = predictor.intercepts.length > 1 ? "softmax" : "logit";
  return formatMean(link ?? classLink, scale === undefined ? formatScore : formatScaledScore, saved, context);
}

function formatTreeModel(saved: SavedFields, row: SqlRow, context: ExportContext): string {
  const { writer } = context;
  assertOptionsUnset(CALLER, context, ["unseen"], "on trees, which treat unseen levels as missing");
  const savedEnsemble = readEnsemble(saved.ensemble, "model.ensemble");
  if (savedEnsemble.crosses)
    throw createUnsupportedSqlError("category crosses (the fit option { crosses: false } disables them)");
  const ensemble = { ...savedEnsemble, schema: writer.restoreLevels(savedEnsemble.schema) };
  assertKnownFields(saved.ensemble, [
    "schema",
    "codedColumns",
    "statistics",
    "baseScores",
    "leafWidth",
    "trees",
    "absentIsMissing",
    "missingValue",
    "hasConvertedLevels",
  ]);
  for (const statistic of (saved.ensemble as Ensemble).statistics)
    assertKnownFields(statistic, ["column", "values", "missing"]);
  const formatScore = withOffset((output) => formatEnsembleScore(writer, row, ensemble, output), saved.offset, context);
  const isMulticlass = ensemble.baseScores.length > 1;
  if (saved.kind === "gbdtRegressor") return formatMean(saved.link as LinkName, formatScore, saved, context);
  if (saved.kind === "gbdtClassifier")
    return formatMean(isMulticlass ? "softmax" : "logit", formatScore, saved, context);
  const classIndex = saved.classes ? getClassIndex(saved, context) : 1;
  const mean = writer.formatGroup(
    `${formatScore(isMulticlass ? classIndex : 0)} / ${writer.formatDouble(ensemble.trees.length)}`,
  );
  return isMulticlass || classIndex === 1 ? mean : writer.formatGroup(`${writer.formatDouble(1)} - ${mean}`);
}

function formatTransformedTarget(saved: SavedFields, row: SqlRow, context: ExportContext): string {
  const { writer } = context;
  const [lambda, shift, reference] = ["lambda", "shift", "reference"].map((field) =>
    readNumber(saved[field], `model.${field}`),
  );
  const score = formatModel(saved.model as SavedFields, row, context);
  const residuals = saved.residuals as Record<"values" | "weights", unknown> | undefined;
  if (lambda !== 0)
    throw createUnsupportedSqlError(`transformTarget with lambda ${lambda}; only a log transform has a SQL form`);
  const [values, weights] = residuals
    ? [residuals.values, residuals.weights].map((list) => readFloat64Array(list, "model.residuals"))
    : [[0], [1]];
  // The mean of exp(score + residual) is exp(score) times the mean of exp(residual).
  const smearingFactor = Array.from(values).reduce((sum, value, index) => sum + weights[index] * Math.exp(value), 0);
  return writer.formatGroup(
    `${writer.formatDouble(reference * smearingFactor)} * ${writer.formatExp(score)} - ${writer.formatDouble(shift)}`,
  );
}

function formatModel(saved: SavedFields, row: SqlRow, context: ExportContext): string {
  if (UNPENALIZED_KINDS.includes(saved.kind))
    return formatLinearModel(saved, (saved.link ?? "identity") as LinkName, row, context);
  switch (saved.kind) {
    case "penalized":
      return formatLinearModel(saved, getDefaultLink(saved.family as Family).name, row, context);
    case "logisticRegression":
    case "sgdClassifier":
      return formatLinearModel(saved, undefined, row, context);
    case "gbdtRegressor":
    case "gbdtClassifier":
    case "forestRegressor":
    case "forestClassifier":
      return formatTreeModel(saved, row, context);
    case "transformTarget":
      return formatTransformedTarget(saved, row, context);
    case "pipeline": {
      const transformedRow = (saved.steps as SavedFields[]).reduce(
        (inputRow, step) => applyStep(context.writer, inputRow, step),
        row,
      );
      const offset = context.offset ?? (saved.offset as string | undefined);
      return formatModel(saved.model as SavedFields, transformedRow, { ...context, offset });
    }
    default:
      throw createUnsupportedSqlError(`a model of the kind ${formatValue(saved.kind)}`);
  }
}

/**
 * One SQL expression over the model's input columns: a regressor's prediction, or a classifier's probability of `label`.
 * It is NULL for a row on which `predict` would throw.
 */
export function exportSql(model: Pick<Model, "toJSON">, options: ExportSqlOptions): string {
  const checkedOptions = checkOptions(CALLER, options, {
    dialect: createEnumRule("duckdb", "spark", "postgres"),
    label: deferredRule,
    levels: createKnownLevelsRule(),
    offset: stringRule,
    unseen: createEnumRule("mean"),
  });
  if (checkedOptions.dialect === undefined)
    throw new ShrinkfitError("INVALID_OPTION", `${CALLER}: dialect is required: "duckdb", "spark" or "postgres".`);
  if (typeof model?.toJSON !== "function")
    throw new ShrinkfitError("INVALID_INPUT", `${CALLER}: model must be a fitted model; got ${formatValue(model)}.`);
  if (!("classes" in model && model.classes)) assertOptionsUnset(CALLER, checkedOptions, ["label"], "on a regressor");
  const writer = new SqlWriter(checkedOptions.dialect, checkedOptions.levels);
  const row: SqlRow = (name) => writer.createSourceColumn(name);
  return writer.finishExpression(
    formatModel(
      serializeWithLevelText(() => model.toJSON() as SavedFields),
      row,
      { ...checkedOptions, writer },
    ),
  );
}
