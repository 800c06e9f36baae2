name: every-key
description: Uses each key of the format.
inputs: {type: object, properties: {files: {type: array, items: {type: string}}}}
outputs: {type: string}
project: shop
resources: {repo: folder, TOKEN: secret}
limits: {concurrency: 4, steps: 1000}
steps:
  - id: plan
    description: Decide what to do.
    source: {file: SKILL.md, quote: Plan first.}
    agent: coder
    prompt: Plan.
    dir: "{{ resources.repo }}"
    effects: []
    model: opus
    effort: high
    mode: plan
    retry: 2
    backoff: 5s
    repeatable: false
    on_interrupt: stop
    timeout: 10m
  - {id: ship, git: push, message: "{{ steps.plan.output }}", retry: 1}
  - id: each
    for: input.files
    as: file
    concurrency: 3
    on_item_error: continue
    checkout: each
    steps:
      - id: fix
        until: steps.test.exit_code == 0 && index > 0
        max: 3
        steps:
          - {id: edit, agent: coder, session: edit, prompt: "Fix {{ file }}: {{ previous.test.stderr }}"}
          - id: test
            run: [go, test, -count, 1, 007, 1.10, ~, ""]
            env: {TOKEN: "{{ resources.TOKEN }}", EMPTY: , CGO_ENABLED: 0}
            stdin: "{{ steps.edit.output }}"
            on_error: continue
      - {id: last, set: "{{ steps.test.output }}", repeatable: true}
    finally:
      - {id: tidy, run: git worktree prune, env: {LAST: "{{ steps.last.status }}"}}
  - id: race
    join: any
    parallel:
      one: [{id: more, agent: coder, session: plan, prompt: Go on.}]
      two: [{id: count, ask: "How many?", schema: {type: integer}, to: work/team, by: [007, lisi]}]
  - {id: gate, approve: "Go?", on_error: continue}
  - id: denied
    branch:
      - {case: "yes", if: '{{ steps.gate.status != "succeeded" }}', steps: [{id: stop, end: }]}
      - {case: "no"}
  - id: sort
    judge: coder
    prompt: "{{ steps.plan.output }}"
    retry: 1
    branch:
      - {case: 紧急, when: It is urgent., source: {quote: Hurry.}, steps: [{id: sub, use: greet@2, with: {who: me}}]}
      - {case: other, steps: []}
finally:
  - {id: tell, send: "{{ steps.sub.output.text ?? steps.sort.status }}"}
output: "{{ steps.sort.output }}"
