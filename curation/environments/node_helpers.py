"""The small scripts that a JavaScript install or build calls, and what it is told of browsers."""

# The headless shell comes first, since old versions of Playwright and Puppeteer cannot drive a recent full browser.
BROWSERS = (
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
)
# Browsers and the like, which packages download as they are installed, from hosts of their own.
SKIPPED_DOWNLOADS = {
    "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD": "1",
    "PUPPETEER_SKIP_DOWNLOAD": "1",
    "PUPPETEER_SKIP_CHROMIUM_DOWNLOAD": "1",
    "CYPRESS_INSTALL_BINARY": "0",
    "ELECTRON_SKIP_BINARY_DOWNLOAD": "1",
    "CHROMEDRIVER_SKIP_DOWNLOAD": "true",
    "SENTRYCLI_SKIP_DOWNLOAD": "1",
}
# The tests already run in a sandbox, inside which Chromium cannot make its own.
BROWSER_SCRIPT = f"""#!/bin/sh
for name in {" ".join(BROWSERS)}; do
    command -v "$name" >/dev/null && exec "$name" --no-sandbox "$@"
done
echo "error: the tests need a browser; install Chromium" >&2
exit 1
"""
# A build spends most of its time on type declarations and linters, which tests rarely need.
SKIP_CHECKS_SCRIPT = """\
const fs = require('fs')
const manifest = JSON.parse(fs.readFileSync('package.json', 'utf8'))
for (const name of Object.keys(manifest.scripts)) {
  if (/(^|[-:])(types|typecheck|dts|lint)($|[-:])/.test(name)) manifest.scripts[name] = 'true'
}
fs.writeFileSync('package.json', JSON.stringify(manifest, null, 2))
"""
# Arguments: a package, a version that the registry has lost, and the versions that it has.
NEXT_VERSION_SCRIPT = """\
const fs = require('fs')
const [name, gone, listed] = process.argv.slice(2)
const order = (a, b) => a.localeCompare(b, 'en', { numeric: true })
const versions = [].concat(JSON.parse(listed)).filter((version) => !version.includes('-')).sort(order)
const wanted = { [name]: versions.find((version) => order(version, gone) > 0) || versions.pop() }
const manifest = JSON.parse(fs.readFileSync('package.json', 'utf8'))
for (const key of ['resolutions', 'overrides']) manifest[key] = { ...manifest[key], ...wanted }
fs.writeFileSync('package.json', JSON.stringify(manifest, null, 2))
"""
