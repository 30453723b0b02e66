// The least that a Runtime API client can do. AWS's own for Node needs a native build.

import type { APIGatewayProxyEventV2, Context } from "aws-lambda";

import { exchange, setting } from "./exchange";
import { handler } from "./handler";

const invocations = `http://${setting("AWS_LAMBDA_RUNTIME_API")}/2018-06-01/runtime/invocation`;

async function serve(): Promise<void> {
  for (;;) {
    const { status, headers, body } = await exchange(`${invocations}/next`);
    if (status !== 200) return;
    const awsRequestId = String(headers["lambda-runtime-aws-request-id"]);
    const deadline = Number(headers["lambda-runtime-deadline-ms"]);
    const context = { awsRequestId, getRemainingTimeInMillis: () => deadline - Date.now() };
    try {
      const response = await handler(JSON.parse(body) as APIGatewayProxyEventV2, context as Context);
      await exchange(`${invocations}/${awsRequestId}/response`, JSON.stringify(response));
    } catch (error) {
      const report = { errorType: "Error", errorMessage: String(error) };
      await exchange(`${invocations}/${awsRequestId}/error`, JSON.stringify(report));
    }
  }
}

void serve();
