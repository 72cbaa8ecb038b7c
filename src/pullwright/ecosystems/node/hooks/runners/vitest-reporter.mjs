// Vitest wants a class in a file. vitest.cjs has made the reporter.
export default class {
  constructor() {
    return globalThis[Symbol.for('pullwright.reporter')];
  }
}
