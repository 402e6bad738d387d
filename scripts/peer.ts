// Runs an R or Python script with the peers installed: node scripts/peer.ts test/penalized/fixtures/glmnet.R
import { runPeerScript } from "../bench/support/peers.ts";

const [script, ...scriptArguments] = process.argv.slice(2);
process.stdout.write(runPeerScript(script, scriptArguments));
