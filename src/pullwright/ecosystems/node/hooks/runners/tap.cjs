// tap starts one process for each file, which prints TAP to it. That is copied, below a line with the file's name.
'use strict';
const { appendFileSync, writeSync } = require('fs');
const { claim } = require('../environment.cjs');
const { tellParentOfFailures } = require('../going-on.cjs');
const { Report, nameOf, newFile } = require('../report.cjs');
const selection = require('../selection.cjs');

exports.inChild = (file) => {
  if (!selection.wantsFile(file)) {
    new Report().finish();
    writeSync(1, 'TAP version 13\n1..1\nok 1 - not selected\n');
    process.exit(0);
  }
  claim('tap');
  const copy = newFile('tap');
  const chunks = [];
  const write = process.stdout.write;
  process.stdout.write = function (chunk) {
    chunks.push(Buffer.from(chunk));
    return write.apply(this, arguments);
  };
  // tap prints its last lines in an exit handler of its own, so this must come after all of those.
  const emit = process.emit;
  process.emit = function (event, code) {
    const result = emit.apply(this, arguments);
    if (event === 'exit') {
      const failed = Boolean(process.exitCode || code);
      const heading = JSON.stringify({ file: nameOf(file), failed });
      if (failed) tellParentOfFailures();
      appendFileSync(copy, `${heading}\n${Buffer.concat(chunks.splice(0))}`);
    }
    return result;
  };
};
