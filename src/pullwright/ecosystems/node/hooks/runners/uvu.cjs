// uvu has no reporters. It queues each suite as `runner.bind(0, suite, name)`, which is where its tests can be reached.
'use strict';
const path = require('path');
const { claim, untilClaimed } = require('../environment.cjs');
const { afterFailuresIn } = require('../going-on.cjs');

function attach(entry) {
  const { Report, nameOf } = require('../report.cjs');
  const selection = require('../selection.cjs');
  const bind = Function.prototype.bind;
  const fromCommandLine = /\/uvu\/bin\.js$/.test(entry);
  const folder = process.cwd();
  let waiting = 0;
  let queued = 0;
  const report = new Report((code) => {
    report.finished = !waiting && (queued > 0 || !code);
  });
  afterFailuresIn(report, { inTestFile: true });

  function currentFile() {
    if (!fromCommandLine) return entry;
    // The queue names a file from the folder that was searched, which is one of the arguments.
    const name = globalThis.UVU_QUEUE[globalThis.UVU_INDEX][0];
    const places = [...process.argv.slice(2), '.'].map((each) => path.resolve(folder, each, name));
    return places.find(require('fs').existsSync) || path.resolve(folder, name);
  }

  function observed(runner, suite, title) {
    const file = currentFile();
    const tests = suite.only.length ? suite.only : suite.tests;
    const passed = new Set();
    for (const test of tests) {
      const handler = test.handler;
      test.handler = async (state) => {
        await handler(state);
        passed.add(test);
      };
    }
    queued += 1;
    waiting += 1;
    return async () => {
      const wanted = selection.wantsFile(file);
      const result = wanted ? await runner(suite, title) : [true, 0, 0, 0];
      for (const test of wanted ? tests : []) report.add(passed.has(test) ? 'passed' : 'failed', nameOf(file, [title, test.name]));
      if (wanted && result[1] !== passed.size) report.stoppedEarly = true; // A hook failed.
      waiting -= 1;
      return result;
    };
  }

  Function.prototype.bind = function (self, suite, title) {
    const isSuite = self === 0 && this.name === 'runner' && suite && Array.isArray(suite.tests);
    return isSuite ? observed(this, suite, title) : bind.apply(this, arguments);
  };
}

/** uvu sets a global as it loads, whether it is imported or required. */
exports.watch = (entry) => {
  Object.defineProperty(global, 'UVU_QUEUE', {
    configurable: true,
    set(queue) {
      const ours = claim('uvu');
      global.UVU_QUEUE = queue;
      if (ours) attach(entry);
    },
  });
  untilClaimed(() => delete global.UVU_QUEUE);
};
