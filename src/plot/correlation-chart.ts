import { ShrinkfitError } from "../core/errors.ts";
import { correlation } from "../linear/inference/correlation.ts";
import { getColumnNames, type Input, readFeatures } from "../table/input.ts";
import { Table } from "../table/table.ts";
import { assertNotEmpty } from "./arguments.ts";
import {
  BLUE,
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  RED,
  resolveSize,
  TEXT_COLOR,
} from "./chart.ts";
import { formatRowSummary } from "./downsampling.ts";
import { createLayer, createNominalChannel } from "./encodings.ts";

const MAX_COLUMNS = 100;
const MAX_ANNOTATED_COLUMNS = 20;

/** The complete rows of the columns that hold numbers or booleans. */
function selectCompleteNumericRows(table: Table): Table {
  const hasNumbers = (_: string, index: number): boolean => {
    const column = table.columns[index];
    return (column.type === "number" || column.type === "boolean") && column.values.some(Number.isFinite);
  };
  return table.select(table.names.filter(hasNumbers)).dropMissing();
}

/** Plots a heat map of the Pearson correlations of the numeric columns, over complete cases. */
export function plotCorrelation(data: Input, options?: ChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotCorrelation", options, {});
  const features = readFeatures(data);
  const numericFeatures = features instanceof Table ? selectCompleteNumericRows(features) : features;
  const columnNames = getColumnNames(numericFeatures);
  assertNotEmpty("plotCorrelation", columnNames.length, "numeric column");
  assertNotEmpty("plotCorrelation", numericFeatures.rows, "row with a value in every numeric column");
  if (columnNames.length > MAX_COLUMNS) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `plotCorrelation draws at most ${MAX_COLUMNS} columns, but got ${columnNames.length}. Select a subset with table.select.`,
    );
  }
  const matrix = correlation(numericFeatures);
  // A constant column has no correlations, and its cells stay blank.
  const cells = columnNames
    .flatMap((first, row) =>
      columnNames.map((second, column) => ({ first, second, correlation: matrix.get(row, column) })),
    )
    .filter((cell) => Number.isFinite(cell.correlation));
  const isAnnotated = columnNames.length <= MAX_ANNOTATED_COLUMNS;
  const axes = {
    x: createNominalChannel("second", columnNames, { domain: false, labelAngle: isAnnotated ? -40 : -90 }),
    y: createNominalChannel("first", columnNames, { domain: false }),
  };
  const scale = { domain: [-1, 0, 1], range: [RED, "#f7f7f7", BLUE], interpolate: "lab" };
  const color = { field: "correlation", type: "quantitative", scale, legend: { title: null } };
  const annotationLayer = createLayer(
    cells,
    { type: "text", fontSize: 10, aria: false },
    {
      ...axes,
      text: { field: "correlation", format: ".2f" },
      color: { condition: { test: "abs(datum.correlation) > 0.75", value: "white" }, value: TEXT_COLOR },
    },
  );
  const sideLength = columnNames.length * (isAnnotated ? 38 : 13);
  return createChart(validatedOptions, "Correlations", formatRowSummary(features.rows, numericFeatures.rows), {
    ...resolveSize(validatedOptions, sideLength, sideLength),
    layer: [
      createLayer(cells, { type: "rect", stroke: "white", tooltip: true }, { ...axes, color }),
      ...(isAnnotated ? [annotationLayer] : []),
    ],
  });
}
