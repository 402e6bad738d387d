// This file's base name is the WebAssembly import module name, which arena.ts and worker.ts must match.

/** Runs a parallel job from within a kernel. Only for the calling thread, inside `workspace.withKernelJobs`. */
export declare function runParallelTasks(jobAddress: usize, taskCount: i32): void;
