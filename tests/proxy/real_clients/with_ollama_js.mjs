// As Home Assistant and n8n do, this sends each result back with no id and no name.
import { Ollama } from "ollama";

const [host, model, content] = process.argv.slice(2);
const parameters = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
const description = "Get the current temperature in a city.";
const tools = [{ type: "function", function: { name: "get_temperature", description, parameters } }];
const messages = [{ role: "user", content }];
const request = { model, messages, tools, stream: true, options: { temperature: 0, num_predict: 200 } };

for (let turn = 0; turn < 5; turn++) {
  const reply = { role: "assistant", content: "", tool_calls: [] };
  for await (const { message } of await new Ollama({ host }).chat(request)) {
    reply.content += message.content;
    reply.tool_calls.push(...(message.tool_calls ?? []));
  }
  messages.push(reply);
  for (const { city } of reply.tool_calls.map((call) => call.function.arguments)) {
    console.log("Looked up:", city);
    messages.push({ role: "tool", content: `It is 37 degrees in ${city}.` });
  }
  if (!reply.tool_calls.length) {
    console.log("Answer:", reply.content);
    break;
  }
}
