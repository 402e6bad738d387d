// The groups of a group penalty: reads `featureGroups`, and loads one solver's `GroupState`.
import { ShrinkfitError } from "../../core/errors.ts";
import type { Label } from "../../model/types.ts";
import type { Struct } from "../../runtime/kernel-types.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import type { PenalizedData } from "../data.ts";
import { GroupState } from "../kernel.generated.ts";
import type { FeatureGroups } from "../options.ts";
import type { Penalty, PenaltyScaling } from "./penalty.ts";
import { readPerFeature } from "./per-feature.ts";

/** Whitening a group takes time cubic in its size. A whole text column needs no whitening, and has no limit. */
const MAX_GROUP_SIZE = 1000;

interface Group {
  readonly features: readonly number[];
  /** Whether the features are all the indicators of one text column. */
  readonly isCategorical: boolean;
  readonly factor: number;
}

/** Numbers the ids in `featureGroups` from 0. */
function encodeGroupIds(featureGroups: FeatureGroups): number[] | Record<string, number> {
  const codes = new Map<Label, number>();
  const encodeId = (id: Label): number => codes.getOrInsertComputed(id, () => codes.size);
  return Array.isArray(featureGroups) || ArrayBuffer.isView(featureGroups)
    ? Array.from(featureGroups as ArrayLike<Label>, encodeId)
    : Object.fromEntries(Object.entries(featureGroups).map(([name, id]) => [name, encodeId(id)]));
}

/** The solver's features by group. A feature without an id is grouped with the rest of its formula term or column. */
function listGroups(data: PenalizedData, featureGroups: FeatureGroups | undefined, factors: Float64Array): Group[] {
  const { levels, formula } = data.description.schema;
  const codes = readPerFeature("featureGroups", featureGroups && encodeGroupIds(featureGroups), -1, data);
  const columns = data.retainedFeatures ?? levels.flatMap((names, column) => names?.map(() => column) ?? column);
  const getDefaultGroup = (feature: number): number =>
    formula ? formula.terms.findIndex(({ end }) => feature < end) : columns[feature];
  const featuresByKey = Map.groupBy(codes.keys(), (feature) =>
    codes[feature] < 0 ? -1 - getDefaultGroup(feature) : codes[feature],
  );
  return [...featuresByKey.values()].flatMap((features): Group | Group[] => {
    const [firstFeature] = features;
    const name = data.featureNames[data.retainedFeatures?.[firstFeature] ?? firstFeature];
    const factor = factors[firstFeature];
    if (features.some((feature) => factors[feature] !== factor)) {
      throw new ShrinkfitError(
        "INVALID_OPTION",
        `penaltyFactor must be equal within a group, but differs in the group of "${name}".`,
      );
    }
    if (factor === 0) return features.map((feature) => ({ features: [feature], isCategorical: false, factor }));
    const isCategorical =
      features.length === levels[columns[firstFeature]]?.length &&
      features.every((feature) => columns[feature] === columns[firstFeature]);
    if (isCategorical || features.length <= MAX_GROUP_SIZE) return { features, isCategorical, factor };
    throw new ShrinkfitError(
      "TOO_LARGE",
      `featureGroups: the group of "${name}" has ${features.length} features, and the limit is ${MAX_GROUP_SIZE}.`,
    );
  });
}

function isDiagonal({ features, isCategorical }: Group): boolean {
  return isCategorical || features.length === 1;
}

function loadStarts(workspace: Workspace, lengths: readonly number[]): Int32Array<SharedArrayBuffer> {
  const starts = workspace.allocateInt32(lengths.length + 1);
  for (const [index, length] of lengths.entries()) starts[index + 1] = starts[index] + length;
  return starts;
}

/** Returns `Penalty.loadGroups` for the groups in `featureGroups`. */
export function createGroupLoader(
  workspace: Workspace,
  data: PenalizedData,
  featureGroups: FeatureGroups | undefined,
  penaltyFactors: Float64Array,
): Penalty["loadGroups"] {
  const { featureCount, outputCount } = data;
  const interceptGroup = { features: [featureCount], isCategorical: false, factor: 0 };
  const groups = [...listGroups(data, featureGroups, penaltyFactors), interceptGroup];
  const factorLengths = groups.map((group) => group.features.length ** (isDiagonal(group) ? 1 : 2));
  const layout = {
    groupCount: groups.length,
    columns: workspace.allocateInt32(groups.flatMap(({ features }) => features)),
    columnStarts: loadStarts(
      workspace,
      groups.map(({ features }) => features.length),
    ),
    groupIndices: workspace.allocateInt32(featureCount + 1),
    factorStarts: loadStarts(workspace, factorLengths),
  };
  for (const [index, { features }] of groups.entries())
    for (const feature of features) layout.groupIndices[feature] = index;

  return ({ statistics, columnScales, ridgeScale, hasIntercept }: PenaltyScaling): Struct<GroupState> => {
    const factors = workspace.allocateFloat64(factorLengths.reduce((sum, length) => sum + length, 0));
    const weights = groups.map((group, index) => {
      const { features, isCategorical } = group;
      const factor = group.factor < Infinity ? group.factor : 0;
      if (!isDiagonal(group)) return factor;
      // Adding a constant to the coefficients of all levels does not change a centered fit. The covariance of the
      // indicators can therefore be replaced by the diagonal of their frequencies, which centers the coefficients.
      for (const [offset, feature] of features.entries()) {
        factors[layout.factorStarts[index] + offset] =
          isCategorical && columnScales[feature] > 0
            ? Math.sqrt(statistics.origins[feature] + statistics.means[feature])
            : columnScales[feature];
      }
      const includedCount = features.filter((feature) => columnScales[feature] > 0).length;
      return factor * Math.sqrt(Math.max(0, includedCount - Number(isCategorical && hasIntercept)));
    });
    const allocateVector = () => workspace.allocateFloat64((featureCount + 1) * outputCount);
    return workspace.createStruct(GroupState, {
      ...layout,
      factors,
      weights: workspace.allocateFloat64(weights),
      ridgeScale,
      coefficients: allocateVector(),
      negativeGradient: allocateVector(),
      step: allocateVector(),
      residual: allocateVector(),
      searchDirection: allocateVector(),
      scratch: allocateVector(),
    });
  };
}
