name: autoupdate
description: Keeps datasets current, with pull requests that show what changed in the data.

inputs:
  command:
    description: "`run` fetches and proposes. `review` checks the data behind a pull request."
    default: run
  name:
    description: One update to run. By default all, or on a schedule all that are due.
    default: ""
  dry-run:
    description: Show what would change, and write nothing.
    default: "false"
  shard:
    description: I/N, to run one of N parts.
    default: 1/1
  base:
    description: The branch to propose to, or for `review` the revision to compare with.
    default: ""
  token:
    description: A personal or App token lets CI start on our pull requests without approval.
    default: ${{ github.token }}
  extras:
    description: Optional features to install, such as `postgres,geo`.
    default: notify
  packages:
    description: More packages for autoupdate's own environment, such as `dvc-ssh`.
    default: ""
  python:
    description: The version or path of the Python, 3.14 or newer, that autoupdate itself runs on. By default 3.14.
    default: ""

runs:
  using: composite
  steps:
    # In an environment of its own and off PATH, so that scripts still get the project's Python.
    - name: Install autoupdate
      shell: bash
      env:
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_EXTRAS: ${{ inputs.extras }}
        INPUT_PACKAGES: ${{ inputs.packages }}
      run: |
        home="$RUNNER_TEMP/autoupdate"
        installer="$RUNNER_TEMP/autoupdate-installer"
        read -ra packages <<< "$INPUT_PACKAGES"
        python=$(command -v "$INPUT_PYTHON" || echo python3)
        uv=$(grep ^uv== "$GITHUB_ACTION_PATH/requirements-dev.txt")
        # The runner's own pip fetches uv, since giving a new environment a pip takes longer than all the rest.
        "$python" -m venv --without-pip "$installer"
        pip=(install --quiet --disable-pip-version-check --no-compile "$uv")
        if ! "$python" -m pip --python "$installer/bin/python" "${pip[@]}"; then
          "$python" -m venv "$installer"
          "$installer/bin/python" -m pip "${pip[@]}"
        fi
        cd "$GITHUB_ACTION_PATH"
        # uv downloads this Python if the runner doesn't have it.
        "$installer/bin/uv" venv --quiet --clear --python "${INPUT_PYTHON:-$(cat .python-version)}" "$home"
        # Only DVC's pipelines and experiments need these. The user's own packages may, so then they stay.
        echo "# Not needed" > "$home/unused.txt"
        if [ -z "$INPUT_PACKAGES" ]; then
          printf '%s\n' celery dulwich dvc-render dvc-studio-client dvc-task grandalf gto hydra-core \
            iterative-telemetry kombu networkx omegaconf pydot scmrepo >> "$home/unused.txt"
        fi
        "$installer/bin/uv" pip install --quiet --python "$home/bin/python" --constraint requirements-dev.txt \
          --excludes "$home/unused.txt" ".[$INPUT_EXTRAS]" "${packages[@]}"

    # Inputs may come from a webhook, so they reach the shell as variables and never as code.
    - name: Run autoupdate
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        AUTOUPDATE_CHECKS_TOKEN: ${{ github.token }} # A fine-grained personal token can't read checks.
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_BASE: ${{ inputs.base }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
      run: |
        if [ "$INPUT_COMMAND" = review ]; then
          arguments=(review "--base=${INPUT_BASE:-$PULL_REQUEST_BASE}" "--html=$RUNNER_TEMP/autoupdate-report.html")
        else
          arguments=("$INPUT_COMMAND" --create-pr "--shard=$INPUT_SHARD")
          if [ "$GITHUB_EVENT_NAME" = schedule ]; then arguments+=(--due); fi
          if [ "${INPUT_DRY_RUN:-false}" != false ]; then arguments+=(--dry-run); fi
          if [ -n "$INPUT_BASE" ]; then arguments+=("--base=$INPUT_BASE"); fi
          if [ -n "$INPUT_NAME" ]; then arguments+=(-- "$INPUT_NAME"); fi
        fi
        exec "$RUNNER_TEMP/autoupdate/bin/autoupdate" "${arguments[@]}"
