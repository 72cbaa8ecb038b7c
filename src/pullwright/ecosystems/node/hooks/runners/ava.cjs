// AVA 3 and later. It has no reporters, so this listens to the events of a run.
'use strict';
const path = require('path');
const { pathToFileURL } = require('url');
const { claim } = require('../environment.cjs');
const { afterFailuresIn } = require('../going-on.cjs');
const { ROOT, Report, nameOf } = require('../report.cjs');
const selection = require('../selection.cjs');

const ENDS_A_FILE = ['uncaught-exception', 'missing-ava-import', 'worker-failed', 'process-exit'];
const STOPS_THE_RUN = ['timeout', 'interrupt', 'internal-error', 'unhandled-rejection', 'shared-worker-error'];

function listen(report, status) {
  const declared = new Set();
  const broken = new Set();
  const emit = status.emitStateChange;
  status.emitStateChange = function (event) {
    const { type, testFile: file, title } = event;
    if (type === 'selected-test') declared.add(file);
    if (type === 'selected-test' && (event.skip || event.todo)) report.add('skipped', nameOf(file, [title]));
    if (type === 'test-passed') report.add(event.knownFailing ? 'skipped' : 'passed', nameOf(file, [title]));
    if (type === 'test-failed' || type === 'hook-failed') report.add('failed', nameOf(file, [title]));
    if (STOPS_THE_RUN.includes(type) || (ENDS_A_FILE.includes(type) && declared.has(file))) report.stoppedEarly = true;
    else if (ENDS_A_FILE.includes(type) && !broken.has(file)) {
      broken.add(file);
      report.add('broken', nameOf(file));
    }
    return emit.call(this, event);
  };
}

function attach(Api, report) {
  const run = Api.prototype.run;
  Api.prototype.run = async function (options = {}) {
    // A filter chooses among the files that AVA has found. A second one would add to the command's own.
    const patterns = selection.files().map((file) => path.relative(this.options.projectDir, path.join(ROOT, file)));
    const narrows = patterns.length > 0 && !(options.filter || []).length;
    const filter = patterns.map((pattern) => ({ pattern: pattern.replace(/[^\w/.-]/g, '?'), lineNumbers: null }));
    this.on('run', (plan) => listen(report, (plan.data || plan).status));
    this.options.failFast = false;
    const status = await run.call(this, narrows ? { ...options, filter } : options);
    if (narrows && !report.lines.length && !report.stoppedEarly) status.suggestExitCode = () => 0;
    report.finish();
    return status;
  };
}

exports.start = (entry) => {
  if (/^(--version|--help|reset-cache)$/.test(process.argv[2]) || !claim('ava')) return;
  const report = new Report();
  afterFailuresIn(report);
  const api = path.join(/^.*\/node_modules\/ava/.exec(entry)[0], 'lib', 'api.js');
  // This is done before AVA's command line, which imports the same module, has read its settings.
  process.nextTick(() => import(pathToFileURL(api).href).then((module) => attach(module.default, report)));
};
