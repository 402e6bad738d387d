import { join } from "node:path";

/** Real data sets may not be redistributed. Tests that read them run only if SHRINKFIT_DATA names their directory. */
export const hasRealData = Boolean(process.env.SHRINKFIT_DATA);

/** The path of `fileName` in the SHRINKFIT_DATA directory. */
export function getRealDataPath(fileName: string): string {
  return join(process.env.SHRINKFIT_DATA ?? "", fileName);
}
