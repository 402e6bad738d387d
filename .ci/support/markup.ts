import * as shrinkfit from "shrinkfit";

/** A name that executes a script if it is written into a page unescaped. */
export const MARKUP = "</script><img src=x onerror=ran=1>";

/** One result of each type that has an HTML display, with {@link MARKUP} as a column, level, class or model name. */
export function createDisplayableResults(): Record<string, object> {
  const createColumn = <Item>(getValue: (rowIndex: number) => Item): Item[] =>
    Array.from({ length: 90 }, (_, rowIndex) => getValue(rowIndex));
  const numericColumns = {
    [MARKUP]: createColumn((rowIndex) => 1 + ((rowIndex * 7) % 11)),
    reach: createColumn((rowIndex) => 1 + ((rowIndex * 5) % 13)),
  };
  const table = shrinkfit.Table.fromColumns({
    ...numericColumns,
    placement: createColumn((rowIndex) => (rowIndex % 3 ? "feed" : MARKUP)),
  });
  const y = createColumn((rowIndex) => 2 * numericColumns[MARKUP][rowIndex] + (rowIndex % 7));
  const labels = createColumn((rowIndex) => (y[rowIndex] > 14 ? MARKUP : "plain"));
  const regression = shrinkfit.fitLinearRegression(table, y);
  return {
    table,
    describe: shrinkfit.describe(table),
    valueCounts: shrinkfit.valueCounts(table, "placement"),
    rateBy: shrinkfit.rateBy(table, "placement", labels),
    elasticNet: shrinkfit.fitElasticNet(table, y),
    regression,
    bestSubsets: shrinkfit.bestSubsets(numericColumns, y),
    pcr: shrinkfit.fitPcr(numericColumns, y),
    chooseTransforms: shrinkfit.chooseTransforms(numericColumns, y),
    pipeline: shrinkfit.pipeline([shrinkfit.standardScaler()], shrinkfit.fitLasso)(table, y),
    comparison: shrinkfit.compareModels({ [MARKUP]: shrinkfit.fitLasso, ridge: shrinkfit.fitRidge }, table, y),
    lars: shrinkfit.larsPath(numericColumns, y),
    vif: shrinkfit.vif(numericColumns),
    logistic: shrinkfit.fitLogisticRegression(
      table,
      createColumn((rowIndex) => rowIndex % 4 === 0),
    ),
    sgd: shrinkfit.fitSgdClassifier(table, labels),
    boosting: shrinkfit.fitGbdtClassifier(table, labels),
    forest: shrinkfit.fitRandomForestClassifier(table, labels),
    tree: shrinkfit.fitDecisionTreeClassifier(table, labels),
    importance: shrinkfit.permutationImportance(regression, table, y),
    confusionMatrix: shrinkfit.confusionMatrix(labels, labels.toReversed()),
  };
}
