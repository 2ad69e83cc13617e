// The peer for webhooks.py: Probot checks each signature, parses the payload and stores nothing.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import process from "node:process";
import { Probot, createNodeMiddleware } from "../.tools/node_modules/probot/lib/index.js";

const probot = new Probot({
  appId: process.env.ALMA_APP_ID,
  privateKey: readFileSync(process.env.ALMA_PRIVATE_KEY_FILE, "utf8"),
  secret: process.env.ALMA_WEBHOOK_SECRET,
  baseUrl: process.env.GITHUB_API_URL,
  logLevel: "error",
});
const app = (bot) => bot.on("issue_comment.created", () => {});
const middleware = await createNodeMiddleware(app, { probot, webhooksPath: "/webhook" });
const [host, port] = process.env.ALMA_LISTEN.split(":");
createServer(middleware).listen(Number(port), host);
