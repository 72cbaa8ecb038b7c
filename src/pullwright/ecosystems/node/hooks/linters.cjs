// With a part of the suite only the tests matter, so a program that only checks the source ends at once.
'use strict';
const selection = require('./selection.cjs');

exports.start = (entry) => {
  const tool = /^.*\/node_modules\/([^/]+)/.exec(entry)[1];
  const has = (pattern) => process.argv.slice(2).some((word) => pattern.test(word));
  if (!selection.active || has(/^--(fix|write|apply|stdin)/)) return;
  if (tool === 'prettier' && !has(/^(-c|-l|--check|--list-different)$/)) return;
  // The compiler may build what the tests need, and an edited test of types is a test for it.
  if (tool === 'typescript' && (!has(/^--noEmit$/) || selection.hasWholeFiles)) return;
  process.exit(0);
};
