// node:test. `node --test`, tsx and borp start one process for each file, and each of those reports for itself.
'use strict';
const path = require('path');
const { Readable } = require('stream');
const { claim, untilClaimed } = require('../environment.cjs');
const { afterFailuresIn, tellParentOfFailures } = require('../going-on.cjs');

/** Node gives no way to add a reporter from inside, so this waits for the stream that feeds the reporters. */
function onFirstEvent(found) {
  const stop = () => delete Readable.prototype.emit;
  const inherited = Object.getPrototypeOf(Readable.prototype);
  const value = function (type, data) {
    if (typeof type === 'string' && type.startsWith('test:') && this.constructor.name === 'TestsStream') {
      stop();
      found(this, data);
    }
    return inherited.emit.apply(this, arguments);
  };
  Object.defineProperty(Readable.prototype, 'emit', { value, configurable: true, writable: true });
  return stop;
}

function listen(stream, report, fileOf) {
  const { nameOf } = require('../report.cjs');
  const titles = [];
  const add = (status, data) => report.add(status, nameOf(fileOf(data), [...titles.slice(0, data.nesting), data.name]));
  const isSuite = (data) => data.details && data.details.type === 'suite';
  const isSkipped = (data) => [data.skip, data.todo, data.expectFailure].some((each) => each !== undefined && each !== false);
  stream.on('test:start', (data) => (titles[data.nesting] = data.name));
  stream.on('test:pass', (data) => {
    if (data.skip === 'test name does not match pattern') return; // Node 22 and later leave these out too.
    if (isSkipped(data)) add('skipped', data);
    else if (!isSuite(data)) add('passed', data);
  });
  stream.on('test:fail', (data) => {
    if (isSkipped(data)) add('skipped', data);
    else if (!isSuite(data) || data.details.error.failureType !== 'subtestsFailed') add('failed', data);
  });
  stream.on('test:plan', (data) => data.nesting === 0 && report.finish());
}

/** Runs the file again for the wanted tests alone: the patterns can only be given as a process starts. */
function runOnly(tests) {
  const titles = new Set([].concat(...tests.map((test) => test.split('::').slice(1))));
  const patterns = [...titles].map((title) => `--test-name-pattern=^${title.replace(/[^\w ]/g, escaped)}$`);
  const words = [...patterns, ...process.execArgv, ...process.argv.slice(1)];
  const { status } = require('child_process').spawnSync(process.execPath, words, { stdio: 'inherit' });
  process.exit(status === null ? 1 : status);
}

function escaped(character) {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

exports.inChild = (file) => {
  const { Report, nameOf } = require('../report.cjs');
  const selection = require('../selection.cjs');
  if (!selection.wantsFile(file)) {
    new Report().finish();
    process.exit(0);
  }
  const filtered = /--test-name-pattern/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`);
  if (!filtered && !selection.wantsAllOf(file)) runOnly(selection.testsIn(file));
  claim('node:test');
  let declaresTests = false;
  const report = new Report((code) => {
    if (code && !report.failures) report.add('broken', nameOf(file));
    else if (!declaresTests) report.add('passed', nameOf(file)); // A plain script is one test.
    report.finished = report.finished || !declaresTests;
    if (report.failures) tellParentOfFailures();
  });
  onFirstEvent((stream) => {
    declaresTests = true;
    listen(stream, report, () => file);
  });
};

/** For a file that is run as a program, and for `--test-isolation=none`. */
exports.watch = (entry) => {
  const stop = onFirstEvent((stream, first) => {
    const name = first.name || '';
    const isolates = process.execArgv.includes('--test') && !/isolation[=,]none/.test(process.execArgv);
    if (isolates || path.isAbsolute(name) || first.file === path.resolve(name) || !claim('node:test')) return;
    const { Report } = require('../report.cjs');
    const report = new Report();
    afterFailuresIn(report, { inTestFile: true });
    listen(stream, report, ({ file }) => (file && !/^node:|\/node_modules\//.test(file) ? file : entry));
  });
  untilClaimed(stop);
};
