#!/usr/bin/env bash
# Lints template.yaml with cfn-lint, its serverless rules and the SAM CLI. None of them calls AWS.
set -euo pipefail

venv=target/template-venv
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check \
    aws-sam-cli==1.170.0 cfn-lint==1.58.0 cfn-lint-serverless==0.3.6

export SAM_CLI_TELEMETRY=0 AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL=http://127.0.0.1:0
export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy AWS_DEFAULT_REGION=ap-northeast-2

"$venv/bin/cfn-lint" --template template.yaml --append-rules cfn_lint_serverless.rules
"$venv/bin/sam" validate --lint --template template.yaml
