// A reporter for `node --test` that names each test with its suites.
export default async function* (events) {
  const titles = []
  for await (const { type, data } of events) {
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name)
    if (type !== 'test:pass' && type !== 'test:fail') continue
    // Node reports the file itself as a test where its process has died.
    const isFile = data.nesting === 0 && (data.file ?? data.name).endsWith(data.name) && /\.[cm]?[jt]sx?$/.test(data.name)
    let event = type === 'test:pass' ? 'passed' : 'failed'
    if (data.skip || data.todo || data.details?.type === 'suite') event = 'skipped'
    if (isFile) event = event === 'failed' ? 'died' : 'skipped'
    yield JSON.stringify([event, [...titles.slice(0, data.nesting), data.name].join(' ')]) + '\n'
  }
}
