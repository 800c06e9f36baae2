# Needs git, the GitHub CLI, and in errand.yaml:
#   agents: {coder: {preset: opencode, dir: work, effects: [read, write]}}
#   resources: {repo: /srv/shop, GH_TOKEN: "${GH_TOKEN}"}
# Then:
#   errand run examples/fix-issues.yaml --input label=bug
#
# The agent works only in clones. Keep repo outside every agent's dir: the steps that get the token run
# there, so no agent must be able to change its hooks or its git config.
name: fix-issues
description: Triage open issues, fix each easy one in a clone of its own, and ask before each push.

inputs:
  type: object
  properties:
    label: {type: string, default: bug}
    most: {type: integer, minimum: 1, default: 10, description: How many issues to look at.}
    test: {type: string, default: go test ./..., description: The shell command that runs the tests.}

resources: {repo: folder, GH_TOKEN: secret}

steps:
  - id: issues
    run: [gh, issue, list, "--label={{ input.label }}", "--limit={{ input.most }}", "--json=number,title,body"]
    dir: "{{ resources.repo }}"
    env: {GH_TOKEN: "{{ resources.GH_TOKEN }}"}
    schema:
      type: array
      items:
        type: object
        required: [number, title, body]
        properties: {number: {type: integer}, title: {type: string}, body: {type: string}}
    repeatable: true
    retry: 2

  - id: scratch
    run: mktemp -d "$(git rev-parse --show-toplevel).fix-XXXXXX"
    dir: "{{ resources.repo }}"
    repeatable: true
  - id: base
    run: [git, rev-parse, HEAD]
    dir: "{{ resources.repo }}"
    repeatable: true
  # With hard links, a write in a clone would change the repository's own files.
  - id: copy
    run: [git, clone, --quiet, --no-hardlinks, ., "{{ steps.scratch.output }}/triage"]
    dir: "{{ resources.repo }}"

  - id: triage
    agent: coder
    dir: "{{ steps.scratch.output }}/triage"
    effects: [read]
    prompt: |
      Which of these issues are clear and small enough to fix without asking anyone? List their numbers.

      {{ steps.issues.output }}
    schema:
      type: object
      required: [easy]
      properties: {easy: {type: array, items: {type: integer}}}
    repeatable: true

  - id: chosen
    set: "{{ filter(steps.issues.output, .number in steps.triage.output.easy) }}"

  - id: each
    for: steps.chosen.output
    as: issue
    concurrency: 3
    on_item_error: continue # one issue that fails, or is refused, does not stop the others
    steps:
      - {id: folder, set: "{{ steps.scratch.output }}/{{ issue.number }}"}
      - id: checkout
        run: git clone --quiet --no-hardlinks --no-checkout . "$FOLDER" && git -C "$FOLDER" checkout --quiet --detach "$BASE"
        env: {FOLDER: "{{ steps.folder.output }}", BASE: "{{ steps.base.output }}"}
        dir: "{{ resources.repo }}"

      - id: repair
        until: steps.test.status == "succeeded"
        max: 3
        steps:
          - id: fix
            agent: coder
            dir: "{{ steps.folder.output }}"
            effects: [read, write]
            session: fix # each pass remembers the one before
            prompt: |
              Fix issue {{ issue.number }}, "{{ issue.title }}", in {{ steps.folder.output }} and do not commit.

              {{ index == 0 ? issue.body : "The tests still fail:\n" + previous.test.output + "\n" + previous.test.stderr }}
          - id: test
            run: [sh, -c, "{{ input.test }}"]
            dir: "{{ steps.folder.output }}"
            repeatable: true
            on_error: continue

      # The agent has worked in the clone, so this step is confined like the tests. It hands over a file.
      - id: bundle
        run: git add --all && git commit --quiet --message Fix && git bundle create --quiet .git/fix.bundle "$BASE..HEAD"
        env: {BASE: "{{ steps.base.output }}"}
        dir: "{{ steps.folder.output }}"
      # The repository takes only the files from the bundle, and makes the commit itself.
      - id: commit
        run: |
          head=$(git bundle unbundle "$BUNDLE") &&
          git commit-tree -p "$BASE" -m "$MESSAGE" "${head%% *}^{tree}"
        env:
          BUNDLE: "{{ steps.folder.output }}/.git/fix.bundle"
          BASE: "{{ steps.base.output }}"
          MESSAGE: "Fix #{{ issue.number }}: {{ issue.title }}"
        dir: "{{ resources.repo }}"
        repeatable: true
      - id: changes
        run: [git, show, --stat, --format=, "{{ steps.commit.output }}"]
        dir: "{{ resources.repo }}"
        repeatable: true
      - id: gate
        approve: |-
          Push the fix for #{{ issue.number }}, "{{ issue.title }}"? The tests pass. It is commit {{ steps.commit.output }} in {{ resources.repo }}:
          {{ steps.changes.output }}
      - id: push
        run: [git, push, origin, "{{ steps.commit.output }}:refs/heads/fix-{{ issue.number }}"]
        dir: "{{ resources.repo }}"
        env: {GH_TOKEN: "{{ resources.GH_TOKEN }}"}
        repeatable: true # pushing the same commit again changes nothing
        retry: 2
      - {id: done, set: "{{ issue.number }}"}

output:
  pushed: "{{ filter(steps.each.output, # != nil) }}"
  left: "{{ map(steps.issues.output, .number) | filter(# not in steps.each.output) }}"

finally:
  - id: tidy
    run: '[ -z "$FOLDER" ] || rm -rf "$FOLDER"'
    env: {FOLDER: "{{ steps.scratch.output ?? '' }}"}
    dir: "{{ resources.repo }}"
    repeatable: true
