// tape 4 and 5. Each assertion is a case of its test.
'use strict';
const { claim } = require('../environment.cjs');
const { afterFailuresIn } = require('../going-on.cjs');
const { Report, nameOf } = require('../report.cjs');
const selection = require('../selection.cjs');

/** The nearest caller that is the repository's own. */
function callingFile() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_error, frames) => frames, stackTraceLimit: 30 });
  const files = new Error().stack.map((frame) => frame.getFileName() || '');
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return files.find((file) => /^(\/|file:)/.test(file) && file !== __filename && !file.includes('/node_modules/'));
}

function listen(report, test, file, titles) {
  const name = nameOf(file, titles);
  test.once('prerun', () => test._skip && report.add('skipped', name));
  test.on('test', (inner) => listen(report, inner, file, [...titles, inner.name]));
  test.on('result', (result) => {
    if (typeof result === 'string') return; // a comment
    report.add(result.skip || result.todo ? 'skipped' : result.ok ? 'passed' : 'failed', `${name}[${result.name}]`);
  });
}

exports.attach = (module) => {
  const push = module.exports.prototype.push;
  let reporting; // the first harness. A later one is under test itself.
  let report;
  module.exports.prototype.push = function (test) {
    if (!reporting && claim('tape')) {
      reporting = this;
      report = new Report();
      afterFailuresIn(report, { inTestFile: true });
      // Ahead of `onFinish`, in which some suites end their process.
      this.prependOnceListener('done', () => report.finish());
    }
    if (reporting === this) {
      const file = callingFile();
      if (file && !selection.wantsFile(file)) {
        test._exit = () => {}; // Otherwise it fails for not having ended.
        return undefined;
      }
      listen(report, test, file, [test.name]);
    }
    return push.call(this, test);
  };
};
