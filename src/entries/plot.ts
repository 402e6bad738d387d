export type { HtmlDisplay } from "../core/display.ts";
export type { Chart, ChartOptions } from "../plot/chart.ts";
export { type ModelScores, plotCalibration, plotPrecisionRecall, plotRoc } from "../plot/classifier-charts.ts";
export {
  type CoefficientChartOptions,
  type CoefficientEstimate,
  type CoefficientSource,
  plotCoefficients,
} from "../plot/coefficient-chart.ts";
export { type ContributionChartOptions, plotContributions } from "../plot/contribution-chart.ts";
export { plotCorrelation } from "../plot/correlation-chart.ts";
export { type DashboardOptions, dashboard } from "../plot/dashboard.ts";
export { type HistogramOptions, plotHistogram, plotScatter, type ScatterOptions } from "../plot/data-charts.ts";
export { plotPartialDependence } from "../plot/dependence-chart.ts";
export { plotInfluence, plotResiduals } from "../plot/diagnostic-charts.ts";
export { type LevelChartOptions, plotCounts, plotRateBy } from "../plot/level-charts.ts";
export {
  type CoefficientPath,
  type PathChartOptions,
  plotCoefficientPath,
  plotCrossValidation,
} from "../plot/path-charts.ts";
export type { TimeChartOptions } from "../plot/periods.ts";
export type { RateChartOptions } from "../plot/rates.ts";
export { plotBoxCox, plotSubsets } from "../plot/regression-charts.ts";
export { toSvg } from "../plot/render.ts";
export { type HtmlOptions, type ReportItem, toHtml } from "../plot/report.ts";
export { plotSurvival, type SurvivalChartOptions } from "../plot/survival-chart.ts";
export { plotCountsOverTime, plotRateOverTime } from "../plot/time-charts.ts";
export {
  type ImportanceOptions,
  type ImportanceSource,
  type LearningCurveOptions,
  plotImportance,
  plotLearningCurve,
} from "../plot/tree-charts.ts";
export { plotComparison, plotErrorBy, type TunedModel } from "../plot/validation-charts.ts";
