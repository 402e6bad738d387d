// The SQL form of fitted preprocessing steps.
import { formatValue } from "../../core/errors.ts";
import {
  type Indicators,
  oneHotSpec,
  type TopLevels,
  topCategoriesSpec,
} from "../../preprocessing/categorical-encoders.ts";
import { type Fills, imputerSpec } from "../../preprocessing/imputer.ts";
import { type LevelValues, levelValuesSpec } from "../../preprocessing/level-values.ts";
import { type Components, pcaSpec } from "../../preprocessing/projection.ts";
import { type Scaling, scalerSpec } from "../../preprocessing/scalers.ts";
import type { TransformerSpec } from "../../preprocessing/step.ts";
import { createUnsupportedSqlError, type SavedFields, type SqlColumn, type SqlRow, type SqlWriter } from "./writer.ts";

type NamedColumn = readonly [name: string, column: SqlColumn];

/** The selected column `name`, which is at `index` among the step's `columns`. */
interface StepInput {
  readonly writer: SqlWriter;
  readonly column: SqlColumn;
  readonly name: string;
  readonly index: number;
}

type StepTranslator = (
  writer: SqlWriter,
  row: SqlRow,
  savedStep: SavedFields,
  names: readonly string[],
) => NamedColumn[];

/** The translator of a step that maps each selected column to its own outputs. */
function createTranslator<State>(
  spec: TransformerSpec<State>,
  translateColumn: (state: State, input: StepInput) => NamedColumn[],
): StepTranslator {
  return (writer, row, savedStep, names) => {
    const state = spec.createStateReader(names.length)(savedStep, "step");
    return names.flatMap((name, index) => translateColumn(state, { writer, column: row(name), name, index }));
  };
}

function createIndicator(writer: SqlWriter, formatCondition: () => string): SqlColumn {
  return writer.createNumericColumn(
    () => `CASE WHEN ${formatCondition()} THEN ${writer.formatDouble(1)} ELSE ${writer.formatDouble(0)} END`,
  );
}

function translateScaler(
  { centers, scales, range }: Scaling,
  { writer, column, name, index }: StepInput,
): NamedColumn[] {
  const [center, scale, start, width] = [centers[index], scales[index], range[0], range[1] - range[0]].map((value) =>
    writer.formatDouble(value),
  );
  return [
    [
      name,
      writer.createNumericColumn(() =>
        writer.formatGroup(`${start} + ${width} * ((${column.formatNumber()} - ${center}) / ${scale})`),
      ),
    ],
  ];
}

function translateImputer({ fills, indicated }: Fills, { writer, column, name, index }: StepInput): NamedColumn[] {
  const fill = fills[index];
  const imputedColumn: SqlColumn =
    typeof fill === "number"
      ? writer.createNumericColumn(() => `coalesce(${column.formatNumber()}, ${writer.formatDouble(fill)})`)
      : {
          ...column,
          formatIsMissing: () => "FALSE",
          formatIsIn: (levels) =>
            levels.includes(fill)
              ? `(${column.formatIsMissing()} OR ${column.formatIsIn(levels)})`
              : column.formatIsIn(levels),
        };
  const indicator: NamedColumn = [`${name}.missing`, createIndicator(writer, column.formatIsMissing)];
  return [[name, imputedColumn], ...(indicated[index] ? [indicator] : [])];
}

function translateOneHot({ levels, hasGaps }: Indicators, { writer, column, name, index }: StepInput): NamedColumn[] {
  const indicators = levels[index].map(
    (level): NamedColumn => [`${name}=${level}`, createIndicator(writer, () => column.formatIsIn([level]))],
  );
  return hasGaps[index]
    ? [...indicators, [`${name}=(missing)`, createIndicator(writer, column.formatIsMissing)]]
    : indicators;
}

function translateTopCategories({ levels, other }: TopLevels, { column, name, index }: StepInput): NamedColumn[] {
  const retainedLevels = new Set(levels[index]);
  function formatIsIn(matchedLevels: readonly string[]): string {
    if (!matchedLevels.includes(other))
      return column.formatIsIn(matchedLevels.filter((level) => retainedLevels.has(level)));
    const unmatchedLevels = [...retainedLevels.difference(new Set(matchedLevels))];
    return `(NOT ${column.formatIsMissing()} AND (${column.formatIsIn(unmatchedLevels)}) IS NOT TRUE)`;
  }
  return [[name, { ...column, formatIsIn }]];
}

function translateLevelValues(
  { levels, suffixes, values }: LevelValues,
  { writer, column, name, index }: StepInput,
): NamedColumn[] {
  const columnLevels = writer.restoreLevels({ names: [name], levels: [levels[index]] }).levels[0] ?? [];
  return values[index].map(([unseen, missing, ...levelValues], output) => [
    name + suffixes[output],
    writer.createNumericColumn(() => writer.formatLookup(column, columnLevels, levelValues, { missing, unseen })),
  ]);
}

const translatePca: StepTranslator = (writer, row, savedStep, names) => {
  const { means, deviations, standardize, loadings }: Components = pcaSpec.createStateReader(names.length)(
    savedStep,
    "step",
  );
  return loadings.map((axis, component) => {
    function formatTerm(name: string, index: number): string {
      const factor = axis[index] / ((standardize && deviations[index]) || 1);
      return writer.formatGroup(
        `${writer.formatDouble(factor)} * (${row(name).formatNumber()} - ${writer.formatDouble(means[index])})`,
      );
    }
    return [`pc${component + 1}`, writer.createNumericColumn(() => writer.formatSum(names.map(formatTerm)))];
  });
};

function getTranslator(kind: string): StepTranslator {
  switch (kind) {
    case "standardScaler":
    case "minMaxScaler":
    case "robustScaler":
      return createTranslator(scalerSpec, translateScaler);
    case "imputer":
      return createTranslator(imputerSpec, translateImputer);
    case "oneHotEncoder":
      return createTranslator(oneHotSpec, translateOneHot);
    case "topCategories":
      return createTranslator(topCategoriesSpec, translateTopCategories);
    case "ordinalEncoder":
    case "targetEncoder":
    case "rateLevelEncoder":
      return createTranslator(levelValuesSpec, translateLevelValues);
    case "pca":
      return translatePca;
    case "dropCorrelated":
      return () => [];
    default:
      throw createUnsupportedSqlError(`the step ${formatValue(kind)}`);
  }
}

/** The row after a fitted step. Columns that the step does not output pass through. */
export function applyStep(writer: SqlWriter, row: SqlRow, savedStep: SavedFields): SqlRow {
  const outputs = new Map(getTranslator(savedStep.kind)(writer, row, savedStep, savedStep.columns as string[]));
  return (name) => outputs.get(name) ?? row(name);
}
