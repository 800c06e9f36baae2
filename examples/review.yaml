# Needs git, and an agent named coder:
#   errand run examples/review.yaml --input branch=fix-login --input test='make test'
name: review
description: Test and review a branch side by side, and ask a person if either is in doubt.

inputs:
  type: object
  required: [branch]
  properties:
    branch: {type: string, pattern: "^[^-]"}
    base: {type: string, pattern: "^[^-]", default: main}
    test: {type: string, default: go test ./..., description: The shell command that runs the tests.}

steps:
  - id: diff
    run: [git, diff, "{{ input.base }}...{{ input.branch }}", --]
    repeatable: true

  - id: anything
    branch:
      - case: empty
        if: steps.diff.output == ""
        steps:
          - {id: nothing, end: "{{ input.branch }} adds nothing to {{ input.base }}."}
      - {case: changed, steps: []}

  # A clone of its own, so that the review disturbs nobody's work. It lies inside the workspace, because
  # these steps can write nowhere else if an agent works in the workspace too.
  - id: scratch
    run: folder=$(mktemp -d "$PWD/.review-XXXXXX") && echo '*' > "$folder/.gitignore" && echo "$folder"
    repeatable: true
  - {id: folder, set: "{{ steps.scratch.output }}/code"}
  - id: checkout
    run: |
      git clone --quiet --no-hardlinks --no-checkout "$(git rev-parse --show-toplevel)" "$FOLDER" &&
      git -C "$FOLDER" checkout --quiet --detach "$(git rev-parse --verify "$BRANCH")"
    env: {FOLDER: "{{ steps.folder.output }}", BRANCH: "{{ input.branch }}"}

  - id: checks
    parallel:
      tests:
        - id: test
          run: [sh, -c, "{{ input.test }}"]
          dir: "{{ steps.folder.output }}"
          sandbox: on # nobody has reviewed this code yet
          repeatable: true
          on_error: continue
      reading:
        - id: verdict
          agent: coder
          dir: "{{ steps.folder.output }}"
          prompt: |
            Review this change for defects. The code is checked out in your folder.

            {{ steps.diff.output }}
          schema:
            type: object
            required: [risk, summary]
            properties:
              risk: {enum: [low, high]}
              summary: {type: string}
          effects: [read]
          repeatable: true
          retry: 2
          timeout: 10m

  - id: route
    branch:
      - case: risky
        if: steps.verdict.output.risk == "high" || steps.test.status == "failed"
        steps:
          - id: gate
            approve: |-
              Pass {{ input.branch }} anyway? Its tests {{ steps.test.status }}, and the risk is {{ steps.verdict.output.risk }}.
              {{ steps.verdict.output.summary }}
      - {case: fine, steps: []}

output: "{{ input.branch }} is ready to merge. {{ steps.verdict.output.summary }}"

finally:
  - id: tidy
    run: '[ -z "$FOLDER" ] || rm -rf "$FOLDER"'
    env: {FOLDER: "{{ steps.scratch.output ?? '' }}"}
    repeatable: true
