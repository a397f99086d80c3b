// Serves the `emulate` package's GitHub on loopback, with one repository, until it is ended.
// Usage: node emulator.ts PORT TOKEN

import { createEmulator } from "emulate";

const [port, token] = process.argv.slice(2);
await createEmulator({
  service: "github",
  port: Number(port),
  seed: {
    tokens: { [token]: { login: "acme", scopes: ["repo", "user"] } },
    github: { users: [{ login: "acme" }], repos: [{ owner: "acme", name: "shop", auto_init: true }] },
  },
});
console.log("ready");
