name: review
description: Review a branch and ask before merging.
inputs: {type: object, required: [branch], properties: {branch: {type: string}}}  # JSON Schema
steps:
  - id: diff
    run: [git, diff, "main...{{ input.branch }}"]  # a list is argv; the output is stdout, less its last newline
    repeatable: true
  - id: checks
    join: all                     # or any: the first lane to succeed wins, the rest are cancelled
    parallel:                     # the output maps each lane to its last step's output
      tests:
        - id: test
          run: go test ./...      # a string is a shell script; values reach it through env only
          on_error: continue      # or fail; the step's status is then failed
      reading:
        - id: verdict
          agent: coder
          prompt: "Review this change: {{ steps.diff.output }}"
          schema: {type: object, required: [risk], properties: {risk: {enum: [low, high]}}}
          effects: [read]
          retry: 2
          timeout: 10m
  - id: route                     # the first route that holds; the output is its case
    branch:
      - case: risky
        if: steps.verdict.output.risk == "high" || steps.test.status == "failed"
        steps:
          - {id: gate, approve: "Merge {{ input.branch }} anyway?"}
      - case: fine                # no condition: the default
        steps: []
  - {id: tell, send: "{{ input.branch }} is ready.", to: work/zhangsan}
output: "{{ steps.verdict.output }}"  # default: the last step's output
