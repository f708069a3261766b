name: selective check
description: Fail if the models have left the lock, break a budget, or will not run on a build.
branding:
  icon: check-circle
  color: green

inputs:
  inputs:
    description: Models, operator files or folders, one a line. By default selective.yaml.
    default: ""
  lock:
    description: The lock file. By default selective.lock.
    default: ""
  build:
    description: Build folders that the models must run on, or libraries to measure, one a line.
    default: ""
  deny:
    description: Globs of forbidden operators, one a line.
    default: ""
  max-size:
    description: The most that the library may weigh, such as 4MB.
    default: ""
  max-growth:
    description: The most that it may grow from the size in the lock, such as 5% or 100kB.
    default: ""
  baseline:
    description: Another lock file to count growth from.
    default: ""
  junit:
    description: Where to write a JUnit XML report.
    default: ""
  working-directory:
    description: The folder that paths start from.
    default: "."
  python:
    description: The Python, 3.10 or later, to install selective with.
    default: python3

runs:
  using: composite
  steps:
    - name: Install selective
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/selective"
        "$RUNNER_TEMP/selective/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"

    - name: Check the models
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Values go through the environment, so that the shell never reads them as code.
      env:
        INPUTS: ${{ inputs.inputs }}
        LOCK: ${{ inputs.lock }}
        BUILD: ${{ inputs.build }}
        DENY: ${{ inputs.deny }}
        MAX_SIZE: ${{ inputs.max-size }}
        MAX_GROWTH: ${{ inputs.max-growth }}
        BASELINE: ${{ inputs.baseline }}
        JUNIT: ${{ inputs.junit }}
      run: |
        arguments=(--github)
        add() {
          while read -r value; do
            if [ -n "$value" ]; then arguments+=("$1$value"); fi
          done <<<"${2//$'\r'/}"
        }
        add --lock= "$LOCK"
        add --build= "$BUILD"
        add --deny= "$DENY"
        add --max-size= "$MAX_SIZE"
        add --max-growth= "$MAX_GROWTH"
        add --baseline= "$BASELINE"
        add --junit= "$JUNIT"
        arguments+=(--)
        add "" "$INPUTS"
        "$RUNNER_TEMP/selective/bin/selective" check "${arguments[@]}"
