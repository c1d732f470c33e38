name: wfm
description: Prove a pull request, check its notes and workflows, or propose the fixes that pass the tests.

inputs:
  command:
    description: prove, check or implement.
    default: prove
  arguments:
    description: More arguments for the command, one on each line and without quotes.
    default: ""
  token:
    description: For the comment of prove and the pull request of implement. A fork's job gets none.
    default: ${{ github.token }}
  python:
    description: A Python of version 3.11 or newer, for wfm itself. The tests use the one on PATH.
    default: python3

# No script has an expression in it: values arrive as variables, which the shell does not evaluate.
runs:
  using: composite
  steps:
    - name: Refuse an unsafe job
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        IS_FORK: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository }}
      run: |
        refuse() { echo "::error::wfm: $1"; exit 2; }
        # Other events, such as pull_request_target, give a write token to a job that a stranger starts.
        case $COMMAND in
          prove | check) events="pull_request merge_group push schedule workflow_dispatch" ;;
          implement) events="schedule workflow_dispatch push" ;;
          *) refuse "command must be prove, check or implement" ;;
        esac
        if [[ " $events " != *" $GITHUB_EVENT_NAME "* ]]; then
          refuse "$COMMAND does not run on $GITHUB_EVENT_NAME; use one of: $events"
        fi
        if [[ $(git rev-parse --is-shallow-repository) != false ]]; then
          refuse "the history is missing; run actions/checkout first, with fetch-depth: 0"
        fi
        if [[ $COMMAND == prove && $IS_FORK == true ]] &&
          git config --get-regexp '^(http\.(.*\.)?extraheader|core\.sshcommand)$' >/dev/null; then
          refuse "a fork's tests could read the checkout's credentials; set persist-credentials: false"
        fi

    # Not in the checkout, whose modules Python would import, and not onto PATH, which is the tests'.
    - name: Install wfm
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
        PIP_CONSTRAINT: constraints.txt
        PIP_BUILD_CONSTRAINT: constraints.txt
      run: |
        cd "$GITHUB_ACTION_PATH"
        if ! "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
          echo "::error::wfm needs Python 3.11 or newer; name one in the input python"
          exit 2
        fi
        "$PYTHON" -m venv "$RUNNER_TEMP/wfm"
        "$RUNNER_TEMP/wfm/bin/pip" install --quiet --no-compile .

    - name: Run wfm
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        ARGUMENTS: ${{ inputs.arguments }}
        IS_FORK: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository }}
        # The branch, since the event's base.sha can be older than the commit that HEAD is merged with.
        BASE: ${{ github.base_ref && format('refs/remotes/origin/{0}', github.base_ref) || github.event.merge_group.base_sha }}
        WFM_FORGE_TOKEN: ${{ (inputs.command == 'implement' || inputs.command == 'prove' && github.event.pull_request.head.repo.full_name == github.repository) && inputs.token || '' }}
      run: |
        options=()
        if [[ $BASE ]]; then options+=("--base=$BASE"); fi
        if [[ $IS_FORK == true ]]; then unset GH_TOKEN GITHUB_TOKEN WFM_PASS_TOKENS; fi
        case $COMMAND in
          prove) if [[ $WFM_FORGE_TOKEN ]]; then options+=(--pr); fi ;;
          check) if [[ $BASE ]]; then options+=(--stale); fi ;;
          implement)
            options+=(--pr --yes)
            if ! git config user.email >/dev/null; then
              name="github-actions[bot]" email="41898282+github-actions[bot]@users.noreply.github.com"
              export GIT_AUTHOR_NAME=${GIT_AUTHOR_NAME:-$name} GIT_AUTHOR_EMAIL=${GIT_AUTHOR_EMAIL:-$email}
              export GIT_COMMITTER_NAME=${GIT_COMMITTER_NAME:-$name} GIT_COMMITTER_EMAIL=${GIT_COMMITTER_EMAIL:-$email}
            fi
            ;;
        esac
        while read -r line; do
          if [[ $line ]]; then options+=("$line"); fi
        done <<<"$ARGUMENTS"
        exec "$RUNNER_TEMP/wfm/bin/wfm" "$COMMAND" "${options[@]}"
