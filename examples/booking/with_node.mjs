// Reads a line {"user": "…"} for each turn, and writes a line {"reply": "…"}. It needs no package.
// With --serve, it is an HTTP service that takes {"messages": […]} instead.
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

const INSTRUCTIONS =
  "You take table bookings. Check availability first, and book only a table that is available. " +
  "The outdoor area is called dehor.";
const LARGEST_TABLE = { indoor: 2, dehor: 6 };

const functions = {
  check_availability: ({ num_people, preference }) => num_people <= LARGEST_TABLE[preference],
  make_booking({ num_people, preference }) {
    if (num_people > LARGEST_TABLE[preference]) throw new Error(`no ${preference} table seats ${num_people}`);
    return { confirmed: true, area: preference, seats: num_people };
  },
};
const parameters = {
  type: "object",
  properties: { num_people: { type: "integer" }, preference: { enum: ["indoor", "dehor"] } },
  required: ["num_people", "preference"],
};
const tools = [
  ["check_availability", "Whether a table is free for so many people in that area."],
  ["make_booking", "Books a table."],
].map(([name, description]) => ({ type: "function", function: { name, description, parameters } }));

async function complete(request) {
  const response = await fetch(`${process.env.OPENAI_BASE_URL ?? "https://api.openai.com/v1"}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
    body: JSON.stringify(request),
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function run({ name, arguments: text }) {
  try {
    return JSON.stringify(functions[name](JSON.parse(text)));
  } catch (error) {
    return `Error: ${error.message}`;
  }
}

async function answer(messages) {
  for (;;) {
    const { message } = (await complete({ model: "gpt-4o-mini", messages, tools })).choices[0];
    messages.push(message);
    if (!message.tool_calls?.length) return message.content ?? "";
    for (const call of message.tool_calls) {
      messages.push({ role: "tool", tool_call_id: call.id, content: run(call.function) });
    }
  }
}

const system = { role: "system", content: INSTRUCTIONS };
if (process.argv.includes("--serve")) {
  createServer(async (request, response) => {
    const { messages } = await json(request);
    response.end(JSON.stringify({ reply: await answer([system, ...messages]) }));
  }).listen(process.env.PORT, "127.0.0.1");
} else {
  const messages = [system];
  for await (const line of createInterface({ input: process.stdin })) {
    const { user, history = [] } = JSON.parse(line);
    messages.push(...history, { role: "user", content: user });
    console.log(JSON.stringify({ reply: await answer(messages) }));
  }
}
