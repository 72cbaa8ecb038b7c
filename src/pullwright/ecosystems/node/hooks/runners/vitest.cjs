// Vitest 0.30 and later.
'use strict';
const path = require('path');
const { addOptions, claim, removeOptions } = require('../environment.cjs');
const { afterFailuresIn } = require('../going-on.cjs');
const { Report, nameOf } = require('../report.cjs');
const selection = require('../selection.cjs');

const STATUSES = { pass: 'passed', fail: 'failed' };

function addTask(report, file, task, titles) {
  const result = task.result || {};
  if (!task.tasks) {
    const expectedToFail = task.fails && result.state === 'pass';
    report.add((!expectedToFail && STATUSES[result.state]) || 'skipped', nameOf(file, titles));
    return;
  }
  const before = report.failures;
  for (const each of task.tasks) addTask(report, file, each, [...titles, each.name]);
  const ownErrors = (result.errors || []).length > 0 && !(task.meta || {}).typecheck;
  if (result.state === 'fail' && (ownErrors || report.failures === before)) {
    report.add(titles.length ? 'failed' : 'broken', nameOf(file, titles));
  }
}

function narrow(project, note) {
  const glob = project.globTestFiles;
  const keep = (files) => {
    const kept = files.filter(selection.wantsFile);
    note(kept.length);
    return kept;
  };
  project.globTestFiles = async function (...parameters) {
    const found = await glob.apply(this, parameters);
    if (Array.isArray(found)) return keep(found);
    return { ...found, testFiles: keep(found.testFiles), typecheckTestFiles: keep(found.typecheckTestFiles) };
  };
}

function newReporter() {
  let vitest;
  let found; // how many test files, once they have been looked for
  const report = new Report((code) => {
    if (found === 0) report.finish();
    else if (!code && !vitest) report.discard();
  });
  afterFailuresIn(report);

  function finish() {
    if (report.finished) return;
    const files = vitest.state.getFiles();
    for (const file of files) addTask(report, file.filepath, file, []);
    const strays = !vitest.config.dangerouslyIgnoreUnhandledErrors && vitest.state.getUnhandledErrors().length > 0;
    const unfinished = files.some((file) => file.result && ['run', 'queued'].includes(file.result.state));
    report.stoppedEarly = unfinished || strays;
    report.finish();
  }

  return {
    onInit(instance) {
      vitest = instance;
      for (const each of [vitest, ...(vitest.projects || [])]) each.config.bail = 0;
      if (selection.active) vitest.config.passWithNoTests = true;
      for (const project of vitest.projects || []) narrow(project, (count) => (found = (found || 0) + count));
    },
    onFinished: finish,
    onTestRunEnd: finish, // its name from version 3
  };
}

exports.start = () => {
  const words = process.argv.slice(2);
  if (['bench', 'list', 'init', '--version', '-v', '--help', '-h'].includes(words[0]) || !claim('vitest')) return;
  // Vitest loads a reporter's file with its own module loader, so the object is handed over through a global.
  Object.defineProperty(globalThis, Symbol.for('pullwright.reporter'), { value: newReporter() });
  if (!words.some((word) => word.startsWith('--reporter'))) addOptions('--reporter=default');
  addOptions(`--reporter=${path.join(__dirname, 'vitest-reporter.mjs')}`);
  if (selection.active) {
    removeOptions(/^--coverage(\.enabled)?(=\w+)?$/);
    // Before version 1, the `false` is read as a string.
    addOptions(process.argv.some((word) => word.startsWith('--coverage.')) ? '--coverage.enabled=false' : '--no-coverage');
  }
};
