// A part of a suite would miss the coverage thresholds of c8, nyc, tap and borp.
'use strict';
const fs = require('fs');
const { removeOptions } = require('./environment.cjs');
const selection = require('./selection.cjs');

exports.start = (entry) => {
  const [, folder, tool] = /^(.*\/node_modules\/(\w+))\//.exec(entry);
  if (tool === 'tap') removeOptions(/^(-b|--bail)$/); // One failure must not hide the others.
  if (!selection.active) return;
  if (process.argv[2] === 'check-coverage') process.exit(0);
  removeOptions(/^--(check-coverage(=true)?|100)$/);
  if (tool === 'tap') {
    const modern = parseInt(JSON.parse(fs.readFileSync(`${folder}/package.json`, 'utf8')).version, 10) >= 18;
    const off = modern ? ['--disable-coverage', '--allow-empty-coverage'] : ['--no-check-coverage'];
    process.argv.splice(2, 0, ...off);
  } else if (tool !== 'borp') {
    process.argv.splice(process.argv[2] === 'report' ? 3 : 2, 0, '--check-coverage=false');
  }
};
