name: wreck-it
description: Works through a backlog with coding agents, and lands only what it has verified.

inputs:
  model_provider:
    description: The agent. github-models, copilot or none means GitHub's cloud agent, unless runtime is local.
    default: ""
  max_iterations:
    description: The most attempts that this run may start. The default is 100.
    default: ""
  verify_command:
    description: A shell command that must pass before work lands. The default is the project's own tests.
    default: ""
  state_branch:
    description: The branch that holds the state between runs. The default is wreck-it-state.
    default: ""
  runtime:
    description: Where tasks are done, which is local, cloud or gastown.
    default: ""
  ralph:
    description: One of the ralphs in .wreck-it/config.toml, or all.
    default: ""
  goal:
    description: A goal to plan into tasks first.
    default: ""

outputs:
  completed:
    description: How many tasks this run completed.
    value: ${{ steps.run.outputs.completed }}
  in_flight:
    description: How many are with an agent elsewhere.
    value: ${{ steps.run.outputs.in_flight }}
  failed:
    description: How many have failed.
    value: ${{ steps.run.outputs.failed }}
  remaining:
    description: How many are not done, those two kinds included.
    value: ${{ steps.run.outputs.remaining }}

runs:
  using: composite
  steps:
    - name: Install wreck-it
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/install.sh"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}

    - name: Run wreck-it
      id: run
      shell: bash
      run: exec sh "$GITHUB_ACTION_PATH/run.sh"
      env:
        INPUT_MODEL_PROVIDER: ${{ inputs.model_provider }}
        INPUT_MAX_ITERATIONS: ${{ inputs.max_iterations }}
        INPUT_VERIFY_COMMAND: ${{ inputs.verify_command }}
        INPUT_STATE_BRANCH: ${{ inputs.state_branch }}
        INPUT_RUNTIME: ${{ inputs.runtime }}
        INPUT_RALPH: ${{ inputs.ralph }}
        INPUT_GOAL: ${{ inputs.goal }}
