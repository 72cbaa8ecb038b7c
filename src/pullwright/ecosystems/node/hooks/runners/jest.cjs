// Jest 22 and later, and whatever wraps it. This file is also the reporter that Jest loads.
'use strict';
const { claim } = require('../environment.cjs');
const { afterFailuresIn } = require('../going-on.cjs');
const { Report, nameOf } = require('../report.cjs');
const selection = require('../selection.cjs');

const STATUSES = { passed: 'passed', failed: 'failed' };
const searches = new WeakSet();
let report;
let found = 0;
let searched = false;
let onlyLists = false;

class Reporter {
  onTestResult(_test, result) {
    const file = result.testFilePath;
    for (const each of result.testResults) {
      report.add(STATUSES[each.status] || 'skipped', nameOf(file, [...each.ancestorTitles, each.title]));
    }
    if (result.testExecError || (result.failureMessage && !result.numFailingTests)) report.add('broken', nameOf(file));
  }

  onRunComplete(_contexts, results) {
    const ran = results.numPassedTestSuites + results.numFailedTestSuites + results.numPendingTestSuites;
    report.stoppedEarly = Boolean(results.wasInterrupted || results.runExecError || ran < results.numTotalTestSuites);
    report.finish();
  }
}

function atExit(code) {
  if (!code && !report.finished && (!searched || onlyLists)) report.discard();
  else if (searched && !found) report.finish(); // With no test file, Jest exits before it loads a reporter.
}

function withOurSettings(configs) {
  const settings = configs.globalConfig;
  onlyLists = Boolean(settings.listTests);
  const reporters = [...(settings.reporters || [['default', {}]]), [__filename, {}]];
  const part = selection.active ? { collectCoverage: false, coverageThreshold: undefined, passWithNoTests: true } : {};
  // A `test` script is often meant for a developer's terminal, and would never end.
  const once = settings.watch || settings.watchAll ? { watch: false, watchAll: false, onlyChanged: false } : {};
  return { ...configs, globalConfig: Object.freeze({ ...settings, reporters, bail: 0, ...part, ...once }) };
}

Reporter.configuration = (module) => {
  const name = module.exports.readConfigs ? 'readConfigs' : 'readConfig';
  const read = module.exports[name];
  const properties = Object.getOwnPropertyDescriptors(module.exports);
  const value = (...parameters) => {
    if (!claim('jest')) return read(...parameters);
    if (!report) afterFailuresIn((report = new Report(atExit)));
    const configs = read(...parameters);
    return configs.then ? configs.then(withOurSettings) : withOurSettings(configs);
  };
  module.exports = Object.defineProperties({}, { ...properties, [name]: { value, enumerable: true } });
};

Reporter.search = (module) => {
  const search = /index\.js$/.test(module.filename) ? module.exports.SearchSource : module.exports.default || module.exports;
  if (!search || !search.prototype || searches.has(search)) return;
  searches.add(search);
  const getTestPaths = search.prototype.getTestPaths;
  search.prototype.getTestPaths = async function (...parameters) {
    const result = await getTestPaths.apply(this, parameters);
    const tests = result.tests.filter((test) => selection.wantsFile(test.path));
    searched = true;
    found += tests.length;
    return { ...result, tests };
  };
};

module.exports = Reporter;
