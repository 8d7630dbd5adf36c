// Written by `sess setup`, which replaces this file when it runs again. It passes events to `sess hook`.
import { execFile } from "node:child_process"
import { homedir } from "node:os"

const SESS = "{sess}"
const PROGRAM = SESS.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, homedir) // No shell expands it.
const TIMEOUT_MS = 30000
const OUTPUT_LIMIT = 32000
const RESERVED_TOKENS = 20000

export const Sess = async ({ directory }) => {
  const sessions = new Map()
  let config = {}
  let queue = Promise.resolve("")

  const stateOf = (id) => sessions.get(id) ?? sessions.set(id, { usage: {} }).get(id)
  const rootOf = (id) => (stateOf(id).parent ? rootOf(stateOf(id).parent) : id)

  // Resolves to what the model should be told. Events go out one at a time, so that they stay in order.
  const send = (name, id, fields = {}) => {
    const root = rootOf(id)
    const subagent = root === id ? "" : id
    const event = { hook_event_name: name, session_id: root, agent_id: subagent, cwd: directory }
    const payload = JSON.stringify({ ...fields, ...stateOf(id).usage, ...event })
    stateOf(id).isUsed = true
    const run = (resolve) => {
      const done = (error, output) => resolve(error ? "" : output)
      const child = execFile(PROGRAM, ["hook", "opencode"], { timeout: TIMEOUT_MS }, done)
      child.stdin.on("error", () => {}).end(payload)
    }
    queue = queue.then(() => new Promise(run)).catch(() => "")
    return queue
  }

  const sendCall = (name, call, args) => {
    const fields = { tool_name: call.tool, tool_use_id: call.callID, tool_input: { command: args?.command } }
    return send(name, call.sessionID, fields)
  }

  const onEvent = ({ type, properties }) => {
    const { info, part } = properties
    const id = properties.sessionID ?? part?.sessionID ?? info?.sessionID ?? info?.id
    if (!id) return
    const state = stateOf(id)
    switch (type) {
      case "session.created":
        state.parent = info.parentID
        return send(type, id)
      case "session.updated":
        state.parent = info.parentID
        return
      case "message.updated":
        if (info.tokens?.total && !info.summary) state.usage.tokens = info.tokens.total
        return
      case "message.part.updated":
        if (part.type === "step-start") Object.assign(state, { reply: "", error: undefined })
        if (part.type === "text" && part.time?.end) state.reply = part.text
        return
      case "session.error":
        state.error = properties.error
        return
      case "session.idle":
        return send(type, id, { last_assistant_message: state.reply, error: state.error })
      case "session.compacted":
        state.usage.tokens = 0
        return send(type, id)
      case "permission.asked":
      case "permission.replied":
      case "question.asked":
        return send(type, id, properties)
    }
  }

  return {
    event: async ({ event }) => void onEvent(event),
    config: async (loaded) => void (config = loaded),
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = rootOf(sessionID)
    },
    // The client records only what a slash command stands for, which would pass for the person's own words.
    "command.execute.before": async (input, { parts }) => {
      const part = parts.find((part) => part.type === "text")
      if (part) part.metadata = { ...part.metadata, sessCommand: `/${input.command} ${input.arguments}`.trim() }
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.find((part) => part.type === "text" && !part.synthetic)
      const text = await send("chat.message", sessionID, { prompt: typed?.metadata?.sessCommand ?? typed?.text })
      if (!text || !parts.length) return
      const id = `${parts.at(-1).id}s` // Parts are kept in the order of their ids.
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    // This repeats the client's own sum. See https://opencode.ai/docs/config/#compaction
    "chat.params": async ({ sessionID, agent, model: { limit } }) => {
      if (agent === "title" || agent === "compaction" || !limit?.context) return
      const output = Math.min(limit.output || OUTPUT_LIMIT, OUTPUT_LIMIT)
      const reserved = config.compaction?.reserved ?? Math.min(RESERVED_TOKENS, output)
      const point = limit.input ? limit.input - reserved : limit.context - output
      Object.assign(stateOf(sessionID).usage, { window: limit.context, compaction_point: point })
    },
    "tool.execute.before": async (call, { args }) => {
      if (call.tool === "bash") await sendCall("tool.execute.before", call, args)
    },
    "tool.execute.after": async (call, result) => {
      const text = await sendCall("tool.execute.after", call, call.args)
      if (!text || !result) return
      if (typeof result.output === "string") result.output += text
      else result.content?.push({ type: "text", text }) // The result of an MCP tool.
    },
    "experimental.session.compacting": async ({ sessionID }) => void (await send("session.compacting", sessionID)),
    dispose: async () => {
      for (const [id, state] of sessions) if (state.isUsed && !state.parent) send("dispose", id)
      await queue
    },
  }
}
