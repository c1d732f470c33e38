// The entry point, which NODE_OPTIONS loads in every process and worker thread of the command.
// Any version of Node must be able to parse this file.
"use strict";

try {
  if (parseInt(process.versions.node, 10) >= 18) require("./install.cjs");
} catch (error) {
  // The process runs unrecorded.
}
