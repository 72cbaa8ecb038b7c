// One runner's results, as the JSON lines of ecosystems/reports/events.py.
'use strict';
const { readFileSync, unlinkSync, writeFileSync } = require('fs'); // Tests may replace these.
const path = require('path');
const { fileURLToPath } = require('url');

const stringify = JSON.stringify;
const ROOT = readFileSync(path.join(__dirname, 'root'), 'utf8').replace(/\n$/, '');
let made = 0;

function fromRoot(file) {
  return path.relative(ROOT, file.startsWith('file:') ? fileURLToPath(file) : file);
}

function nameOf(file, titles = []) {
  return [file && fromRoot(file), ...titles].filter(Boolean).join('::');
}

/** A new, empty file among the reports. Left so, it stands for a runner that crashed. */
function newFile(suffix) {
  const file = path.join(__dirname, 'reports', `${process.hrtime().join('-')}-${process.pid}-${made++}.${suffix}`);
  writeFileSync(file, '');
  return file;
}

class Report {
  /** `atExit` gets the exit code, and may add to the report. */
  constructor(atExit = () => {}) {
    this.file = newFile('jsonl');
    this.lines = [];
    this.failures = 0;
    this.finished = false;
    this.stoppedEarly = false; // or failed in a way that no test is named for
    process.on('exit', (code) => {
      atExit(code);
      this.save();
    });
  }

  add(status, test) {
    if (status === 'failed' || status === 'broken') this.failures += 1;
    this.lines.push(stringify({ test, status }));
  }

  finish() {
    this.finished = true;
    this.save();
  }

  /** The program turned out to run no tests, as with `--clearCache`. */
  discard() {
    this.save = () => {};
    unlinkSync(this.file);
  }

  save() {
    const last = stringify({ complete: this.finished && !this.stoppedEarly });
    writeFileSync(this.file, [...this.lines, last, ''].join('\n'));
  }
}

module.exports = { ROOT, Report, fromRoot, nameOf, newFile };
