// A Mocha reporter that prints what the usual one does, and writes each event as it happens.
const fs = require('fs')
const path = require('path')
const Mocha = require(require.resolve('mocha', { paths: [process.cwd()] }))

const file = fs.openSync(path.join(__dirname, 'events.jsonl'), 'a')
const write = fs.writeSync
const report = (event, name) => write(file, JSON.stringify([event, name]) + '\n')

const asked = require('./asked.json')
const pattern = new RegExp(asked.pattern)

// Mocha adds the files that its settings name to the one that it is given. Their hooks stay, and their tests go.
function keepOwnTests(suite) {
  const isOwn = (each) => !each.file || path.resolve(each.file) === path.resolve(asked.file)
  suite.tests = suite.tests.filter(isOwn)
  suite.suites = suite.suites.filter(isOwn)
}

module.exports = function (runner, options) {
  keepOwnTests(runner.suite)
  const printer = new Mocha.reporters.Spec(runner, options)
  this.stats = printer.stats
  report('loaded', '')
  runner.suite.eachTest((test) => pattern.test(test.fullTitle()) && report('collected', test.fullTitle()))
  runner.on('test', (test) => report('started', test.fullTitle()))
  runner.on('pass', (test) => report('passed', test.fullTitle()))
  runner.on('pending', (test) => report('skipped', test.fullTitle()))
  runner.on('fail', (test) => {
    if (test.type !== 'hook') return report('failed', test.fullTitle())
    // A hook that fails on the way into a test is that test's failure.
    if (/^"before/.test(test.title) && test.ctx.currentTest) report('failed', test.ctx.currentTest.fullTitle())
  })
}
