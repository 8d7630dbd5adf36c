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
    description: Also report cards rewritten since this commit, and IDs that it has taken. It must have been fetched.
    default: ""
  no-carries:
    description: Fail on any carry.
    default: "false"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.13"
        update-environment: false
    # On a self-hosted runner this Python finds its own library only through LD_LIBRARY_PATH, so both steps
    # set it for themselves and leave the job's environment alone: https://github.com/actions/setup-python/issues/871
    - name: Install sess
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/sess"
        "$RUNNER_TEMP/sess/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
    - name: Run sess lint
      shell: bash
      # Inputs arrive as variables, so that no branch or file name is ever run as code.
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        LINT_PATHS: ${{ inputs.paths }}
        LINT_STRICT: ${{ inputs.strict }}
        LINT_BASE: ${{ inputs.base }}
        LINT_NO_CARRIES: ${{ inputs.no-carries }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        arguments=(--format github)
        if [ "$LINT_STRICT" = true ]; then arguments+=(--strict); fi
        if [ "$LINT_NO_CARRIES" = true ]; then arguments+=(--no-carries); fi
        if [ -n "$LINT_BASE" ]; then arguments+=("--base=$LINT_BASE"); fi
        arguments+=(--)
        while IFS= read -r path; do
          if [ -n "$path" ]; then arguments+=("$path"); fi
        done <<< "$LINT_PATHS"
        "$RUNNER_TEMP/sess/bin/sess" lint "${arguments[@]}"
