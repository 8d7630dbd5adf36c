name: sess lint
description: Check cards, carries and handovers, and annotate the pull request
inputs:
  paths:
    description: Files or folders, one to a line. By default, every ledger in the repository.
    default: ""
  strict:
    description: Fail on warnings too.
    default: "false"
  base:
    description: Also report cards whose text was changed since this commit, which must have been fetched.
    default: ""
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install sess
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/sess"
        "$RUNNER_TEMP/sess/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
    - name: Run sess lint
      shell: bash
      # Inputs arrive as variables, so that no branch or file name is ever run as code.
      env:
        LINT_PATHS: ${{ inputs.paths }}
        LINT_STRICT: ${{ inputs.strict }}
        LINT_BASE: ${{ inputs.base }}
      run: |
        arguments=(--format github)
        if [ "$LINT_STRICT" = true ]; then arguments+=(--strict); fi
        if [ -n "$LINT_BASE" ]; then arguments+=("--base=$LINT_BASE"); fi
        arguments+=(--)
        while IFS= read -r path; do
          if [ -n "$path" ]; then arguments+=("$path"); fi
        done <<< "$LINT_PATHS"
        "$RUNNER_TEMP/sess/bin/sess" lint "${arguments[@]}"
