// Loaded into each Node process of a check, until one turns out to be a test runner. See environment.cjs.
// The hooks avoid syntax that is newer than Node 12.
'use strict';
const fs = require('fs');
const Module = require('module');

// A runner is known by its program, or by a module that it loads however it was started.
const PROGRAMS = [
  [/\/node_modules\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/, './runners/vitest.cjs'],
  [/\/node_modules\/ava\/(entrypoints\/)?cli\.m?js$/, './runners/ava.cjs'],
  [/\/node_modules\/(c8|nyc|tap|borp)\/(bin\/|dist\/esm\/)?\w+\.m?js$/, './thresholds.cjs'],
  [/\/(npm-cli|pnpm|yarn(-[\d.]+)?)\.[cm]?js$|\/node_modules\/(turbo|nx|lerna)\//, './task-runners.cjs'],
  [/\/node_modules\/(eslint|xo|(semi|ts-)?standard|jshint|tslint|oxlint|stylelint|prettier|@biomejs\/biome)\/(bin|dist\/cli|cli)/, './linters.cjs'],
  [/\/node_modules\/typescript\/bin\/tsc$/, './linters.cjs'],
];
const MODULES = [
  [/\/node_modules\/jest-config\/build\/index\.js$/, './runners/jest.cjs', 'configuration'],
  [/\/node_modules\/(@jest\/core|jest-cli)\/build\/(index|SearchSource|search_source)\.js$/, './runners/jest.cjs', 'search'],
  [/\/node_modules\/mocha\/lib\/mocha\.c?js$/, './runners/mocha.cjs', 'attach'],
  [/\/node_modules\/jasmine\/lib\/jasmine\.js$/, './runners/jasmine.cjs', 'attach'],
  [/\/node_modules\/tape\/lib\/results\.js$/, './runners/tape.cjs', 'attach'],
];
const STARTS_CHILDREN = /\/node_modules\/(tap|borp)\/(bin\/|dist\/esm\/)?\w+\.m?js$/;

function isMainThread() {
  try {
    return require('worker_threads').isMainThread;
  } catch (_) {
    return true; // Node 10 has no threads.
  }
}

function program() {
  try {
    return fs.realpathSync(process.argv[1]);
  } catch (_) {
    return process.argv[1] || '';
  }
}

function watchModules() {
  const load = Module.prototype.load;
  Module.prototype.load = function (filename) {
    const result = load.apply(this, arguments);
    for (const [pattern, hook, name] of MODULES) if (pattern.test(filename)) require(hook)[name](this);
    return result;
  };
}

if (isMainThread()) {
  const entry = program();
  const known = PROGRAMS.find(([pattern]) => pattern.test(entry));
  const isChild = process.env.TAP_CHILD_ID || process.env.NODE_TEST_CONTEXT;
  const startsChildren = process.execArgv.includes('--test') || STARTS_CHILDREN.test(entry);
  if (startsChildren && !isChild) require('./going-on.cjs').afterFailuresInChildren();
  if (process.env.TAP_CHILD_ID) require('./runners/tap.cjs').inChild(entry);
  else if (process.env.NODE_TEST_CONTEXT) require('./runners/node-test.cjs').inChild(entry);
  else if (known) require(known[1]).start(entry);
  else {
    watchModules();
    require('./runners/node-test.cjs').watch(entry);
    require('./runners/uvu.cjs').watch(entry);
  }
}
