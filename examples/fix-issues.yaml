# Needs git, the GitHub CLI, and in errand.yaml:
#   agents: {coder: {preset: opencode, effects: [read, write]}}
#   projects: {shop: {repo: "git@github.com:OWNER/shop.git"}}
#   resources: {GH_TOKEN: "${GH_TOKEN}"}
# Then:
#   errand run examples/fix-issues.yaml --input repo=OWNER/shop
name: fix-issues
description: Triage open issues, fix each easy one in a checkout of its own, and ask before each push.
project: shop

inputs:
  type: object
  required: [repo]
  properties:
    repo: {type: string, description: "The repository on GitHub, as OWNER/NAME."}
    label: {type: string, default: bug}
    most: {type: integer, minimum: 1, default: 10, description: How many issues to look at.}
    test: {type: string, default: go test ./..., description: The shell command that runs the tests.}

resources: {GH_TOKEN: secret}

steps:
  # This is the only step with the token, and it runs before any agent has touched the checkout.
  - id: issues
    run: [gh, issue, list, "--repo={{ input.repo }}", "--label={{ input.label }}", "--limit={{ input.most }}", "--json=number,title,body"]
    env: {GH_TOKEN: "{{ resources.GH_TOKEN }}"}
    schema:
      type: array
      items:
        type: object
        required: [number, title, body]
        properties: {number: {type: integer}, title: {type: string}, body: {type: string}}
    repeatable: true
    retry: 2

  - id: triage
    agent: coder
    effects: [read]
    prompt: |
      Which of these issues are clear and small enough to fix without asking anyone? List their numbers.

      {{ steps.issues.output }}
    schema:
      type: object
      required: [easy]
      properties: {easy: {type: array, items: {type: integer}}}
    repeatable: true

  - id: each
    for: filter(steps.issues.output, .number in steps.triage.output.easy)
    as: issue
    checkout: each
    concurrency: 3
    on_item_error: continue # one issue that fails, or is refused, does not stop the others
    steps:
      - id: repair
        until: steps.test.status == "succeeded"
        max: 3
        steps:
          - id: fix
            agent: coder
            effects: [read, write]
            session: fix # each pass remembers the one before
            prompt: |
              Fix issue {{ issue.number }}, "{{ issue.title }}", and do not commit.

              {{ index == 0 ? issue.body : "The tests still fail:\n" + previous.test.output + "\n" + previous.test.stderr }}
          - id: test
            run: [sh, -c, "{{ input.test }}"]
            repeatable: true
            on_error: continue

      - {id: changes, git: diff}
      - id: gate
        approve: |-
          Push the fix for #{{ issue.number }}, "{{ issue.title }}"? The tests pass.
          {{ steps.changes.output.summary }}: {{ join(steps.changes.output.files, ", ") }}
      - id: push
        git: push
        message: "Fix #{{ issue.number }}: {{ issue.title }}"
        retry: 2
      - {id: done, set: {issue: "{{ issue.number }}", branch: "{{ steps.push.output.branch }}"}}

output:
  pushed: "{{ filter(steps.each.output, # != nil) }}"
