# Repairs a red build, and asks in a chat before it opens a pull request into the failing branch.
# Needs a forge with a project (docs/guides/forges.md), and in errand.yaml:
#   triggers:
#     red_build:
#       from: code
#       event: workflow_run
#       if: event.workflow_run.conclusion == "failure" && !(event.workflow_run.head_branch startsWith "errand/")
#       flow: fix-ci
#       input: {branch: "{{ event.workflow_run.head_branch }}"}
#       base: "{{ event.workflow_run.head_branch }}"
#       to: work/zhangsan
#       hourly_runs: 5
# Then:
#   errand flow publish examples/fix-ci.yaml
name: fix-ci
description: Reproduce a failed build, repair it, and open a pull request once a person agrees.
project: shop

inputs:
  type: object
  required: [branch]
  properties:
    branch: {type: string, description: The branch whose build has failed.}
    test: {type: string, default: make test, description: The shell command that runs the tests.}

steps:
  - id: reproduce
    run: [sh, -c, "{{ input.test }}"]
    repeatable: true
    on_error: continue
  - id: decide
    branch:
      - case: passes
        if: steps.reproduce.status == "succeeded"
        steps:
          - {id: flaky, end: "The build of {{ input.branch }} failed, but its tests pass here."}
      - case: fails

  - id: repair
    until: steps.test.status == "succeeded"
    max: 3
    steps:
      - id: fix
        agent: coder
        effects: [read, write]
        session: fix # each pass remembers the one before
        prompt: |
          The tests fail. Fix the cause, and do not weaken a test. Then say in one line what was wrong.

          {{ index == 0 ? steps.reproduce.output + "\n" + steps.reproduce.stderr : previous.test.output + "\n" + previous.test.stderr }}
      - id: test
        run: [sh, -c, "{{ input.test }}"]
        repeatable: true
        on_error: continue

  - {id: changes, git: diff}
  - id: gate
    approve: |-
      The build of {{ input.branch }} failed, and this change makes its tests pass. Open a pull request?
      {{ steps.changes.output.summary }}: {{ join(steps.changes.output.files, ", ") }}
  - {id: propose, git: pr, message: "Repair the build of {{ input.branch }}", retry: 2}

output: "The repair of {{ input.branch }} waits in {{ steps.propose.output.url }}"
