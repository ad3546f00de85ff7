import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [url, model, prompt] = process.argv.slice(2);
const provider = createOpenAICompatible({ name: "local", baseURL: `${url}/v1`, includeUsage: true });
const get_temperature = tool({
  description: "Get the current temperature in a city.",
  inputSchema: z.object({ city: z.string() }),
  execute: async ({ city }) => {
    console.log("Looked up:", city);
    return `It is 37 degrees in ${city}.`;
  },
});
const run = streamText({
  model: provider(model),
  tools: { get_temperature },
  stopWhen: stepCountIs(5),
  temperature: 0,
  maxOutputTokens: 200,
  prompt,
});
console.log("Answer:", await run.text);
