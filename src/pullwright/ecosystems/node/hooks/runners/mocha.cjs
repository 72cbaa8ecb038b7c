// Mocha 4 and later, from its command line or as a library.
'use strict';
const path = require('path');
const { claim } = require('../environment.cjs');
const { afterFailuresIn } = require('../going-on.cjs');
const { Report, nameOf } = require('../report.cjs');
const selection = require('../selection.cjs');

let current; // the instance that is loading or running. One that a test makes meanwhile is left alone.

function nameOfTest(test) {
  const file = test.file || (test.parent && test.parent.file);
  return nameOf(file && path.resolve(current.folder, file), test.titlePath());
}

/** Every file is still loaded, since any of them may hold root hooks. */
function prune(suite) {
  const wanted = (test) =>
    !test.file || selection.wantsAllOf(path.resolve(current.folder, test.file)) || selection.tests.has(nameOfTest(test));
  suite.tests = suite.tests.filter(wanted);
  suite.suites.forEach(prune);
}

function withoutBail(suite) {
  suite.bail(false);
  suite.suites.forEach(withoutBail);
}

function begin(mocha) {
  if (current || !claim('mocha')) return;
  let loading;
  const report = new Report(() => {
    if (loading) report.add('broken', nameOf(loading));
    // Some suites end their process in the last hook.
    if (run.total > 0 && run.ended >= run.total) report.finished = true;
  });
  afterFailuresIn(report);
  const folder = process.cwd();
  const run = (current = { mocha, report, folder, total: 0, ended: 0 });
  mocha.suite.on('pre-require', (_context, file) => (loading = file && path.resolve(folder, file)));
  mocha.suite.on('post-require', () => (loading = undefined));
}

function listen(runner) {
  const run = current;
  const { report } = run;
  run.total = runner.total;
  runner.on('test end', () => (run.ended += 1));
  runner.on('pass', (test) => report.add('passed', nameOfTest(test)));
  runner.on('pending', (test) => report.add('skipped', nameOfTest(test)));
  runner.on('fail', (test) => {
    const outsideTests = /^Uncaught error outside test suite/.test(test.title);
    if (outsideTests || (test.parent && test.parent.bail && test.parent.bail()) || runner._abort) report.stoppedEarly = true;
    if (!outsideTests) report.add('failed', nameOfTest(test));
  });
  runner.once('end', () => {
    if (runner._abort) report.stoppedEarly = true;
    report.finish();
  });
}

exports.attach = (module) => {
  const Mocha = module.exports;
  for (const name of ['loadFiles', 'loadFilesAsync', 'run']) {
    const original = Mocha.prototype[name];
    if (!original) continue;
    Mocha.prototype[name] = function (...parameters) {
      if (current && current.report.finished) current = undefined;
      begin(this);
      if (name === 'run' && current && current.mocha === this && this.suite.bail()) {
        this.options.bail = false;
        withoutBail(this.suite);
      }
      const result = original.apply(this, parameters);
      if (name === 'run' && current && current.mocha === this) listen(result);
      return result;
    };
  }
  const run = Mocha.Runner.prototype.run;
  Mocha.Runner.prototype.run = function (...parameters) {
    if (selection.active && current && current.mocha.suite === this.suite) prune(this.suite);
    return run.apply(this, parameters);
  };
};
