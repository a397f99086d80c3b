#!/bin/sh
# Runs wreck-it with the action's inputs. An empty one leaves the project's own setting in force.
set -eu

exec "$RUNNER_TEMP/wreck-it/bin/wreck-it" run --headless --push \
  ${INPUT_MODEL_PROVIDER:+"--model-provider=$INPUT_MODEL_PROVIDER"} \
  ${INPUT_MAX_ITERATIONS:+"--max-iterations=$INPUT_MAX_ITERATIONS"} \
  ${INPUT_VERIFY_COMMAND:+"--verify-command=$INPUT_VERIFY_COMMAND"} \
  ${INPUT_STATE_BRANCH:+"--state-branch=$INPUT_STATE_BRANCH"} \
  ${INPUT_RUNTIME:+"--runtime=$INPUT_RUNTIME"} \
  ${INPUT_RALPH:+"--ralph=$INPUT_RALPH"} \
  ${INPUT_GOAL:+"--goal=$INPUT_GOAL"}
