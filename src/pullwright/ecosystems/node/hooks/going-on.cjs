// A runner exits with 0 once its failures are in a report, so that whatever started it goes on to its next step.
// The report still fails the check. A program that uses a runner as a library keeps its exit code, since it may have
// stopped short itself.
'use strict';
const { existsSync, realpathSync, writeFileSync } = require('fs');
const path = require('path');
const { PARENT } = require('./environment.cjs');

const RUNNERS = /\/node_modules\/(jest|jest-cli|react-scripts|vitest|mocha|ava|jasmine|tape|uvu)\/(?!.*node_modules)/;
const parent = process.env[PARENT]; // read before a runner's claim takes it away

/** `hasFailures` is asked after the runner's own exit handlers, some of which set the code or exit again. */
function exitWithZeroIf(hasFailures) {
  const { emit } = process;
  process.emit = function (event) {
    const result = emit.apply(this, arguments);
    if (event === 'exit' && hasFailures()) process.exitCode = 0;
    return result;
  };
  // signal-exit may put back the `emit` that it found before ours.
  process.once('beforeExit', () => process.on('exit', () => hasFailures() && (process.exitCode = 0)));
  for (const name of ['exit', 'reallyExit']) {
    const exit = process[name];
    process[name] = (...code) => exit.apply(process, hasFailures() ? [0] : code);
  }
}

/** For a runner that reports from this process. With `inTestFile`, a test file may be the program. */
function afterFailuresIn(report, { inTestFile = false } = {}) {
  const program = existsSync(process.argv[1] || '') ? realpathSync(process.argv[1]) : '';
  if (inTestFile || RUNNERS.test(program)) exitWithZeroIf(() => report.finished && report.failures > 0);
}

function marker(name) {
  return path.join(__dirname, `failed-${name}`);
}

/** For a runner that starts a process for each file. */
function afterFailuresInChildren() {
  const name = (process.env[PARENT] = `${process.pid}-${process.hrtime().join('-')}`);
  exitWithZeroIf(() => existsSync(marker(name)));
}

function tellParentOfFailures() {
  if (parent) writeFileSync(marker(parent), '');
}

module.exports = { afterFailuresIn, afterFailuresInChildren, tellParentOfFailures };
