// The protocol between `fitAsync` and a fit worker, which runs one fit at a time.
import type { Progress } from "../core/progress.ts";
import type { Attachment, Encoded, EncodedError } from "./message-codec.ts";

/** A message to the worker. Attachments precede their fit; the pieces of one are concatenated. */
export type WorkerRequest =
  | { readonly type: "attachment"; readonly index: number; readonly piece: Attachment }
  | { readonly type: "fit"; readonly call: Encoded }
  | { readonly type: "progressReply"; readonly shouldContinue: boolean };

/** A message from the worker. It awaits the reply to each progress message. */
export type WorkerResponse =
  | { readonly type: "progress"; readonly progress: Progress }
  | { readonly type: "result"; readonly result: Encoded; readonly attachments: readonly Attachment[] }
  | { readonly type: "error"; readonly error: EncodedError };
