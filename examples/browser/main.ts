// The page bundles only the predictor. All training code is in the worker.
import { type GbdtClassifier, loadGbdt } from "shrinkfit/trees";
import type { TrainingRequest, WorkerMessage } from "./worker.ts";

const queryElement = <ElementType extends HTMLElement>(selector: string): ElementType =>
  document.querySelector(selector) as ElementType;
const progress = queryElement<HTMLProgressElement>("progress");
const status = queryElement("#status");
let worker: Worker | undefined;

function setTrainingState(isTraining: boolean, statusText: string): void {
  // A fit is synchronous, so the worker handles no message until it returns. Terminating the worker cancels it.
  if (!isTraining) worker?.terminate();
  queryElement<HTMLButtonElement>("#train").disabled = isTraining;
  queryElement<HTMLButtonElement>("#cancel").disabled = !isTraining;
  status.textContent = statusText;
}

function showPredictions(serializedModel: string): void {
  const ads = [
    { placement: "feed", hour: 20, frequency: 1 },
    { placement: "feed", hour: 20, frequency: 8 },
    { placement: "banner", hour: 4, frequency: 1 },
  ];
  const probabilities = loadGbdt<GbdtClassifier>(serializedModel).predictProbability(ads);
  const lines = ads.map((ad, row) => `${JSON.stringify(ad).padEnd(50)}${(100 * probabilities[row]).toFixed(1)}%`);
  queryElement("#predictions").textContent = lines.join("\n");
}

function onWorkerMessage({ data }: MessageEvent<WorkerMessage>): void {
  if ("serializedModel" in data) {
    showPredictions(data.serializedModel);
    const threadLabel = data.threadCount === 1 ? "1 thread" : `${data.threadCount} threads`;
    setTrainingState(
      false,
      `Trained in ${data.seconds.toFixed(1)} s on ${threadLabel}. Test AUC ${data.auc.toFixed(3)}.`,
    );
  } else if ("error" in data) {
    setTrainingState(false, data.error);
  } else {
    progress.value = data.completed / data.total;
    status.textContent = `${data.completed} of ${data.total} ${data.stage}`;
  }
}

queryElement("form").onsubmit = (event) => {
  event.preventDefault();
  progress.value = 0;
  queryElement("#predictions").textContent = "";
  setTrainingState(true, "Simulating clicks…");
  worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  worker.onmessage = onWorkerMessage;
  worker.onerror = () => setTrainingState(false, "The worker could not be started.");
  const readNumberInput = (selector: string): number => queryElement<HTMLInputElement>(selector).valueAsNumber;
  worker.postMessage({
    rowCount: readNumberInput("#rows"),
    roundCount: readNumberInput("#rounds"),
  } satisfies TrainingRequest);
};

queryElement("#cancel").onclick = () => setTrainingState(false, "Cancelled.");
