// Checks recorded exchanges with the fake GitHub against GitHub's published schemas.
// Usage: node traffic.ts TRAFFIC.jsonl OPENAPI.json

import { readFileSync } from "node:fs";
import { schema as published } from "@octokit/graphql-schema";
import { Ajv } from "ajv";
import { buildSchema, graphql } from "graphql";

interface Exchange {
  method: string;
  url: string;
  body: { query: string; variables?: Record<string, unknown> } | null;
  status: number;
  reply: { data?: unknown };
}

interface Parameter {
  name: string;
  schema: object;
  $ref?: string;
}

interface Operation {
  parameters?: Parameter[];
  requestBody?: { content: Record<string, { schema: { properties?: object } }> };
  responses: Record<string, unknown>;
}

interface OpenApi {
  paths: Record<string, Record<string, Operation | undefined>>;
  components: { parameters: Record<string, Parameter> };
}

const [trafficFile, openApiFile] = process.argv.slice(2);
// Ajv refuses `nullable` with no type beside it, and nothing here sends null.
const api: OpenApi = JSON.parse(readFileSync(openApiFile, "utf8"), (key, value: unknown) =>
  key === "nullable" ? undefined : value,
);
const schema = buildSchema(published.idl, { assumeValid: true });
// A query string has only text in it, which is coerced. A body is not.
const [forBodies, forQueries] = [false, true].map(
  (coerceTypes) => new Ajv({ strict: false, validateFormats: false, coerceTypes }),
);

// Running the query over the fake's reply checks the query, its variables and that reply at once.
async function graphqlFaults({ body, reply }: Exchange): Promise<string[]> {
  const result = await graphql({
    schema,
    source: body?.query ?? "",
    variableValues: body?.variables,
    rootValue: reply.data,
    fieldResolver: (parent: Record<string, unknown>, _args, _context, info) => parent[info.path.key],
  });
  return (result.errors ?? []).map((error) => error.message);
}

function restFaults({ method, url, body, status }: Exchange): string[] {
  const address = new URL(url.replace("/api/v3", ""), "http://localhost");
  const fits = (template: string) =>
    new RegExp(`^${template.replaceAll(/\{\w+\}/g, "[^/]+")}$`).test(address.pathname);
  const operation = Object.entries(api.paths)
    .filter(([template]) => fits(template))
    .map(([, methods]) => methods[method.toLowerCase()])
    .find((found) => found !== undefined);
  if (operation === undefined) return ["there is no such operation"];

  const faults: string[] = [];
  const parameters = (operation.parameters ?? []).map((it) =>
    it.$ref ? api.components.parameters[it.$ref.split("/")[3]] : it,
  );
  for (const [name, value] of address.searchParams) {
    const parameter = parameters.find((it) => it.name === name);
    if (!parameter || !forQueries.validate(parameter.schema, value)) faults.push(`bad parameter ${name}`);
  }
  const expected = operation.requestBody?.content["application/json"].schema;
  if (body !== null) {
    if (!expected || !forBodies.validate(expected, body)) faults.push(forBodies.errorsText());
    const unknown = Object.keys(body).filter((key) => !(key in (expected?.properties ?? {})));
    faults.push(...unknown.map((key) => `unknown field ${key}`));
  }
  if (![304, 401].includes(status) && !(status in operation.responses)) faults.push(`the fake answers ${status}`);
  return faults;
}

const lines = new Set(readFileSync(trafficFile, "utf8").trim().split("\n"));
const faults = new Set<string>();
for (const line of lines) {
  const exchange: Exchange = JSON.parse(line);
  const isGraphql = exchange.url === "/api/graphql";
  if (isGraphql && exchange.status !== 200) continue;
  const found = isGraphql ? await graphqlFaults(exchange) : restFaults(exchange);
  for (const fault of found) faults.add(`${exchange.method} ${exchange.url}: ${fault}`);
}
console.log([...faults, `${lines.size} distinct exchanges, ${faults.size} faults`].join("\n"));
process.exitCode = faults.size > 0 ? 1 : 0;
