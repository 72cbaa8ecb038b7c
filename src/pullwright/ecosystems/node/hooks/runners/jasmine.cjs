// Jasmine 3 and later, unless it runs in parallel.
'use strict';
const path = require('path');
const { claim } = require('../environment.cjs');
const { afterFailuresIn } = require('../going-on.cjs');
const { Report, nameOf } = require('../report.cjs');
const selection = require('../selection.cjs');

const STATUSES = { passed: 'passed', failed: 'failed' };

function newReporter(report, names, settings) {
  return {
    specDone: (spec) => report.add(STATUSES[spec.status] || 'skipped', names.get(spec.id) || spec.fullName),
    suiteDone: (suite) => suite.failedExpectations.length && report.add('failed', names.get(suite.id) || suite.fullName),
    jasmineDone(result) {
      const bailed = report.failures > 0 && Boolean(settings.stopOnSpecFailure || settings.failFast);
      report.stoppedEarly = bailed || (result.failedExpectations || []).length > 0;
      report.finish();
    },
  };
}

/** Names what has been declared since the last call. Older versions do not say which file a spec is in. */
function nameNew(names, suite, file, titles) {
  for (const child of suite.children || []) {
    if (names.has(child.id)) continue;
    names.set(child.id, nameOf(file, [...titles, child.description]));
    nameNew(names, child, file, [...titles, child.description]);
  }
}

exports.attach = (module) => {
  const loadSpecs = module.exports.prototype.loadSpecs;
  let first = true;
  module.exports.prototype.loadSpecs = function () {
    if (!first || !claim('jasmine')) return loadSpecs.call(this);
    first = false;
    const names = new Map();
    let loading;
    const report = new Report(() => {
      if (loading) report.add('broken', nameOf(loading));
      if (selection.active && report.finished && !report.lines.length) process.exitCode = 0;
    });
    afterFailuresIn(report);
    this.env.addReporter(newReporter(report, names, this.env.configuration ? this.env.configuration() : {}));

    const load = (files) => {
      loading = files[0];
      if (!loading) return undefined;
      this.specFiles = [loading];
      const next = () => {
        nameNew(names, this.env.topSuite(), loading, []);
        return load(files.slice(1));
      };
      const pending = loadSpecs.call(this); // a promise from version 3.5
      return pending ? pending.then(next) : next();
    };
    return load(this.specFiles.map((file) => path.resolve(file)).filter(selection.wantsFile));
  };
};
