# Copy this into .github/workflows/ of the repository that holds your benchmark/ folder, and set the repository's
# variable ARB_PACKAGE to what pip should install. Allow its workflows to create pull requests.
name: Grow the benchmark

on:
  schedule:
    - cron: "17 3 1 * *"
  workflow_dispatch:

concurrency: grow

permissions:
  contents: write
  pull-requests: write

jobs:
  grow:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          # The mined projects' tests run on this machine.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        env:
          ARB_PACKAGE: ${{ vars.ARB_PACKAGE }}
        run: |
          pip install "${ARB_PACKAGE:?set this variable of the repository}"
          sudo apt-get update -q && sudo apt-get install -qy bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Choose the version
        # The child of v1.1 is v1.2. While its pull request is open, each run goes on with it.
        run: |
          parent=$(find benchmark -name manifest.json -not -path 'benchmark/draft/*' | cut -d/ -f2 | sort -V | tail -n 1)
          if [[ "${parent:?there is no frozen version}" =~ ^(.*_)([0-9]+)$ ]]; then
            version=${BASH_REMATCH[1]}$((10#${BASH_REMATCH[2]} + 1))
          else
            version=${parent}_1
          fi
          git switch "grow/$version" || git switch --create "grow/$version"
          printf 'PARENT=%s\nVERSION=%s\n' "$parent" "$version" >> "$GITHUB_ENV"
      - name: Grow
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: arb grow "$VERSION" --parent "$PARENT" --budget 5h
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git add --force "work/$VERSION/queue.jsonl"
          if git diff --cached --quiet; then exit 0; fi
          # Without the journal, next month's run would prove the whole queue again.
          git add --force "work/$VERSION/status.json" "work/$VERSION/journal.jsonl"
          git -c user.name=arb -c user.email=arb@localhost commit --message "Queue new samples for $VERSION"
          gh auth setup-git
          git push origin "grow/$VERSION"
          { echo '```'; arb grow "$VERSION" --status; echo '```'; } > "$RUNNER_TEMP/body.md"
          gh pr edit "grow/$VERSION" --body-file "$RUNNER_TEMP/body.md" ||
            gh pr create --head "grow/$VERSION" --title "Audit the queue of $VERSION" --body-file "$RUNNER_TEMP/body.md"
