function computeEditDistance(first: string, second: string): number {
  let previousRow = Array.from({ length: second.length + 1 }, (_, index) => index);
  for (let row = 1; row <= first.length; row++) {
    const currentRow = [row];
    for (let column = 1; column <= second.length; column++) {
      const substitutionCost = previousRow[column - 1] + (first[row - 1] === second[column - 1] ? 0 : 1);
      currentRow.push(Math.min(substitutionCost, previousRow[column] + 1, currentRow[column - 1] + 1));
    }
    previousRow = currentRow;
  }
  return previousRow[second.length];
}

/** Lowercases `name` and strips separators, so that `max_depth` and `maxDepth` compare equal. */
export function normalizeName(name: string): string {
  return name.toLowerCase().replace(/[\s._-]/g, "");
}

/** The candidate with the smallest edit distance to `name`, if any is within the threshold. */
export function findClosestName(name: string, candidates: readonly string[]): string | undefined {
  const normalizedName = normalizeName(name).slice(0, 100);
  let bestCandidate: string | undefined;
  let bestDistance = Math.min(3, 1 + Math.floor(normalizedName.length / 3));
  for (const candidate of candidates.slice(0, 10_000)) {
    const distance = computeEditDistance(normalizedName, normalizeName(candidate).slice(0, 100));
    if (distance < bestDistance) [bestCandidate, bestDistance] = [candidate, distance];
  }
  return bestCandidate;
}
