// Bundles src/ into tracio/agent/agent.js, or into the file that the first argument names.
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const LICENCE = "/*! The tracio browser agent. Copyright (c) 2026 The tracio authors. MIT licence. */";
// The server replaces this with its key: see KEY_PLACEHOLDER in tracio/processes/worker/pages.py.
const KEY_PLACEHOLDER = "/* server key */ null";

await build({
  entryPoints: [path("src/index.js")],
  outfile: process.argv[2] ?? path("../tracio/agent/agent.js"),
  bundle: true,
  minify: true,
  // Without a target, the minifier may write syntax that is newer than the source's.
  target: "es2020",
  charset: "ascii",
  // A wrapper of our own in place of the "iife" format's. The minifier never sees it, so the placeholder survives,
  // and "use strict" stays inside the function, where it cannot reach a script that is joined to this one.
  format: "esm",
  banner: { js: `${LICENCE}\n((BUILT_IN_KEY)=>{"use strict";` },
  footer: { js: `})(${KEY_PLACEHOLDER});` },
  logLevel: "warning",
});
