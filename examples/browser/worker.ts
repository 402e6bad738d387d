import { fitGbdtClassifier, type Progress, rocAuc, startThreads } from "shrinkfit";

/** The message from the page to the worker. */
export interface TrainingRequest {
  readonly rowCount: number;
  readonly roundCount: number;
}

/** A message from the worker to the page. */
export type WorkerMessage =
  Progress | { serializedModel: string; auc: number; seconds: number; threadCount: number } | { error: string };

const PLACEMENTS = ["feed", "story", "search", "banner"];
const PLACEMENT_EFFECTS = [0.6, 0.2, 0.9, -1];

/** Click probability depends on placement, peaks in the evening and decreases with frequency. Deterministic. */
function simulateClicks(rowCount: number, seed: number) {
  let state = seed;
  function nextRandom(): number {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  }
  return Array.from({ length: rowCount }, () => {
    const [placementIndex, hour, frequency] = [
      Math.floor(4 * nextRandom()),
      Math.floor(24 * nextRandom()),
      1 - 3 * Math.log(nextRandom()),
    ];
    const logOdds =
      -1.5 + PLACEMENT_EFFECTS[placementIndex] + 0.6 * Math.cos(((hour - 20) * Math.PI) / 12) - Math.log(frequency) / 2;
    return {
      placement: PLACEMENTS[placementIndex],
      hour,
      frequency,
      click: nextRandom() < 1 / (1 + Math.exp(-logOdds)),
    };
  });
}

const postToPage = (message: WorkerMessage): void => self.postMessage(message);

self.onmessage = async ({ data: { rowCount, roundCount } }: MessageEvent<TrainingRequest>) => {
  try {
    // More than 1 only if the page is cross-origin isolated. The model is independent of the thread count.
    const threadCount = await startThreads();
    const [training, test] = [simulateClicks(rowCount, 1), simulateClicks(20_000, 2)];
    const startTime = performance.now();
    const model = fitGbdtClassifier(training, "click", {
      rounds: roundCount,
      learningRate: 0.03,
      onProgress: postToPage,
    });
    const seconds = (performance.now() - startTime) / 1000;
    const auc = rocAuc(
      test.map(({ click }) => click),
      model.predictProbability(test),
    );
    postToPage({ serializedModel: JSON.stringify(model), auc, seconds, threadCount });
  } catch (error) {
    postToPage({ error: (error as Error).message });
  }
};
