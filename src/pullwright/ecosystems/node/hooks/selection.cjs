// The part of the suite that is wanted. Runners only ever filter what their command has found.
'use strict';
const fs = require('fs');
const path = require('path');
const { fromRoot } = require('./report.cjs');

const FILE = path.join(__dirname, 'selection');
const active = fs.existsSync(FILE);
const wanted = active ? JSON.parse(fs.readFileSync(FILE, 'utf8')) : { tests: [] };
const wholeFiles = wanted.whole_files ? wanted.files : [];
const tests = new Set(wanted.tests);

function stem(file) {
  return path.basename(file, path.extname(file));
}

function wantsAllOf(file) {
  const name = fromRoot(file);
  const compiledFrom = (source) => /\.[cm]?tsx?$/.test(source) && /\.[cm]?js$/.test(name) && stem(source) === stem(name);
  return !active || tests.has(name) || wholeFiles.some((each) => each === name || compiledFrom(each));
}

/** The names of the file's wanted tests. */
function testsIn(file) {
  const name = fromRoot(file);
  return wanted.tests.filter((test) => test.startsWith(`${name}::`) || test.startsWith(`${name}[`));
}

function wantsFile(file) {
  return wantsAllOf(file) || testsIn(file).length > 0;
}

/** The files that may hold a wanted test, from the root. */
function files() {
  return [...new Set([...wholeFiles, ...wanted.tests.map((test) => test.split('::')[0])])];
}

module.exports = { active, files, hasWholeFiles: wholeFiles.length > 0, tests, testsIn, wantsAllOf, wantsFile };
