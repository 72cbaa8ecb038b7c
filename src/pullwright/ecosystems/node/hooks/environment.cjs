// The first runner to start in a process claims it. Tests, and whatever they start, then see nothing of ours, so a
// runner that a test starts does not report.
'use strict';
const path = require('path');

// These keep Turborepo, Nx and Wireit from replaying a stored result, and pnpm from installing before a script.
const FOR_TASK_RUNNERS = {
  turbo: { TURBO_FORCE: 'true' },
  nx: { NX_SKIP_NX_CACHE: 'true', NX_DAEMON: 'false' },
  npm: { WIREIT_CACHE: 'none' },
  pnpm: { pnpm_config_verify_deps_before_run: 'false' },
};
const BIN = path.join(__dirname, 'bin');
const PARENT = 'PULLWRIGHT_RUNNER'; // See going-on.cjs.
const watchers = [];
let owner;

/** Whether the process is this runner's. */
function claim(runner) {
  if (!owner) {
    owner = runner;
    for (const stop of watchers) stop();
    restore(process.env);
  }
  return owner === runner;
}

function restore(env) {
  delete env[PARENT];
  // tap and nyc write the options again, with their own quoting.
  const preload = path.join(__dirname, 'preload.cjs').replace(/[^\w/]/g, '\\$&');
  const options = (env.NODE_OPTIONS || '').replace(new RegExp(`"?--require"?[ =]"?${preload}"? ?`, 'g'), '').trim();
  if (options) env.NODE_OPTIONS = options;
  else delete env.NODE_OPTIONS;
  const folders = (env.PATH || '').split(':').filter((folder) => !folder.startsWith(`${__dirname}/`));
  if (env.npm_node_execpath === path.join(BIN, 'node')) {
    // Yarn's own `node` leads to ours. See task-runners.cjs.
    env.npm_node_execpath = env.NODE = process.execPath;
    folders.unshift(path.join(__dirname, 'real'));
  }
  if (env.PATH) env.PATH = folders.join(':');
  for (const variables of Object.values(FOR_TASK_RUNNERS)) {
    for (const name of Object.keys(variables)) if (env[name] === variables[name]) delete env[name];
  }
}

/** `stop` undoes what was patched only to notice a runner. */
function untilClaimed(stop) {
  watchers.push(stop);
}

/** Adds options to the program's own, ahead of any `--`. */
function addOptions(...options) {
  const end = process.argv.indexOf('--');
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

function removeOptions(pattern) {
  process.argv = process.argv.filter((word, index) => index < 2 || !pattern.test(word));
}

module.exports = { BIN, FOR_TASK_RUNNERS, PARENT, addOptions, claim, removeOptions, untilClaimed };
