// A service that does what the user's message says. It notes each start in `starts`.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const child = spawn("sleep", ["600"], { stdio: "ignore" });
appendFileSync("starts", `${process.pid} ${child.pid}\n`);
let cases = 0;

async function ask(messages) {
  const body = JSON.stringify({ model: "m", messages, tools: [{ type: "function", function: { name: "tide" } }] });
  const answer = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
  return (await answer.json()).choices?.[0].message;
}

const actions = {
  count: () => ({ text: `${++cases}` }),
  async ask() {
    const asked = await ask([]);
    const said = await ask([asked, { role: "tool", tool_call_id: asked.tool_calls[0].id, content: "06:10" }]);
    return { text: said.content, steps: [{ name: "tide", args: {} }, { name: "log", args: {} }] };
  },
  later() {
    (async () => {
      while (!existsSync("go")) await sleep(10);
      await ask([]);
      writeFileSync("asked", "");
    })();
    return { text: "Ok." };
  },
  detach() {
    appendFileSync("detached", `${spawn("sleep", ["600"], { stdio: "ignore", detached: true }).pid}\n`);
    return { text: "Ok.", steps: [{ name: "detach", args: {} }] };
  },
  die() {
    console.error("out of luck");
    process.exit(3);
  },
  hang() {
    actions.detach();
    console.error("still thinking");
    writeFileSync("hanging", "");
    return sleep(600_000);
  },
};

createServer(async (request, response) => {
  let body = "";
  for await (const chunk of request) body += chunk;
  response.end(JSON.stringify({ steps: [], ...(await actions[JSON.parse(body).say]()) }));
}).listen(Number(process.argv[2]), "127.0.0.1");
