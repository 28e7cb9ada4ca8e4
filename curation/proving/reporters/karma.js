// A Karma configuration that narrows the project's own. Its reporter prints failures as Mocha does.
const fs = require('fs')
const path = require('path')
const asked = require('./asked.json')

const file = fs.openSync(path.join(__dirname, 'events.jsonl'), 'a')
const report = (event, name) => fs.writeSync(file, JSON.stringify([event, name]) + '\n')
// Projects replace `process.stdout.write` to filter what Karma prints.
const print = (text) => fs.writeSync(1, text + '\n')

function giveUp(cause) {
  report('died', '')
  print('Error: ' + cause)
  process.exit(1)
}

// A test that leaves the page has Karma wait for ever. So does a bundler's error, which leaves it with nothing to do.
const watchdog = setTimeout(giveUp, 120000, 'Karma has reported no test for two minutes').unref()
let used = process.cpuUsage()
const idleness = setInterval(() => {
  if (process.cpuUsage(used).user < 20000) giveUp('Karma has stopped before it started a browser')
  used = process.cpuUsage()
}, 10000).unref()

function Reporter(formatError, emitter) {
  emitter.on('listening', () => clearInterval(idleness))
  const failures = []
  let passes = 0
  this.adapters = []
  this.onSpecComplete = (browser, result) => {
    watchdog.refresh()
    const event = result.skipped ? 'skipped' : result.success ? 'passed' : 'failed'
    report(event, [...result.suite, result.description].join(' '))
    if (event === 'passed') passes += 1
    if (event === 'failed') failures.push(result)
  }
  this.onBrowserError = (browser, error) => {
    report('died', '')
    print('Error: ' + formatError(error.message || error, '  '))
  }
  this.onRunComplete = () => {
    print(`\n  ${passes} passing`)
    if (failures.length) print(`  ${failures.length} failing\n`)
    failures.forEach((result, index) => {
      print(`  ${index + 1}) ${[...result.suite, result.description].join('\n       ')}:`)
      for (const entry of result.log) print(describe(String(entry), formatError) + '\n')
    })
  }
}
Reporter.$inject = ['formatError', 'emitter']

// Only frames go through the project's `formatError`, which may keep one line of all that it is given.
function describe(entry, formatError) {
  const isFrame = (line) => /^\s*at .*:\d+/.test(line)
  const frame = (line) => '      ' + formatError(line, '').trim().replace(/ <- [^\s)]+/, '')
  return entry.split('\n').map((line) => (isFrame(line) ? frame(line) : '     ' + line)).join('\n')
}

// Before version 4 the adapter looks for the pattern's very characters, so the whole file is run.
function jasmineTakesPatterns() {
  const manifest = require.resolve('karma-jasmine/package.json', { paths: [process.cwd()] })
  return parseInt(require(manifest).version) >= 4
}

function narrow(config) {
  const client = config.client || {}
  const isJasmine = config.frameworks.includes('jasmine')
  if (asked.pattern && (!isJasmine || jasmineTakesPatterns())) {
    const grep = isJasmine ? `/${asked.pattern}/` : asked.pattern
    client.args = [...(client.args || []), '--grep', grep]
  }
  const plugins = [...config.plugins, { 'reporter:arb': ['type', Reporter] }]
  if (!(config.browsers || []).includes('jsdom')) {
    const launcher = path.resolve('node_modules/karma-chrome-launcher')
    if (fs.existsSync(launcher)) plugins.push(require(launcher))
    config.browsers = ['Arb']
    config.customLaunchers = { Arb: { base: 'ChromeHeadless', flags: ['--disable-dev-shm-usage'] } }
  }
  config.basePath = path.resolve(path.dirname(asked.config), config.basePath || '')
  config.exclude = [...(config.exclude || []), ...asked.others.map((other) => path.resolve(other))]
  Object.assign(config, { client, plugins, reporters: ['arb'], autoWatch: false, colors: false })
}

module.exports = function (config) {
  const own = require(path.resolve(asked.config))
  const done = (own.default || own)(config)
  return done && done.then ? done.then(() => narrow(config)) : narrow(config)
}
